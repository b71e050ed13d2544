"""params.yaml: its schema, its presets, and the study folder around it."""
