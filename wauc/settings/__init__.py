"""What a comparison is asked to do: the keys of params.yaml, and its presets."""
