"""Scores and decides new rows, and explains each decision."""
