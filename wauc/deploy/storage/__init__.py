"""Saves a model as a folder, and opens one again."""
