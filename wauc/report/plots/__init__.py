"""A comparison as plots."""
