"""A study: its folder, and how a new one is made."""
