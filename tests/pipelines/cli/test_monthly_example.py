"""The worked example's commands in docs/monitoring.md, as they stand there."""

import pandas as pd
import pytest

import wauc
from pages import commands, examples
from studies import StudyFolder, call, run

STEPS = examples("docs/monitoring.md", "sh", "A worked example")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_the_loop_notices_the_attack_and_replaces_the_model(tmp_path):
    said = {}
    for step in STEPS:
        program, *arguments = commands(step)[0]
        if program == "wauc":
            said[arguments[0]] = call(*arguments, cwd=tmp_path, status=3 if "--fail" in arguments else 0)
        else:
            run("bash", "-c", step, cwd=tmp_path)
    assert "expected cost" in said["predict"]
    assert "beyond chance, in the loss" in said["monitor"]
    assert "exploring" in said["monitor"]
    study = StudyFolder(tmp_path / "study")
    assert study.results()[0]["beats_champion"] == "True"
    assert int(study.client().get_model_version_by_alias("payments", "winner").version) == 2
    # The alias has moved, and that must not make the next `dvc repro` train again.
    assert not study.stale_stages()
    attack = pd.read_csv(tmp_path / "new.csv").query("distance > 1.9")
    stopped = [wauc.load_model(tmp_path / name).predict(attack).decision.mean() for name in ("recalibrated", "study")]
    assert stopped[0] < 0.5 < 0.95 < stopped[1]
