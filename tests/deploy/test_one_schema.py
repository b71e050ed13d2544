"""A row gets the same score however it arrives. The tables are random and synthetic."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wauc
from deployed import compare_without_details, trained_model
from formats import SUFFIXES, write
from wauc.errors import InputError, InputWarning
from wauc.settings.datasets import Dialect
from wauc_pipelines.export.predict import predict
from wauc_pipelines.tracking.signature import signature

pytestmark = pytest.mark.slow

MISSING = -999


def random_table(random, rows):
    table = pd.DataFrame(
        {
            "Count": random.integers(900, 9000, rows),
            "Rate": random.uniform(0, 3, rows).round(random.integers(1, 4)),
            "Age": pd.array(np.where(random.random(rows) < 0.2, None, random.integers(18, 90, rows)), "Int64"),
            "Account": random.choice([40012345678, 50012345670, 7], rows),
            "Zip": random.choice(["02115", "94110", "00501"], rows),
            "VIP": random.random(rows) < 0.5,
            "Région": random.choice(["Süd", "NA", "None", "île, nord"], rows),
            "Day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D"),
        }
    )
    # Every column bears on the label, so that a misread one shows in the scores.
    effects = sum(pd.factorize(column, sort=True)[0] / column.nunique() for _, column in table.items())
    return table, effects + random.normal(0, 0.3, rows) > np.median(effects)


def spelt(table, european, random):
    """As text, in one country's way, with the blanks and truths of any program."""
    marks = str.maketrans(",.", ".,") if european else {}
    blank, (no, yes) = (
        random.choice(["-999", "-999.0", "", "N/A"]),
        random.choice([["0", "1"], ["FALSE", "TRUE"], ["no", "yes"]]),
    )
    return table.astype(str).assign(
        Count=[f"{count:,}".translate(marks) for count in table.Count],
        Rate=[str(rate).translate(marks) for rate in table.Rate],
        Age=table.Age.astype(object).fillna(blank).astype(str),
        VIP=np.where(table.VIP, yes, no),
        Day=table.Day.dt.strftime("%d/%m/%Y" if european else "%m/%d/%Y"),
    )


@pytest.fixture(scope="module", params=range(2))
def trained(request, tmp_path_factory):
    folder, random, european = (
        tmp_path_factory.mktemp("schema"),
        np.random.default_rng(request.param),
        bool(request.param),
    )
    table, labels = random_table(random, 600)
    path = write(spelt(table, european, random).assign(y=labels), folder / "train.tsv")
    options = {"category": "Account", "missing": MISSING, "methods": "logistic", "folds": 1, "trials": 1}
    trained_model(path, "y", keep="Day", **options).save(folder / "model")
    return folder / "model", random, european


def by_command(model, path):
    predict(model, path, out := path.with_name("scored.parquet"), None, None, Dialect())
    return pd.read_parquet(out)


def by_mlflow(folder):
    """The loaded model, and its server's own handler of requests."""
    import mlflow
    from mlflow.pyfunc import scoring_server

    options = {"loader_module": "wauc_pipelines.export.pyfunc", "data_path": str(folder), "pip_requirements": []}
    mlflow.pyfunc.save_model(
        path := folder.with_name("mlflow"), signature=signature(wauc.load_model(folder)), **options
    )
    logged = mlflow.pyfunc.load_model(str(path))

    def ask(body, kind):
        reply = scoring_server.invocations(body, kind, logged, logged.metadata.get_input_schema())
        return pd.DataFrame(json.loads(reply.response)["predictions"])

    return logged, ask


