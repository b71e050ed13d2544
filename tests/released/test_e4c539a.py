"""What commit e4c539a wrote still opens, and gives the same figures. Only public names are used.

All its data is synthetic. The archive has two studies of that commit's `wauc compare --in-process`, each with its
settings in its params.yaml:

- log/: a log of payments by e-mail address and shop, with no label delay and a daily capacity. It has MLflow runs;
- classes/: three classes, and no --costs.

It also has four models of `wauc.compare` on that log, each in a folder:

- delayed: a history, with a label delay of two days;
- actions: a cost table of three actions, `review=10%` and `live=True`;
- flags: per-row costs, `3 per day` and `live=True`;
- two-by-two: a cost table of two labels and two actions.

then/ has what that commit made of later rows: the columns that `wauc predict` added under each of CASES, and the
output of `wauc monitor --json`. It also has each study's results.csv. whole.csv is the log with its later rows.

The copies of wauc's code are left out, so the logged MLflow model runs today's. The path of log/ is now /study.
"""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import wauc
from folders import unpack
from old_reasons import assert_same_reasons
from studies import StudyFolder, call
from wauc_pipelines.workflow import creation

pytestmark = pytest.mark.filterwarnings("ignore:the history is stale")

# The options of `predict`, and the same as keywords.
OPTIONS = {
    "plain": ([], {}),
    "explain": (["--explain", 2], {"explain": 2}),
    "history": (["--history", "whole.csv", "--explain", 2], {"history": "whole.csv", "explain": 2}),
    "live": (["--live"], {"live": True}),
    "batch": (["--no-live"], {"live": False}),
    "free": (["--capacity", "none"], {"capacity": "none"}),
    "other": (["--costs", "miss=50,alarm=20", "--no-live"], {"costs": "miss=50,alarm=20", "live": False}),
}
MODELS = {
    "log": "plain explain history live free other",
    "classes": "plain explain",
    "delayed": "plain explain history",
    "actions": "plain explain batch free",
    "flags": "plain explain batch free other",
    # That commit took this table's passed rows for the flagged ones, in its reasons and in the share flagged.
    "two-by-two": "plain other",
}
CASES = [(name, case) for name, cases in MODELS.items() for case in cases.split()]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    unpack(Path(__file__).with_name("e4c539a.tar.xz"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def later_rows(name):
    return "new-grades.csv" if name == "classes" else "new.csv"


def assert_scored_as_then(now, name, case):
    then = pd.read_csv(f"then/{name}-{case}.csv", keep_default_na=False)
    for column in then:
        if column == "score" or column.startswith("chance"):
            np.testing.assert_allclose(now[column], then[column], atol=1e-6, err_msg=f"{case}: {column}")
        elif not column.startswith("reason_"):
            assert list(now[column]) == list(then[column]), (case, column)
    assert_same_reasons(now, then)


def assert_predicts_as_then(model, name):
    # As text, since a reason quotes a cell as it is spelt.
    rows = pd.read_csv(later_rows(name), dtype=str)
    for case in MODELS[name].split():
        assert_scored_as_then(model.predict(rows, **OPTIONS[case][1]), name, case)


def assert_same_figures(now, then, where=""):
    """Later versions may add keys, fill in a figure that was missing, and reword a sentence."""
    if isinstance(then, dict):
        for key in then.keys() - {"verdict", "warnings"}:
            assert_same_figures(now[key], then[key], f"{where}/{key}")
    elif isinstance(then, list):
        for index, (entry_now, entry_then) in enumerate(zip(now, then, strict=True)):
            assert_same_figures(entry_now, entry_then, f"{where}/{index}")
    elif then is not None:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), where


@pytest.mark.parametrize(("name", "case"), CASES)
def test_the_command_predicts_as_it_did(folder, name, case):
    call("predict", name, later_rows(name), "--out", "now.csv", *OPTIONS[case][0])
    assert_scored_as_then(pd.read_csv("now.csv", keep_default_na=False), name, case)


@pytest.mark.parametrize("name", MODELS)
def test_its_models_predict_as_they_did_once_saved_anew(folder, name):
    wauc.load_model(name).save("saved")
    assert_predicts_as_then(wauc.load_model("saved"), name)


@pytest.mark.parametrize("name", ["delayed", "actions", "flags", "two-by-two"])
def test_its_models_can_replace_their_own_folders(folder, name):
    wauc.load_model(name).save(name)
    assert_predicts_as_then(wauc.load_model(name), name)


@pytest.mark.parametrize("name", MODELS)
def test_monitoring_gives_what_it_gave(folder, name):
    def comparable(figures):
        return {key: figures[key] for key in figures if name != "two-by-two" or not key.startswith("flagged")}

    # That commit took every label as ripe, and needed the whole log to see the file's own labels as history.
    stem, options = "monitor", []
    if "history" in MODELS[name]:
        stem, options = "monitor-history", ["--as-of", "2100-01-01", "--history", "whole.csv"]
    printed = call("monitor", name, later_rows(name), "--json", *options)
    (figures,) = [line for line in printed.splitlines() if line.startswith("{")]
    then = json.loads(Path(f"then/{name}-{stem}.json").read_text(), object_hook=comparable)
    assert_same_figures(json.loads(figures), then)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["log", "classes"])
