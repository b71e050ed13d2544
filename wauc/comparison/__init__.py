"""From records to choices, test figures and intervals. Nothing here trains a model."""
