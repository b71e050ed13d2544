"""On synthetic files of both layouts, against pandas."""

import numpy as np
import pandas as pd
import pytest

from samples import costs_of, open_study, prepared
from wauc.data.costs import RETURN
from wauc.data.dataset import SPLITS
from wauc.errors import InputError
from wauc_pipelines.data.synthetic import LAYOUTS, synthesize


def prepare_trades(tmp_path, source):
    return prepared(tmp_path / "study", {}, "jane-street", sources={"jane_street": str(source)})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_preparation_agrees_with_pandas(layout, tmp_path):
    path = synthesize(tmp_path / "raw", layout, rows=1000, days=20)
    frame = pd.read_csv(path) if layout == "2020-csv" else pd.read_parquet(path)
    assert frame.shape[1] == (93 if layout == "2024" else 138)
    frame = frame.rename(columns={"date_id": "date", "responder_6": "resp"}).query("weight > 0")
    data = prepare_trades(tmp_path, tmp_path / "raw")
    days = [data.array(split, "groups") for split in SPLITS]
    assert data.synthetic
    # Twenty days afford a gap of one.
    assert [days[1].min() - days[0].max(), days[2].min() - days[1].max()] == [2, 2]

    train, test = (frame[frame.date.isin(days[at])] for at in (0, 2))
    known = train.filter(regex="^feature_").astype(float)
    standard = ((test[known.columns] - known.mean()) / known.std(ddof=0)).fillna(0)
    np.testing.assert_allclose(data.array("test", "x"), 2 * np.arcsinh(standard / 2), atol=1e-4)
    np.testing.assert_array_equal(data.array("test", "y"), test.resp > 0)
    np.testing.assert_allclose(data.amount("test", RETURN), test.weight * test.resp, rtol=1e-5)

    stakes = (train.weight * train.resp.abs()).groupby([train.date, train.resp > 0]).mean().unstack()
    study = open_study(tmp_path / "study", {}, "jane-street", costs="from-data")
    expected = np.quantile(stakes[True] / stakes.sum(axis=1), (np.arange(50) + 0.5) / 50)
    np.testing.assert_allclose(costs_of(study, data)[0].values, expected, rtol=1e-5)


def test_float16_and_empty_columns(tmp_path):
    frame = pd.read_parquet(synthesize(tmp_path / "raw", "2020-parquet", rows=2000, days=40, features=20))
    frame = frame.astype(dict.fromkeys(frame.filter(regex="^feature_").columns, "float16")).assign(feature_3=None)
    frame.loc[frame.date < 30, "feature_4"] = np.nan
    frame.to_parquet(tmp_path / "train.parquet")
    data = prepare_trades(tmp_path, tmp_path / "train.parquet")
    assert (data.shape, data.synthetic) == ((18,), True)
    assert np.isfinite(data.array("test", "x")).all()
    assert any("empty on every training day: feature_3, feature_4" in note for note in data.notes)
    frame[1:].to_parquet(tmp_path / "train.parquet")
    assert not prepare_trades(tmp_path, tmp_path / "train.parquet").synthetic


def test_without_the_files_it_says_where_to_get_them(tmp_path):
    with pytest.raises(InputError, match=r"sources\.jane_street: no data in .*kaggle\.com.*wauc synthesize"):
        prepare_trades(tmp_path, tmp_path / "absent")
