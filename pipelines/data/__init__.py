"""The `prepare` stage, and the datasets that are known by name."""
