"""Costs, capacity, calibration, pricing and the decision rule. They work on arrays, and know nothing of files.

Start with `actions.py`, which turns probabilities and costs into actions, and `rule.py`, which does so for a model's
scores. A chance, here as in the reports, is a calibrated probability.
"""
