import numpy as np

from wauc.comparison.diagnostics import has_collapsed


def test_collapse_is_a_sliver_of_scores():
    assert has_collapsed(np.linspace(0.499, 0.501, 100))
    assert not has_collapsed(np.linspace(0.01, 0.2, 100))
