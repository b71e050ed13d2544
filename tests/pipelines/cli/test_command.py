"""The command's start, and how it ends on bad input."""

import platform
import re

import pytest

from samples import claims, write_csv
from studies import call, run


@pytest.mark.slow
def test_help_imports_nothing_heavy():
    imported = run("wauc", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "compare" in imported
    assert not re.search(r"\| +(torch|numpy|ray|mlflow|pydantic|pyarrow)$", imported, re.MULTILINE)


@pytest.mark.slow
def test_bad_input_exits_2_with_one_line_and_leaves_nothing(tmp_path):
    output = run("wauc", "init", tmp_path / "study", "--set", "sweep.trails=3", status=2)
    assert output == "error: params.yaml: sweep.trails: unknown key. Did you mean 'trials'?\n"
    assert not (tmp_path / "study").exists()


def test_a_bad_file_leaves_no_study(tmp_path):
    path = write_csv(tmp_path / "a.csv", claims())
    assert "Did you mean 'fraud'" in call("compare", path, "--label", "frod", "--out", tmp_path / "study", status=2)
    assert not (tmp_path / "study").exists()


def test_on_windows_a_study_or_a_cluster_asks_for_wsl(tmp_path, monkeypatch):
    path = write_csv(tmp_path / "a.csv", claims())
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    for command in (["compare", path, "--label", "fraud"], ["init", "study"]):
        assert f"`wauc {command[0]}` needs WSL" in call(*command, cwd=tmp_path, status=2)
    on_cluster = call("predict", "model", ".", "--out", "b.csv", "--address", "127.0.0.1:1", cwd=tmp_path, status=2)
    assert "`wauc predict --address` needs WSL" in on_cluster
    assert list(tmp_path.iterdir()) == [path]
    assert "--score" in call("evaluate", "--help")
