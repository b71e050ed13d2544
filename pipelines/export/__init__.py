"""Exported models as files, as a command and in MLflow."""
