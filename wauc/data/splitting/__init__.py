"""Assigns rows to folds, to the test set and to samples."""
