"""Rows in, a Dataset out: reading, the audit, folds, history and the forward choices."""
