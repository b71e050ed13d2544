"""One reader for each source, and the one format that they all prepare."""
