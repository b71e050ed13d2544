"""The tests across datasets, against scipy and against Demšar's (2006) figures."""

import gc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wauc.report.plots.critical_difference import critical_difference_diagram
from wauc.report.plots.style import draw
from wauc.report.tables.significance import Significance


@pytest.fixture(autouse=True)
def skip_garbage_collection(monkeypatch):
    """statsmodels collects garbage in each of Holm's corrections, which takes seconds in a process that tests fill."""
    monkeypatch.setattr(gc, "collect", lambda: 0)


def savings(datasets):
    random = np.random.default_rng(0)
    figures = random.random((datasets, 1)) + np.array([0, 0.001, 0.1, 0.2]) + random.normal(0, 0.01, (datasets, 4))
    return pd.DataFrame(figures, columns=list("abcd"))


def test_the_figures_are_scipys_with_holms_correction():
    frame = savings(14)
    test = Significance.of("0.9", frame)
    assert test.friedman == pytest.approx(tuple(stats.friedmanchisquare(frame.a, frame.b, frame.c, frame.d)))
    assert [test.ranks[method] for method in frame] == pytest.approx(stats.rankdata(-frame, axis=1).mean(axis=0))
    raw = {
        frozenset((method, other)): stats.wilcoxon(frame[method], frame[other]).pvalue
        for method, other in combinations(frame, 2)
    }
    ascending = sorted(raw, key=raw.get)
    multiplied = [raw[pair] * (6 - place) for place, pair in enumerate(ascending)]
    holm = dict(zip(ascending, np.maximum.accumulate(multiplied), strict=True))
    for pair in test.pairs:
        key = frozenset((pair.method, pair.other))
        assert (pair.p, pair.p_holm) == pytest.approx((raw[key], min(holm[key], 1)))
    # His example has four methods on 14 datasets.
    assert test.critical_difference == pytest.approx(1.25, abs=0.005)
    assert test.groups() == [(2, 3)]
    assert "5 of 6 pairs differ" in test.summary
    assert draw(critical_difference_diagram(test)).pdf.startswith(b"%PDF")


def test_too_few_datasets_are_said_to_be_so():
    assert "too few for a test" in Significance.of("0.9", savings(2)).summary
    on_seven = Significance.of("0.9", savings(7))
    assert "too few to tell any pair apart: with these methods that takes 8" in on_seven.summary
    assert min(pair.p_holm for pair in on_seven.pairs) > 0.05
    assert min(pair.p_holm for pair in Significance.of("0.9", savings(8)).pairs) < 0.05


def test_equal_methods_do_not_differ():
    test = Significance.of("0.9", pd.DataFrame(np.ones((5, 3)), columns=list("abc")))
    assert {test.friedman[1], *(pair.p for pair in test.pairs)} == {1}
