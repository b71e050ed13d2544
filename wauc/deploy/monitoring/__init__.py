"""Measures and recalibrates a deployed model on later rows that have their labels."""
