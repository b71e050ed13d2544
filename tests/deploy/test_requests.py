"""A request in any layout gets the library's scores. The rows are synthetic."""

import io
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deployed import trained_model
from wauc.data.columns import Category
from wauc.data.schema import Schema
from wauc.data.table.frames import read_frame
from wauc.deploy.scoring.rounded_ids import rounded_ids
from wauc.errors import InputError
from wauc.settings.datasets import Dialect
from wauc_pipelines.export.predict import predict
from wauc_pipelines.tracking.signature import signature

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")]

LONG = 1234567890123456780
CSV = "text/csv"


def accounts(count, seed):
    random = np.random.default_rng(seed)
    return [
        {
            "branch": str(random.choice(["007", "7", "Total"])),
            "region": str(random.choice(["NA", "None", "Nord, Est"])),
            "account": LONG + int(random.integers(4)),
            "vip": bool(random.integers(2)),
            "usage": {"calls": int(random.integers(9)), "voice": {"share": round(random.random(), 2)}},
        }
        for _ in range(count)
    ]


ROWS = accounts(12, 1)
ROWS[0]["account"] = None
ROWS[1]["usage"] = {"calls": 3}
del ROWS[2]["vip"]
ROWS[3] = dict.fromkeys(ROWS[3])
ROWS[-1]["branch"] = "Total"
TABLE = pa.Table.from_pylist(ROWS)
COLUMNS = {name: [row.get(name) for row in ROWS] for name in TABLE.column_names}
FRAME = pd.DataFrame(COLUMNS, dtype=object)
TEXT = FRAME.to_csv(index=False)


@pytest.fixture(scope="module")
def model():
    rows = accounts(300, 0)
    for row in rows:
        signs = [row["branch"] == "007", row["region"] == "NA", row["account"] % 2, row["vip"]]
        row["y"] = sum(signs) + row["usage"]["calls"] / 8 + row["usage"]["voice"]["share"] > 3
    options = {"category": "branch", "methods": "logistic", "trials": 1, "folds": 1, "refit": False}
    model = trained_model(pd.DataFrame(rows), "y", "0.7", **options)
    return replace(model, advised_instead="")


@pytest.fixture(scope="module")
def scores(model):
    return model.predict(TABLE).score.tolist()


@pytest.fixture(scope="module")
def logged(model, tmp_path_factory):
    import mlflow

    folder = tmp_path_factory.mktemp("served")
    model.save(folder / "model")
    options = {"loader_module": "wauc_pipelines.export.pyfunc", "data_path": str(folder / "model")}
    mlflow.pyfunc.save_model(folder / "mlflow", signature=signature(model), pip_requirements=[], **options)
    return mlflow.pyfunc.load_model(str(folder / "mlflow"))


def ask(logged, body, content_type="application/json"):
    from mlflow.pyfunc import scoring_server

    content = json.dumps(body) if isinstance(body, dict) else body
    reply = scoring_server.invocations(content, content_type, logged, logged.metadata.get_input_schema())
    return pd.DataFrame(json.loads(reply.response)["predictions"])


def as_parquet(table):
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


REQUESTS = {
    "records": [{"dataframe_records": ROWS}],
    "split": [{"dataframe_split": {"columns": list(FRAME), "data": FRAME.to_numpy().tolist()}}],
    "instances": [{"instances": ROWS}],
    "inputs": [{"inputs": ROWS}],
    "columns": [{"inputs": COLUMNS}],
    "columns by row": [{"inputs": FRAME.to_dict()}],
    "capitals": [{"inputs": {name.upper(): cells for name, cells in COLUMNS.items()}}],
    "JSON with a mark": [json.dumps({"inputs": ROWS}).encode("utf-8-sig")],
    "CSV": [TEXT, CSV],
    "CSV with a mark": [TEXT.encode("utf-8-sig"), CSV],
    "semicolons": [FRAME.to_csv(index=False, sep=";"), CSV],
    "rows end in a comma": [TEXT.replace("\n", ",\n").replace(",\n", "\n", 1), CSV],
    "the header ends in a comma": [TEXT.replace("\n", ",\n", 1), CSV],
    "Parquet": [as_parquet(TABLE), "application/vnd.apache.parquet"],
}


@pytest.mark.parametrize("name", REQUESTS)
def test_every_layout_gets_the_librarys_scores(name, logged, scores):
    assert ask(logged, *REQUESTS[name]).score.tolist() == pytest.approx(scores)


