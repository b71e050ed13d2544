"""Comparisons for tests that use the winner's model or its figures, and not the report's further tables."""

from unittest.mock import patch

import wauc


def compare_without_details(*arguments, **options):
    """`wauc.compare`, but that `details` is empty. Those tables score the test rows again for each column."""
    with patch("wauc.api.details", return_value={}):
        return wauc.compare(*arguments, **options)


def trained_model(*arguments, **options):
    """The model of `wauc.compare`."""
    return compare_without_details(*arguments, **options).model
