"""The papers' further experiments, computed from a finished sweep."""
