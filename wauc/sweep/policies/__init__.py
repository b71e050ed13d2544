"""The policies that decide which settings are tried."""
