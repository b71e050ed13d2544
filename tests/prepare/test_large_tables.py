"""Samples of large tables stand for the whole. The rows are synthetic."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

import wauc
from messages import messages
from wauc.data.table.frames import read_frame
from wauc.errors import InputError
from wauc.prepare import intake
from wauc.settings.datasets import TableSettings
from wauc.settings.schema import StudySection

SETTINGS = TableSettings.parse({"kind": "table", "path": "a.csv", "label": "y"})


def rare(count, seed=0):
    """The rows, and their true chances."""
    random = np.random.default_rng(seed)
    x = random.normal(size=count)
    chances = expit(1.5 * x - 5)
    return pd.DataFrame({"x": x, "y": (random.random(count) < chances).astype(int)}), chances


def taken(frame, batch, settings=SETTINGS, **study):
    batches = (read_frame(frame[start : start + batch], SETTINGS) for start in range(0, len(frame), batch))
    study = {"datasets": ["a"], "methods": ["ce"], "costs": ["0.9"], "sample": True, "sample_cells": 1} | study
    return intake.take_in(batches, settings, StudySection.parse(study))


def test_a_sample_keeps_every_positive_and_is_the_same_in_any_batches(monkeypatch):
    monkeypatch.setattr(intake, "LEAST_ROWS", 2000)
    frame = rare(20_000)[0].assign(at=np.arange(20_000))
    sheet, other = taken(frame, 700), taken(frame, 20_000)
    assert sheet.table.equals(other.table)
    sample = sheet.table.to_pandas()
    assert len(sample) == 2000
    assert set(sample["at"][sample.y == 1]) == set(frame["at"][frame.y == 1])
    np.testing.assert_allclose(np.bincount(sample.y, sheet.stands_for), np.bincount(frame.y))
    assert np.average(sample["at"], weights=sheet.stands_for) == pytest.approx(10_000, rel=0.05)
    assert len(taken(frame, 700, sample=False)) == 20_000


def test_a_polars_frame_with_text_is_sampled_as_one_of_pandas_is(monkeypatch):
    monkeypatch.setattr(intake, "LEAST_ROWS", 500)
    frame = rare(3000)[0].assign(shop=["a", "b", "c"] * 1000, tags=[["new"]] * 3000, by=[{"name": "x"}] * 3000)
    of_pandas, of_polars = (taken(rows, 700).table for rows in (frame, pl.from_pandas(frame)))
    assert len(of_pandas) < 1000
    assert of_polars.to_pylist() == of_pandas.to_pylist()


def test_a_table_that_cannot_fit_is_refused_with_what_it_needs(monkeypatch):
    monkeypatch.setattr(intake, "free_memory", lambda: 50_000_000)
    with pytest.raises(InputError, match=r"500,000 rows, and preparing it needs about 0\.1 GB.*study.sample to true"):
        taken(rare(500_000)[0], 100_000, sample=False)


@pytest.mark.parametrize("as_lists", [False, True], ids=["text", "lists"])
def test_text_that_cannot_fit_is_refused_unless_it_is_dropped_or_a_category(as_lists, monkeypatch):
    notes = (messages(2000).Message + " ") * 20
    frame = rare(2000)[0].assign(Note=notes.str.split() if as_lists else notes)
    # Thrice the table's own size.
    monkeypatch.setattr(intake, "free_memory", lambda: 3 * read_frame(frame, SETTINGS).table.nbytes)
    with pytest.raises(InputError, match=r"2,000 rows, and preparing it needs about .* text or lists in Note"):
        taken(frame, 500)
    for role in ("drop", "categories"):
        assert len(taken(frame, 500, SETTINGS.model_copy(update={role: ["note"]}))) == 2000


def test_vectors_and_long_categories_are_not_taken_to_need_the_memory_of_text(monkeypatch):
    random = np.random.default_rng(0)
    clauses = [f"clause {number} applies. " * 20 for number in range(10)]
    frame = rare(2000)[0].assign(vector=list(random.normal(size=(2000, 50))), clause=random.choice(clauses, 2000))
    monkeypatch.setattr(intake, "free_memory", lambda: 2 * read_frame(frame, SETTINGS).table.nbytes)
    assert len(taken(frame, 500)) == 2000
    with pytest.raises(InputError, match="text or lists in clause"):
        taken(frame, 500, SETTINGS.model_copy(update={"text": ["clause"]}))


@pytest.mark.slow
@pytest.mark.parametrize("cells", [40_000_000, 1], ids=["read whole", "sampled as it is read"])
def test_chances_and_savings_from_samples_are_true_to_the_whole_table(cells, comparisons):
    frame, _ = rare(400_000)
    fresh, chances = rare(400_000, seed=1)
    report = wauc.compare(frame, "y", 0.95, methods=["logistic"], trials=1, set={"study.sample_cells": cells})
    assert "The search used a sample of" in report.verdict
    predicted = report.model.predict(fresh)
    assert predicted.chance.mean() == pytest.approx(chances.mean(), rel=0.05)
    assert np.abs(predicted.chance - chances).mean() < 0.1 * chances.mean()
    test = comparisons[0].test
    assert test.mean(test.labels) == pytest.approx(frame.y.mean(), rel=0.02)
    lost = np.where(predicted.decision, 0.05 * (1 - chances), 0.95 * chances).mean()
    winner = report.results[report.results.winner].iloc[0]
    # The test rows have about 1,000 positives, which leaves a standard error of 0.02.
    assert winner.deployed_saved == pytest.approx(1 - lost / (0.95 * chances.mean()), abs=0.05)


def test_the_default_folds_go_by_the_whole_table_in_a_file_and_in_a_frame(tmp_path):
    for rows, folds in ((500, 5), (100_000, 3), (500_000, 2)):
        frame = pd.DataFrame({"y": np.zeros(rows, np.int8)})
        frame.to_parquet(tmp_path / "a.parquet")
        assert intake.default_folds(tmp_path / "a.parquet", SETTINGS) == folds
        assert intake.default_folds(read_frame(frame, SETTINGS), SETTINGS) == folds


@pytest.mark.parametrize("names", [[0, 1, 2], ["fine", "late", "lost"], ["no", "yes", "unsure"]])
def test_a_sample_keeps_every_rare_class_whole(names, monkeypatch):
    monkeypatch.setattr(intake, "LEAST_ROWS", 2000)
    frame = pd.DataFrame({"y": np.random.default_rng(0).choice(names, 20_000, p=[0.96, 0.03, 0.01])})
    sheet = taken(frame, 700)
    sample = sheet.table.to_pandas().assign(weight=sheet.stands_for).groupby("y").weight
    assert sample.size()[names[1:]].equals(frame.groupby("y").size()[names[1:]])
    np.testing.assert_allclose(sample.sum(), frame.groupby("y").size())
