"""What commit f735381 (wauc 0.1) wrote still opens and gives the same figures, and its study can be upgraded.

The archive is that commit's `wauc compare` on `samples.claims(400)`, which is synthetic, with the settings in its
params.yaml. `scored-N.csv` is its `wauc predict` on new.csv under each of COSTS, and results.csv is its report's.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wauc
import wauc_pipelines
from folders import contents, put, unpack
from studies import StudyFolder
from wauc.comparison.measuring import measure
from wauc_pipelines.records.manifest import read_comparisons
from wauc_pipelines.study.project import start_project
from wauc_pipelines.study.study import Study

COSTS = ["uniform(0.5,1)", "miss=0.1*amount,alarm=40", "miss=200..500,alarm=60", "0.6"]


@pytest.fixture
def study(tmp_path):
    unpack(Path(__file__).with_name("f735381.tar.xz"), tmp_path / "study")
    return StudyFolder(tmp_path / "study")


@pytest.fixture
def finished_study(study, tmp_path):
    """The study with its stages up to date in dvc.lock, after today's wauc was installed in place of 0.1."""
    old_code = ["py.typed", *(f"{package}/stage.py" for package in ("data", "records", "sweep"))]
    put(tmp_path / "wauc-0.1", dict.fromkeys(old_code, "# This package has type annotations.\n"))
    # The archive lacks what the old `check` stage wrote, and the report's files.
    checked = [f".wauc/inputs/{name}" for name in ("datasets/claims.json", "sweep/settings", "report.json")]
    reports = "index.html results.csv compute.csv tables.md tables.tex metrics.json savings.csv plots/cost.png"
    put(study.folder, dict.fromkeys([*checked, *(f"reports/{name}" for name in reports.split())], "{}"))
    (study / ".wauc/sources").mkdir()
    (study / ".wauc/sources/claims").symlink_to(study / "claims.csv")
    (study / ".wauc/records").symlink_to(study / "trials")
    installed = {"library": Path(wauc.__file__).parent, "pipelines": Path(wauc_pipelines.__file__).parent}
    for name in installed:
        (study / ".wauc" / name).symlink_to(tmp_path / "wauc-0.1")
    start_project(study.folder)
    study.dvc_commit("check", "prepare", "sweep", "report")

    for name, package in installed.items():
        (study / ".wauc" / name).unlink()
        (study / ".wauc" / name).symlink_to(package)
    return study


def assert_predicts_as_it_did(folder, study):
    for index, costs in enumerate(COSTS):
        then = pd.read_csv(study / f"scored-{index}.csv")
        now = wauc.load_model(folder, costs=costs).predict(pd.read_csv(study / "new.csv"), costs)
        np.testing.assert_allclose(now.score, then.score, atol=1e-6)
        assert list(now.decision) == list(then.decision)


def assert_reports_as_it_did(study):
    then = pd.read_csv(study / "results.csv")
    now = pd.read_csv(study / "reports/results.csv")
    assert set(then) <= set(now)
    # Under money costs, `savings` and the intervals of per-row amounts have been corrected since.
    kept = [name for name in then if not name.startswith("savings") and not name.endswith(("savings", "_low", "_high"))]
    pd.testing.assert_frame_equal(now[kept], then[kept], atol=1e-8)


def test_its_models_predict_as_they_did_and_can_be_saved_anew(study, tmp_path):
    assert_predicts_as_it_did(study.folder, study)
    wauc.load_model(study.folder).save(tmp_path / "saved")
    scores = wauc.load_model(tmp_path / "saved").predict(pd.read_csv(study / "new.csv")).score
    np.testing.assert_allclose(scores, pd.read_csv(study / "scored-0.csv").score, atol=1e-6)


@pytest.mark.parametrize(
    "command",
    ["check", "prepare", "sweep", "report", "analyse rates", "compare claims.csv --label fraud --out ."],
)
def test_a_stage_names_the_upgrade_and_changes_nothing(study, command):
    before = contents(study.folder)
    assert "Run `wauc upgrade`" in study.call(*command.split(), status=2)
    assert contents(study.folder) == before


def test_its_records_answer_what_if_before_the_upgrade(study):
    assert "over 62 test rows" in study.call("whatif", "--costs", "0.6")


@pytest.mark.slow
def test_dvc_repro_stops_before_it_deletes_a_result_and_the_upgrade_keeps_them_all(finished_study):
    study = finished_study
    with (study / "dvc.yaml").open("a") as stages:
        stages.write("\n  mine:\n    cmd: echo mine\n    deps: [model]\n")
    trials = study.stamps()
    runs = {run.info.run_id for run in study.runs()}
    results = {name: contents(study / name) for name in ("data", "model", "reports", "trials")}
    manifest = (study / "sweep.json").read_bytes()

    assert "Run `wauc upgrade`" in study.repro(status=255)
    assert {name: contents(study / name) for name in results} == results
    assert (study / "sweep.json").read_bytes() == manifest

    assert "Its results are up to date" in study.call("upgrade")
    assert study.stale_stages() == {"mine"}
    assert not (study / ".wauc").exists()
    assert ".wauc" not in (study / "dvc.yaml").read_text() + (study / "dvc.lock").read_text()
    assert len(list((study / "trials-used/records").iterdir())) == len(trials)
    assert study.stamps() == trials
    assert_reports_as_it_did(study)
    assert_predicts_as_it_did(study.folder, study)
    assert runs < {run.info.run_id for run in study.runs()}
    study.assert_tracked()
    assert "needs no upgrade" in study.call("upgrade")


@pytest.mark.slow
@pytest.mark.parametrize("since", ["nothing", "a check", "a check and a refused repro"])
def test_an_upgrade_does_not_pass_off_old_results_as_those_of_new_settings(finished_study, since):
    study = finished_study
    trials = study.stamps()
    (study / "params.yaml").write_text((study / "params.yaml").read_text().replace("epochs: 4", "epochs: 5"))
    if "check" in since:
        put(study.folder, {".wauc/inputs/sweep/settings": "the new settings"})
        study.dvc_commit("check")
    if "refused" in since:
        shutil.rmtree(study / ".wauc/inputs")

    assert "Run `dvc repro`" in study.call("upgrade")
    assert "sweep" in study.stale_stages()
    assert study.stamps() == trials


@pytest.mark.slow
def test_once_upgraded_it_trains_again_to_the_same_figures_and_keeps_its_old_trials(study):
    old_trials = study.stamps()
    for command in ("upgrade", "prepare", "sweep"):
        study.call(command)
    assert old_trials.items() < study.stamps().items()

    # Without its plots and its logging to MLflow, which take far longer than these figures.
    comparisons = map(measure, read_comparisons(Study.open(study.folder)))
    now = pd.DataFrame(result.row for comparison in comparisons for result in comparison.results)
    columns = ["method", "seeds", "trials", "default_auc"]
    # Another CPU rounds differently, which can move a threshold past a row.
    pd.testing.assert_frame_equal(now[columns], pd.read_csv(study / "results.csv")[columns], atol=0.02)