def test_its_records_give_its_report_and_its_model_with_no_training(folder, name):
    study = StudyFolder(folder / name)
    # The runs of one study are enough, and a new database takes seconds.
    shutil.copy(folder / "log/mlflow.db", folder / "classes")
    before = study.stamps()
    runs = {run.info.run_id for run in study.runs()}
    study.call("report")
    then = pd.read_csv(f"then/{name}-results.csv")
    now = pd.read_csv(study / "reports/results.csv")
    assert set(then) <= set(now)
    pd.testing.assert_frame_equal(now[list(then)], then, atol=1e-8)
    assert study.stamps() == before
    assert runs <= {run.info.run_id for run in study.runs()}
    study.assert_tracked()
    assert_predicts_as_then(wauc.load_model(name), name)


def test_its_command_resumes_its_study_whose_preset_wrote_asha(folder, monkeypatch):
    started = []

    def repro(command, **_):
        started.append(command[-2:])
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(creation, "subprocess", SimpleNamespace(run=repro))
    settings = (folder / "log/params.yaml").read_text()
    assert "asha: false" in settings
    command = ["log.csv", "--label", "fraud", "--time", "when", "--entity", "email", "--costs", "miss=100,alarm=15"]
    command += ["--capacity", "3 per day", "--methods", "gbdt,logistic,ensemble", "--trials", 1]
    call("compare", *command, "--set", "sweep.space.gbdt.num_leaves=4", "--out", ".", cwd="log")
    assert started == [["dvc", "repro"]]
    assert (folder / "log/params.yaml").read_text() == settings


def test_its_study_of_three_classes_is_made_to_name_the_costs_that_it_used(folder):
    path = folder / "classes/params.yaml"
    before = path.read_text().splitlines()
    StudyFolder(folder / "classes").call("whatif")
    assert [(old, new) for old, new in zip(before, path.read_text().splitlines(), strict=True) if old != new] == [
        ('  costs: ["uniform(0,1)"]', "  costs: [errors]")
    ]


@pytest.mark.slow
def test_its_logged_model_predicts_as_it_did(folder):
    import mlflow

    (logged,) = folder.glob("log/mlartifacts/models/*/artifacts")
    served = mlflow.pyfunc.load_model(str(logged))
    rows = pd.read_csv("new.csv", dtype=str)
    for case in ("plain", "explain", "live", "free", "other"):
        assert_scored_as_then(served.predict(rows, OPTIONS[case][1]), "log", case)
