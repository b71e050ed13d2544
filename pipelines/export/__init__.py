"""The winner, packed to be used elsewhere."""
