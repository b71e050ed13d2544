"""Signals, telemetry and the shipping of code."""
