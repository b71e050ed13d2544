"""What commit f735381 wrote still opens, and gives the same figures.

The archive is that commit's `wauc compare` on `samples.claims(400)`, which is synthetic, with the settings in its
params.yaml. `scored-N.csv` is its `wauc predict` on new.csv under each of COSTS, and results.csv is its report's.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wauc
from studies import StudyFolder
from wauc_pipelines.study.scaffold import create_study

COSTS = ["uniform(0.5,1)", "miss=0.1*amount,alarm=40", "miss=200..500,alarm=60", "0.6"]


@pytest.fixture
def study(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("f735381.tar.xz"), tmp_path / "study", filter="data")
    return StudyFolder(tmp_path / "study")


def assert_predicts_as_it_did(folder, study, tolerance):
    for index, costs in enumerate(COSTS):
        then = pd.read_csv(study / f"scored-{index}.csv")
        now = wauc.load_model(folder, costs=costs).predict(pd.read_csv(study / "new.csv"), costs)
        np.testing.assert_allclose(now.score, then.score, atol=tolerance)
        assert list(now.decision) == list(then.decision)


def assert_same_results(study, columns, **tolerance):
    then, now = pd.read_csv(study / "results.csv"), pd.read_csv(study / "reports/results.csv")
    assert set(then) <= set(now)
    pd.testing.assert_frame_equal(now[columns or list(then)], then[columns or list(then)], **tolerance)


def test_its_models_predict_as_they_did_and_can_be_saved_anew(study, tmp_path):
    assert_predicts_as_it_did(study.folder, study, 1e-6)
    wauc.load_model(study.folder).save(tmp_path / "saved")
    scores = wauc.load_model(tmp_path / "saved").predict(pd.read_csv(study / "new.csv")).score
    np.testing.assert_allclose(scores, pd.read_csv(study / "scored-0.csv").score, atol=1e-6)


@pytest.mark.slow
def test_its_records_give_its_report_with_no_training_and_its_runs_are_kept(study):
    before, runs = study.stamps(), {run.info.run_id for run in study.runs()}
    study.call("report")
    # Under money costs, `savings` and the intervals of per-row amounts have been corrected since.
    corrected = ("savings", "_low", "_high")
    kept = [
        name
        for name in pd.read_csv(study / "results.csv")
        if not name.startswith("savings") and not name.endswith(corrected)
    ]
    assert_same_results(study, kept, atol=1e-8)
    assert_predicts_as_it_did(study.folder, study, 1e-6)
    assert study.stamps() == before
    assert runs < {run.info.run_id for run in study.runs()}
    study.assert_tracked()


@pytest.mark.slow
def test_its_command_resumes_its_pipeline_which_can_then_be_upgraded(study):
    stages = (study / "dvc.yaml").read_text()
    create_study(study.folder, (study / "params.yaml").read_text())
    (study / "dvc.yaml").write_text(stages)
    before, command = study.stamps(), [part for costs in COSTS[:3] for part in ("--costs", costs)]
    command += ["--methods", "ce,wauc-gau,gbdt,ensemble", "--trials", 2, "--seeds", 2, "--epochs", 4]
    for assignment in ("train.hidden=[8]", "train.batch_size=32", "sweep.space.gbdt.num_leaves=3"):
        command += ["--set", assignment]
    study.run("wauc", "compare", "claims.csv", "--label", "fraud", "--out", ".", "--in-process", *command)
    assert before.items() < study.stamps().items()
    # Another CPU rounds differently, which can move a threshold past a row.
    assert_same_results(study, ["method", "seeds", "trials", "default_auc"], atol=0.02)

    (study / "dvc.yaml").write_text(f"{stages}\n  mine:\n    cmd: echo mine\n    deps: [params.yaml]\n")
    trials, tables, runs = study.stamps(), study.tables(), {run.info.run_id for run in study.runs()}
    assert "Its results are up to date" in study.call("upgrade")
    assert study.stale_stages() == {"mine"}
    assert ".wauc" not in (study / "dvc.yaml").read_text() + (study / "dvc.lock").read_text()
    assert (study.stamps(), study.tables(), {run.info.run_id for run in study.runs()}) == (trials, tables, runs)
    assert len(list((study / "trials-used/records").iterdir())) == len(trials) - len(before)


@pytest.mark.slow
def test_an_upgrade_does_not_pass_off_old_results_as_those_of_new_settings(study):
    stages, before = (study / "dvc.yaml").read_text(), study.stamps()
    create_study(study.folder, (study / "params.yaml").read_text().replace("epochs: 4", "epochs: 5"))
    (study / "dvc.yaml").write_text(stages)
    assert "Run `dvc repro`" in study.call("upgrade")
    assert "sweep" in study.stale_stages()
    assert study.stamps() == before
