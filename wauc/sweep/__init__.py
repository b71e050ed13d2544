"""From a Dataset to records: which trials to run, and how each is trained."""