def test_every_format_spelling_and_path_gives_the_same_scores(trained, tmp_path, capsys):
    folder, random, european = trained
    model, (table, _), (logged, ask) = wauc.load_model(folder), random_table(random, 25), by_mlflow(folder)
    expected = model.predict(table).score.to_numpy()
    assert len(set(expected.round(6))) == 25
    retyped = table.astype({"Account": float, "Zip": int, "VIP": int, "Région": "category", "Count": "Int32"})
    retyped = retyped.assign(Age=table.Age.fillna(MISSING).astype(float), Day=table.Day.dt.date)
    with warnings.catch_warnings(action="error", category=InputWarning):
        for frame in (table, retyped, *(spelt(table, way, random) for way in (european, european, not european))):
            scored = [by_command(folder, write(frame, tmp_path / f"new.{suffix}")) for suffix in SUFFIXES]
            scored += [model.predict(rows) for rows in (frame, pa.Table.from_pandas(frame), pl.from_pandas(frame))]
            scored += [logged.predict(frame), ask(frame.to_csv(index=False), "text/csv")]
            records = json.loads(frame.to_json(orient="records", date_format="iso"))
            scored += [ask(json.dumps({key: records}), "application/json") for key in ("dataframe_records", "inputs")]
            for at, predicted in enumerate(scored):
                np.testing.assert_allclose(predicted.score, expected, atol=1e-6, err_msg=f"path {at}")
        # One row cannot show its own marks or order of dates.
        alone = spelt(table, european, random)
        np.testing.assert_allclose(
            [model.predict(alone[at : at + 1]).score.item() for at in range(25)], expected, atol=1e-6
        )
    assert "warning" not in capsys.readouterr().err


def test_doubtful_cells_are_counted_by_column_in_one_warning(trained, tmp_path, capsys, monkeypatch):
    folder, random, european = trained
    frame = spelt(random_table(random, 250)[0], european, random)
    frame.loc[[0, 200], "Région"], frame.loc[[1, 2, 240], "Rate"], frame.loc[5, "Day"] = "Atlantis", "lots", "soon"
    with pytest.warns(InputWarning) as caught:
        scores = wauc.load_model(folder).predict(frame).score
    monkeypatch.setattr("wauc.data.table.formats.BATCH_CELLS", 1)
    np.testing.assert_allclose(by_command(folder, write(frame, tmp_path / "a.csv")).score, scores, atol=1e-6)
    (printed,) = [line for line in capsys.readouterr().err.splitlines() if line.startswith("warning")]
    (warning,) = caught
    assert printed == f"warning: {warning.message}"
    for part in (
        "Day: 1 row with no readable date",
        "Rate: 3 rows with no readable number",
        "Région: 2 rows of a rare",
    ):
        assert part in printed


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "csv.zst", "parquet", "feather", "jsonl"])
def test_out_writes_what_its_suffix_names_and_keeps_ids_and_the_index(trained, suffix, tmp_path):
    ids, index = ["007", "12345678901234567890", "A-1"], ["r1", "r2", "r3"]
    frame = random_table(trained[1], 3)[0].assign(id=ids).set_axis(index)
    predict(trained[0], write(frame, tmp_path / "a.parquet"), out := tmp_path / f"b.{suffix}", None, None, Dialect())
    if suffix == "jsonl":
        written = pd.read_json(out, lines=True, dtype={"id": str}).set_index("__index_level_0__")
    elif suffix in ("parquet", "feather"):
        written = getattr(pd, f"read_{suffix}")(out)
    else:
        content = io.BytesIO(pa.input_stream(out).read())
        written = pd.read_csv(content, sep="\t" if suffix == "tsv" else ",", index_col=0, dtype={"id": str})
    assert (list(written.index), list(written.id)) == (index, ids)
    np.testing.assert_allclose(written.score, wauc.load_model(trained[0]).predict(frame).score)
    assert {path.name for path in tmp_path.iterdir()} == {"a.parquet", out.name}


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv.zip", "a.parquet.gz", "a.csv.bz2"])
def test_out_refuses_what_it_cannot_write(trained, name, tmp_path):
    with pytest.raises(InputError, match="it must end in"):
        predict(trained[0], trained[0].with_name("train.tsv"), tmp_path / name, None, None, Dialect())


def test_compare_takes_pandas_polars_and_arrow_alike():
    table, labels = random_table(np.random.default_rng(0), 300)
    table = table.assign(y=labels).astype({"Région": "category", "VIP": "boolean", "Rate": "Float64"})
    frames = (table, pl.from_pandas(table), pa.Table.from_pandas(table))
    first, *others = (
        compare_without_details(frame, "y", keep="Day", methods="logistic", trials=1, folds=1).results
        for frame in frames
    )
    assert first.auc[0] > 0.8
    assert all(results.equals(first) for results in others)