def test_a_loaded_model_takes_what_the_library_does(logged, scores):
    for rows in (FRAME, FRAME.rename(columns=str.upper), FRAME.astype({"account": "Int64"}), ROWS, COLUMNS, TABLE):
        assert logged.predict(rows).score.tolist() == pytest.approx(scores)


@pytest.mark.parametrize("spelling", [float, "{:.16e}".format])
def test_an_id_that_a_float_has_rounded_is_taken_for_no_other(spelling):
    ids = [str(2**53 + offset) for offset in (0, 1, 6)]
    sheet = read_frame({"id": [spelling(float(name)) for name in ids]}, Dialect())
    positions, _ = Category("id", ids).digested(is_entity=True).read(sheet)
    np.testing.assert_array_equal(positions, [np.nan, np.nan, 2])


def test_ids_in_short_floats_are_doubted(logged):
    warnings = logged.predict(FRAME[:2].astype({"account": "float32"})).warning
    assert ["a float may have rounded" in warning for warning in warnings] == [False, True]


def test_an_entitys_id_in_a_float_is_doubted_if_the_float_cannot_hold_it():
    history = SimpleNamespace(windows={"card": [1]})
    sheet = read_frame({"card": [2.0**40, 2.0**60]}, Dialect())
    (is_rounded,) = rounded_ids(Schema([], history=history), sheet)["card"].values()
    assert is_rounded.tolist() == [False, True]


def test_a_field_that_a_whole_request_lacks_is_blank(logged, scores):
    for row in (1, 3):
        assert ask(logged, {"inputs": ROWS[row]}).score.item() == pytest.approx(scores[row])
    flat = {"usage.calls": 3, "usage.voice.share": None} | ROWS[1]
    del flat["usage"]
    assert logged.predict(flat).score.item() == pytest.approx(scores[1])


def test_predict_writes_the_objects_back_and_no_fields(model, scores, tmp_path):
    model.save(tmp_path / "model")
    pq.write_table(TABLE, tmp_path / "new.parquet")
    for source, out in (("new.parquet", "once.csv"), ("once.csv", "twice.csv")):
        predict(tmp_path / "model", tmp_path / source, tmp_path / out, None, None, model.dialect)
    twice = pd.read_csv(tmp_path / "twice.csv")
    assert list(twice)[:6] == [*FRAME, "score"]
    assert twice.wauc_score.tolist() == pytest.approx(scores)


def test_an_empty_batch_gets_an_empty_reply(model, logged):
    assert model.predict(FRAME[:0], explain=1).dtypes[:3].equals(model.predict(FRAME).dtypes)
    assert list(logged.predict(FRAME[:0])) == ["score", "decision", "chance", "warning"]
    for body in ({"dataframe_records": []}, {"dataframe_split": {"columns": list(FRAME), "data": []}}):
        assert ask(logged, body).empty
    assert ask(logged, FRAME[:0].to_csv(index=False), CSV).empty


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (['{"inputs": [{"vip": true, "vip": false}]}'], "the key 'vip' twice"),
        ([{"dataframe_split": {"columns": ["vip", "vip"], "data": [[1, 0]]}}], "two columns named 'vip'"),
        ([{"dataframe_split": {"columns": list(FRAME), "data": [[1]]}}], "row 1: 1 cell for 5 columns"),
        ([{"inputs": COLUMNS | {"vip": [True]}}], "as many cells in each column"),
        ([{"inputs": FRAME.drop(columns="usage").to_dict("list")}], "the request has no column 'usage"),
        (["branch,region,account,vip,usage\n7,Nord, Est,1,1,{}\n007,Nord, Est,1,1,{}\n", CSV], "the request, row 2: 6"),
        (["seven,EU,none,yes,none\n", CSV], "no header"),
    ],
)
def test_a_doubtful_request_is_refused_with_its_cause(request_, cause, logged):
    with pytest.raises(InputError) as refused:
        ask(logged, *request_)
    assert refused.value.get_http_status_code() == 400
    assert cause in refused.value.message


def test_another_model_in_the_process_gets_mlflows_data_frame(logged):
    from mlflow.models import Model
    from mlflow.pyfunc import PyFuncModel

    class Doubling:
        def predict(self, frame, params=None):
            return 2 * frame

    other = PyFuncModel(Model(flavors={"python_function": {"loader_module": "other"}}), Doubling())
    assert ask(other, "a\n007\n", CSV).a.item() == 14
    assert ask(other, {"dataframe_records": [{"a": 7}]}).a.item() == 14
