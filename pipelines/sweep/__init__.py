"""The `sweep` stage: runs a plan's trials on Ray Tune."""
