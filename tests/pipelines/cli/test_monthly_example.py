"""The commands of docs/monthly-example.md, as they stand there."""

import re
import shlex

import pandas as pd
import pytest

import wauc
from studies import ROOT, StudyFolder, call, run

STEPS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/monthly-example.md").read_text(), re.DOTALL)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wauc.errors.InputWarning")
def test_the_loop_notices_the_attack_and_replaces_the_model(tmp_path):
    said = {}
    for step in STEPS:
        program, *arguments = shlex.split(step.replace("\\\n", ""))
        if program == "wauc":
            said[arguments[0]] = call(*arguments, cwd=tmp_path, status=3 if "--fail" in arguments else 0)
        else:
            run("bash", "-c", step, cwd=tmp_path)
    assert "expected cost" in said["predict"]
    assert ("beyond chance, in the loss" in said["monitor"], "exploring" in said["monitor"]) == (True, True)
    assert ", so switch." in said["compare"]
    assert int(StudyFolder(tmp_path / "study").client().get_model_version_by_alias("payments", "winner").version) == 2
    attack = pd.read_csv(tmp_path / "new.csv").query("distance > 1.9")
    stopped = [wauc.load_model(tmp_path / name).predict(attack).decision.mean() for name in ("recalibrated", "study")]
    assert stopped[0] < 0.5 < 0.95 < stopped[1]
