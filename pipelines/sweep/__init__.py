"""The `sweep` stage: plans the trials, and runs them on Ray Tune."""
