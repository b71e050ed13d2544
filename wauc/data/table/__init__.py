"""Reads users' tables as they were really saved.

`reader.py` turns a file or folder into a `Sheet`, and `frames.py` does so for a data frame. The sheet's cells are then
read as what they are, by `numbers.py`, `dates.py`, `categories.py` and `labels.py`.
"""
