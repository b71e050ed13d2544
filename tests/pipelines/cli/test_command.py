"""The command's start, and how it ends on bad input."""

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
