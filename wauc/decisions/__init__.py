"""Costs, capacity, calibration, pricing and the decision rule. They work on arrays, and know nothing of files."""
