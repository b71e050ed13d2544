"""Rows in, a Dataset out.

`dataset.prepare` is the one entry. For a table, `table.prepare_table` shows the steps in order.
"""
