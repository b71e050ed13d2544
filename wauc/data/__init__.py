"""The Dataset, which is the prepared rows, and the parts that read files and data frames into one.

Start with `dataset.py`. `schema.py` reads a row into typed columns, and `encoding.py` makes features of those.
"""
