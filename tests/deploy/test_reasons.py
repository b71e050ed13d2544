"""Why a row got its score."""

import numpy as np
from scipy.special import expit, logit

from fraud_team import TEST, shared_report
from wauc.data.typed import join_columns, split_columns
from wauc.deploy.scoring.effects import effects


def test_effects_are_shapley_values_where_columns_interact_in_pairs():
    rows = np.random.default_rng(0).normal(size=(20, 3))

    def score(typed):
        first, second, third = split_columns(typed)
        return expit(first + second * third + third**2)

    found = effects(score, join_columns(rows.T), join_columns(np.zeros((3, 1))))
    half = rows[:, 1] * rows[:, 2] / 2
    np.testing.assert_allclose(found, np.column_stack([rows[:, 0], half, half + rows[:, 2] ** 2]), atol=1e-8)


def test_reasons_name_the_users_columns():
    report = shared_report()
    explained = report.model.predict(TEST[:2].assign(Risk=[2.5, -2.5], Branch="south"), capacity="none", explain=7)
    assert list(explained.reason_1) == ["Risk = 2.5 (raises the score)", "Risk = -2.5 (lowers the score)"]
    assert (list(explained)[-1], explained.reason_7[0]) == ("reason_7", "")
    assert logit(explained.score[0]) > logit(explained.score[1]) + 3


def test_a_wide_tables_strong_columns_get_their_exact_effects_in_linear_time():
    def cells_scored(width):
        rows, slopes, scored = np.random.default_rng(0).normal(size=(3, width)), np.zeros(width), []
        slopes[[3, 200, width - 1]] = 1.0, -0.7, 0.5

        def score(typed):
            scored.append(len(typed) * width)
            return expit(np.column_stack(split_columns(typed)) @ slopes)

        found = effects(score, join_columns(rows.T), join_columns(np.zeros((width, 1))))
        np.testing.assert_allclose(found, rows * slopes, atol=1e-5)
        return sum(scored)

    assert cells_scored(2000) == 4 * cells_scored(500)
