"""The regression on packed tokens, against scikit-learn's on the same features."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from messages import messages
from wauc.data import ngrams
from wauc.data.token_regression import TokenPacker, logistic_regression


@pytest.fixture(scope="module")
def table():
    """Some rows, of which many repeat a cell and some are blank: packed, as plain features, and their labels."""
    random = np.random.default_rng(0)
    frame = messages(200)
    counts = ngrams.count_ngrams([*frame.Message[:-2], "", "ha" * 5000])
    vocabulary = np.unique(counts.indices)
    known = ngrams.known_counts(counts, vocabulary)
    token_weights = random.uniform(1, 5, len(vocabulary)).astype(np.float32)
    word_count = int(np.count_nonzero(vocabulary < ngrams.WORDS_END))
    lengths = ngrams.euclidean_lengths(known, token_weights, word_count)

    packer = TokenPacker(token_weights, word_count)
    for batch in (slice(0, 70), slice(70, 200)):
        packer.add(known[batch], lengths[batch])
    cells = np.append(np.arange(200), random.integers(200, size=100))
    features = ngrams.tf_idf(known, token_weights, word_count, lengths)
    return packer.rows()[cells], features[cells], frame.spam.to_numpy(bool)[cells]


def test_packed_rows_have_the_features_that_scoring_gives(table):
    rows, features, _ = table
    coefficients = np.random.default_rng(1).normal(size=features.shape[1]).astype(np.float32)
    assert rows.shape == features.shape
    np.testing.assert_allclose(rows @ coefficients, features @ coefficients, atol=1e-5)


@pytest.mark.parametrize("spread", [0, 2], ids=["even weights", "uneven weights"])
def test_the_coefficients_are_scikit_learns(table, spread):
    rows, features, labels = table
    weights = np.random.default_rng(2).lognormal(0, spread, len(labels))
    in_positives, in_negatives = ((features > 0).T @ (weights * mask) + 1 for mask in (labels, ~labels))
    scales = np.sqrt(np.abs(np.log(in_positives / in_positives.sum() / (in_negatives / in_negatives.sum()))))
    oracle = LogisticRegression(C=2, solver="liblinear", dual=True, tol=0.1, random_state=0)
    oracle.fit(features @ sparse.diags(scales), labels, sample_weight=weights)
    ours = logistic_regression(rows, labels, weights if spread else None)
    np.testing.assert_allclose(ours, np.append(oracle.coef_[0] * scales, oracle.intercept_), atol=1e-8)


def test_blank_rows_teach_nothing(table):
    rows, _, _ = table
    assert not logistic_regression(rows[np.array([198, 198, 198])], np.array([True, False, False]), None).any()
