"""Logs of events in time, and each entity's history as columns."""
