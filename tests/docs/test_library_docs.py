import doctest
import importlib
import re
from pathlib import Path

import pytest

from pages import examples
from wauc.methods import METHOD_NAMES, get_method

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
def test_every_example_runs_and_learns():
    set_up, *uses = examples("docs/library.md", "python")
    names = {}
    exec(set_up, names)
    assert len(uses) >= 4
    for example in uses:
        exec(example, names)
        assert names.pop("metrics").auc > 0.9, example


@pytest.mark.parametrize(
    "module",
    ["estimator", "losses", "space", "methods", "methods.base", "methods.loss", "models.resnet", "online.learners"],
)
def test_the_examples_in_docstrings_run(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"wauc.{module}"))
    assert attempted > 0
    assert failed == 0


def test_the_public_names_are_those_exported():
    rows = re.findall(r"^\| `(wauc(?:\.\w+)?)` \| (.*?) \|", (DOCS / "library.md").read_text(), re.MULTILINE)
    assert rows
    for module, names in rows:
        assert set(re.findall(r"\w+", names)) == set(importlib.import_module(module).__all__)


def test_the_methods_table_has_every_method_and_setting():
    rows = [line for line in (DOCS / "methods.md").read_text().splitlines() if line.startswith("| `")]
    for name in METHOD_NAMES:
        row = next(row for row in rows if row.startswith(f"| `{name}` |"))
        assert all(f"`{setting}`" in row for setting in get_method(name).space), name
