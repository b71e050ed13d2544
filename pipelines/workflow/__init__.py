"""Ties the stages together, and to DVC."""
