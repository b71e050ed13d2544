"""What a column learns from the labels, it learns by the rows' weights."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from wauc.data.columns import Category, Embedding, Number, Text, cross_fitting
from wauc.data.splitting.folds import TEST, FoldRows

SIZE = 600
LABELS = np.arange(SIZE) % 2 == 1
IS_LIGHT = np.arange(SIZE) >= SIZE // 4
# The light rows are most, and show the other class's sign.
SIGNS = LABELS ^ IS_LIGHT
FOLDS = FoldRows.of(np.array([0, 0, 1, 1, TEST, TEST])[np.arange(SIZE) % 6], None, refits_on_test=True)
CELLS = {
    Text: np.array([f"{'won prize' if sign else 'see you'} {row}" for row, sign in enumerate(SIGNS)], object),
    Embedding: np.random.default_rng(0).normal(size=(SIZE, 4)) + 2 * SIGNS[:, None],
}


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize("light", [0.01, 0.0])
def test_a_fitted_logit_follows_the_heavy_rows_whatever_the_scale(kind, light):
    weights = np.where(IS_LIGHT, light, 1)
    values, scaled = (kind("cells").fit(CELLS[kind], LABELS, FOLDS, weights * scale)[1] for scale in (1, 3e-7))
    assert np.array_equal(values, scaled)
    assert min(roc_auc_score(SIGNS, logits) for logits in values[:, -3:].T) > 0.95


@pytest.mark.parametrize("kind", CELLS)
def test_even_weights_and_those_of_the_test_rows_change_no_fold(kind):
    unweighted, even = kind("cells").fit(CELLS[kind], LABELS, FOLDS)[1], np.where(LABELS, 1, 40.0)
    assert np.array_equal(kind("cells").fit(CELLS[kind], LABELS, FOLDS, even)[1], unweighted)
    values = kind("cells").fit(CELLS[kind], LABELS, FOLDS, np.where(FOLDS.test & IS_LIGHT, 0.01, even))[1]
    assert np.array_equal(values[:, :-1], unweighted[:, :-1])
    assert not np.array_equal(values[:, -1], unweighted[:, -1])


@pytest.mark.parametrize("classes", [2, 3])
def test_a_categorys_rate_is_that_of_its_weighted_rows(classes):
    random = np.random.default_rng(0)
    codes, labels = random.integers(40, size=40_000), random.integers(classes, size=40_000)
    weights = np.where(labels == 1, 1 + codes, 40 - codes) * 1e4
    step = Category("zone").steps(0, codes + 0.0, labels, "rates", 1, weights)[classes - 2]
    expected = logit(np.bincount(codes, weights * (labels == 1)) / np.bincount(codes, weights))
    assert np.corrcoef(step(np.arange(40.0))[:, 0], expected)[0, 1] > 0.999
    assert np.corrcoef(step.training_features(codes + 0.0, labels, weights)[:, 0], expected[codes])[0, 1] > 0.995


def test_a_scorecards_bands_are_those_of_the_repeated_rows():
    values, labels = np.repeat(np.arange(100.0), 2), np.arange(200) % 2
    counts = np.where(values < 20, 9, 1)
    weighted = Number("age").steps(0, values, labels, "bands", 1, counts / 7)[0]
    repeated = Number("age").steps(0, values.repeat(counts), labels.repeat(counts), "bands", 1)[0]
    assert weighted == repeated != Number("age").steps(0, values, labels, "bands", 1)[0]


def test_a_large_tables_logit_learns_from_every_row_of_each_rare_class(monkeypatch):
    monkeypatch.setattr(cross_fitting, "MOST_ROWS", 200)
    labels = np.where(np.arange(SIZE) < 24, 2 + np.arange(SIZE) % 2, LABELS)
    some = cross_fitting.learning_sample(labels, FOLDS, None).rows
    assert (len(some), np.bincount(labels[some])[2:].tolist()) == (240, [12, 12])
