"""Trial records, which are the truth: every table and every MLflow run can be rebuilt from them."""
