"""What commit 10f77fd wrote still opens, and gives the same figures. Only public names are used.

The archive is that commit's `wauc compare --in-process` on claims.csv, which is synthetic, with the settings in its
params.yaml. The winner is a refitted ensemble of gbdt, catboost, forest, logistic and ce. That commit also wrote:

- `scored-N.csv`: `wauc predict --explain 2` on new.csv, under each of CASES;
- monitored.json: `wauc monitor --json` on new.csv;
- results.csv: its report's.

The copies of wauc's code are left out, so the logged MLflow models run today's. The study's path is now /study.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wauc
from folders import contents, unpack
from old_reasons import assert_same_reasons
from studies import StudyFolder
from wauc.settings.presets import parse_yaml

CONSTANT, BY_ROW, OTHER = "miss=300,alarm=60", "miss=0.2*amount,alarm=40", "0.7"
# Costs and a capacity. None is the study's own, which is 10%.
CASES = [(costs, capacity) for costs in (CONSTANT, BY_ROW, OTHER) for capacity in (None, "none")]


@pytest.fixture
def study(tmp_path):
    unpack(Path(__file__).with_name("10f77fd.tar.xz"), tmp_path / "study")
    return StudyFolder(tmp_path / "study")


def assert_scored_as(now, path):
    then = pd.read_csv(path, keep_default_na=False)
    np.testing.assert_allclose(now["score"], then["score"], atol=1e-6)
    if "decision" in then:
        assert list(now["decision"]) == list(then["decision"])
    assert_same_reasons(now, then)


def assert_holds(now, then):
    """Later versions may add keys, and reword a sentence."""
    for key, value in then.items():
        if isinstance(value, dict):
            assert_holds(now[key], value)
        elif key != "verdict":
            assert now[key] == (pytest.approx(value) if isinstance(value, float) else value), key


@pytest.mark.parametrize(("costs", "capacity"), CASES)
def test_its_models_predict_as_they_did(study, costs, capacity, tmp_path):
    then = study / f"scored-{CASES.index((costs, capacity))}.csv"
    options = ["--costs", costs, "--explain", 2, *(["--capacity", capacity] if capacity else [])]
    study.call("predict", ".", "new.csv", "--out", tmp_path / "now.csv", *options)
    assert_scored_as(pd.read_csv(tmp_path / "now.csv", keep_default_na=False), then)
    model = wauc.load_model(study.folder, costs=costs)
    assert_scored_as(model.predict(pd.read_csv(study / "new.csv"), costs, capacity, explain=2), then)


@pytest.mark.parametrize("costs", [CONSTANT, BY_ROW])
def test_its_models_can_be_saved_anew(study, costs, tmp_path):
    wauc.load_model(study.folder, costs=costs).save(tmp_path / "saved")
    scored = wauc.load_model(tmp_path / "saved").predict(pd.read_csv(study / "new.csv"), explain=2)
    assert_scored_as(scored, study / f"scored-{CASES.index((costs, None))}.csv")


def test_monitoring_gives_what_it_gave(study):
    then = json.loads((study / "monitored.json").read_text())
    assert_holds(json.loads(study.call("monitor", ".", "new.csv", "--json")), then)
    assert_holds(asdict(wauc.monitor(study.folder, study / "new.csv")), then | {"warnings": ()})


def test_its_command_says_where_the_preset_now_differs_from_its_study(study):
    before = contents(study.folder)
    command = ["claims.csv", "--label", "fraud", "--baseline", "old score", "--costs", CONSTANT, "--costs", BY_ROW]
    command += ["--methods", "gbdt,catboost,forest,logistic,ce,ensemble", "--capacity", "10%"]
    command += ["--trials", 1, "--epochs", 6, "--set", "train.batch_size=32", "--set", "train.hidden=[8]"]
    command += ["--set", f"sweep.space={parse_yaml(before['params.yaml'])['sweep']['space']}"]
    said = study.call("compare", *command, "--out", ".", status=2)
    assert "differs from this command in study.sample, sweep.race, train.early_stopping, and" in said
    assert "Run `dvc repro` there" in said
    assert contents(study.folder) == before


@pytest.mark.slow
def test_its_records_give_its_report_with_no_training_and_its_runs_and_logged_models_are_kept(study):
    import mlflow

    before = study.stamps()
    runs = {run.info.run_id for run in study.runs()}
    logged = {model.model_id for model in study.client().search_logged_models(["1"])}
    study.call("report")
    then = pd.read_csv(study / "results.csv")
    now = pd.read_csv(study / "reports/results.csv")
    pd.testing.assert_frame_equal(now[list(then)], then, atol=1e-8)
    assert study.stamps() == before
    assert runs <= {run.info.run_id for run in study.runs()}
    study.assert_tracked()

    rows = pd.read_csv(study / "new.csv")
    models = study.client().search_logged_models(["1"])
    kept = {model.params["costs"]: model for model in models if model.model_id in logged}
    for costs in (CONSTANT, BY_ROW):
        then = study / f"scored-{CASES.index((costs, None))}.csv"
        assert_scored_as(mlflow.pyfunc.load_model(kept[costs].artifact_location).predict(rows, {"explain": 2}), then)
        assert_scored_as(wauc.load_model(study.folder, costs=costs).predict(rows, explain=2), then)
