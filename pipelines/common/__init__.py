"""What several stages need: signals, telemetry, copies of the code, and care for the user's files."""
