"""Comparisons for tests that use the winner's model or its figures, and not the report's further tables."""

from unittest.mock import patch

import wauc

# Settings under which boosted trees are small, learn fast and so stop early.
FEW_TREES = {"sweep.space.gbdt.num_leaves": 4, "sweep.space.gbdt.learning_rate": 0.2}


def compare_without_details(*arguments, **options):
    """`wauc.compare`, but that `details` is empty. Those tables score the test rows again for each column."""
    # A mock would keep the comparison, and with it the maps of its files.
    with patch("wauc.api.details", lambda _: {}):
        return wauc.compare(*arguments, **options)


def trained_model(*arguments, **options):
    """The model of `wauc.compare`."""
    return compare_without_details(*arguments, **options).model
