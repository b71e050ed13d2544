"""Reads images from folders, lists and arrays."""
