"""Where a study keeps its trial records."""
