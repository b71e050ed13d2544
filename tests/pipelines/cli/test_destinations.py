"""No command's output may be one of its inputs. The models and rows are those of a released archive, all synthetic."""

import os
import shutil

import pytest

from folders import contents, put, unpack
from studies import ROOT, call

PREDICT, HISTORY = "predict delayed new.csv", "--history whole.csv"


@pytest.fixture
def folder(tmp_path):
    unpack(ROOT / "tests/released/e4c539a.tar.xz", tmp_path)
    put(tmp_path, {"costs.csv": "label,pass,flag\n0,0,1\n1,9,0\n", "log/reports/index.html": "The report"})
    for name in ("days", "linked", "log/.inputs/sources"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("days/1.csv", "rows.html"):
        shutil.copy(tmp_path / "new.csv", tmp_path / name)
    links = {"alias.csv": "whole.csv", "here": ".", "linked/1.csv": "../new.csv", "alias.html": "new.csv"}
    for name, target in (links | {"log/.inputs/sources/log": "../../log.csv"}).items():
        (tmp_path / name).symlink_to(target)
    os.link(tmp_path / "whole.csv", tmp_path / "hard.csv")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        f"{PREDICT} --out new.csv",
        f"{PREDICT} {HISTORY} --out whole.csv",
        f"{PREDICT} {HISTORY} --out missing/../whole.csv",
        f"{PREDICT} {HISTORY} --out here/whole.csv",
        f"{PREDICT} {HISTORY} --out hard.csv",
        f"{PREDICT} --history alias.csv --out whole.csv",
        f"{PREDICT} --history days --out days/1.csv",
        f"{PREDICT} --costs costs.csv --out costs.csv",
        f"{PREDICT} --out delayed/model.json",
        f"{PREDICT} --out delayed/requirements.txt",
        "predict delayed days --out days/scored.csv",
        "predict delayed linked --out new.csv",
        "predict log new.csv --out log/log.csv",
        "predict log new.csv --out log/sweep.json",
        "predict log new.csv --out log/model/index.json",
        "predict log/model new.csv --out log/model/index.json",
        "monitor delayed rows.html --out rows.html",
        "monitor delayed new.csv --history rows.html --out here/rows.html",
        "monitor delayed new.csv --out alias.html",
        "monitor log new.csv --out log/reports/index.html",
        "recalibrate delayed new.csv --out delayed",
        "recalibrate delayed new.csv --out here/delayed/",
        "recalibrate delayed days --out days/model",
        "recalibrate log new.csv --out log/model/log/miss-100-alarm-15-761b",
    ],
)
def test_an_output_that_is_an_input_is_refused(folder, command):
    before = contents(folder)
    assert "apart from the input" in call(*command.split(), cwd=folder, status=2)
    assert contents(folder) == before


@pytest.mark.parametrize("model", ["log", "delayed"])
def test_scores_may_lie_in_a_study_or_beside_a_model_and_be_written_again(folder, model):
    for _ in range(2):
        call("predict", ".", "../new.csv", "--costs", "miss=9,alarm=1", "--out", "scored.csv", cwd=folder / model)
    assert (folder / model / "scored.csv").read_text().count("\n") == (folder / "new.csv").read_text().count("\n")
