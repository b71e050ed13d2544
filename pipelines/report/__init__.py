"""The `report` stage, and `wauc evaluate`."""
