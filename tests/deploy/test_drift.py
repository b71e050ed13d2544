"""Warnings that new rows differ from the training rows."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from fraud_team import GIVEN, TEST, shared_report
from studies import call
from wauc.data.columns import Category, Number
from wauc.data.schema import Schema
from wauc.data.typed import join_columns
from wauc.deploy.drift import Profile
from wauc.errors import InputWarning


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"Loan": TEST.Loan * 100}, "Loan: .* are above"),
        ({"Loan": TEST.Loan / 1.6}, "Loan: .* are below"),
        ({"Risk": np.nan}, "Risk: 100% of the rows are blank"),
        ({"Branch": TEST.Branch.mask(TEST.index % 3 == 0, "web")}, "Branch: 33% of the rows have a new category"),
    ],
)
def test_drift_is_warned_of_by_column(change, told):
    report = shared_report()
    with pytest.warns(InputWarning) as caught:
        report.model.predict(TEST.assign(**change))
    (drift,) = [str(warning.message) for warning in caught if "drift" in str(warning.message)]
    assert pd.Series([drift]).str.contains(told).item()
    assert "; " not in drift.split("; the s")[0]


SCHEMA = Schema([*map(Number, "abcdefgh"), Category("shop", list(map(str, range(1000))))])


def random_rows(count, random):
    """Eight skewed numbers with some blanks, and last a shop."""
    numbers = np.where(random.random((count, 8)) < 0.05, np.nan, random.lognormal(0, 2, (count, 8)).round())
    return np.column_stack([numbers, np.minimum(random.zipf(1.5, count), 999)])


@cache
def profiles(trained_on):
    """Twenty profiles of so many rows, each with the shops that it knows."""
    random = np.random.default_rng(trained_on)
    tables = [random_rows(trained_on, random) for _ in range(20)]
    return [(Profile.fit(SCHEMA, join_columns(rows.T), None), np.unique(rows[:, -1])) for rows in tables]


@pytest.mark.parametrize("trained_on", [100, 3000])
@pytest.mark.parametrize("size", [1, 3, 30, 300, 5000])
@pytest.mark.slow
def test_fresh_rows_seldom_warn_of_drift(trained_on, size):
    random = np.random.default_rng(size)
    warned = []
    for profile, known_shops in profiles(trained_on):
        for _ in range(10):
            fresh = random_rows(size, random)
            fresh[~np.isin(fresh[:, -1], known_shops), -1] = np.nan
            warned.append(bool(profile.changes(SCHEMA, profile.count(SCHEMA, join_columns(fresh.T)))))
    assert np.mean(warned) < 0.03


@pytest.mark.slow
def test_the_training_file_has_not_drifted_after_training_in_the_same_process(tmp_path):
    """Training flushes tiny floats to zero, so no bound may lie just beside a column's least value of 0."""
    frame = GIVEN[["Risk", "fraud"]].assign(defaults=np.random.default_rng(0).poisson(0.2, len(GIVEN)))
    frame.to_csv(tmp_path / "a.csv", index=False)
    options = ["--label", "fraud", "--methods", "logistic", "--trials", 1, "--folds", 2, "--in-process"]
    call("compare", tmp_path / "a.csv", "--out", tmp_path / "study", *options)
    assert "drift in" not in call("predict", tmp_path / "study", tmp_path / "a.csv", "--out", tmp_path / "b.csv")
