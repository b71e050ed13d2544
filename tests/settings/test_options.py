"""The command, `wauc.compare` and params.yaml take the same options, each declared once on its field."""

import inspect
import re
import sys

import pytest
import typer

import wauc
from studies import call, run
from wauc.settings.compare_options import compare_options
from wauc_pipelines.cli import predict
from wauc_pipelines.workflow import creation

# Users' scripts have these. Each is given with a value as the command spells it, and the change that it makes.
OF_THE_DATASET = {
    "--label y": {"label": "y"},
    "--positive a --positive b": {"positive": ["a", "b"]},
    "--drop a": {"drop": ["a"]},
    "--keep a": {"keep": ["a"]},
    "--category a": {"categories": ["a"]},
    "--id a": {"id": "a"},
    "--group a": {"group": "a"},
    "--time a": {"time": "a"},
    "--weight a": {"weight": "a"},
    "--true-share 2%": {"true_share": "2%"},
    "--baseline a": {"baselines": ["a"]},
    "--test test.csv": {"test": "../test.csv"},
    "--cut 2024": {"cuts": ["2024"]},
    "--text a": {"text": ["a"]},
    "--image a": {"image": "a"},
    "--backbone a": {"backbone": "a"},
    "--entity a": {"entity": ["a"]},
    "--label-delay 7d": {"label_delay": "7d"},
    "--as-of 2024": {"as_of": "2024"},
    "--window 7d": {"windows": ["7d"]},
    "--amount a": {"amounts": ["a"]},
    "--rows-are payments": {"rows_are": "payments"},
    "--monotone a=-": {"monotone": ["a=-"]},
    "--segment a": {"segments": ["a"]},
    "--protect a": {"protected": ["a"]},
    "--reason a=b": {"reasons": ["a=b"]},
    "--champion models:/a/1": {"champion": "models:/a/1"},
    "--missing -1": {"missing": ["-1"]},
    "--encoding cp1252": {"encoding": "cp1252"},
    "--decimal ,": {"decimal": ","},
    "--day-first": {"day_first": True},
    "--month-first": {"day_first": False},
    "--sheet a": {"sheet": "a"},
}
OF_THE_STUDY = {
    "--methods ce,gbdt": {"study.methods": ["ce", "gbdt"]},
    "--costs 0.6 --costs 0.7": {"study.costs": ["0.6", "0.7"]},
    "--capacity review=5% --capacity decline=1%": {"study.capacity": "review=5%, decline=1%"},
    "--live": {"study.live": True},
    "--seeds 2": {"study.seeds": 2},
    "--folds 2": {"study.folds": 2},
    "--no-refit": {"study.refit": False},
    "--no-sample": {"study.sample": False},
    "--ensemble-size 2": {"study.ensemble_size": 2},
    "--select-by pauc --max-fpr 0.1": {"study.select_by": "pauc", "study.max_fpr": 0.1},
    "--metrics pauc,mine:lift": {"report.metrics": ["pauc", "mine:lift"]},
    "--trials 2": {"sweep.trials": 2},
    "--no-race": {"sweep.race": False},
    "--time-budget 1.5": {"sweep.time_budget": 1.5, "sweep.trials": 100},
    "--epochs 2": {"train.epochs": 2},
}


class Stopped(Exception):
    """Ends the command once it has turned its options into changes."""


@pytest.fixture
def changes_for(tmp_path, monkeypatch):
    """A function that gives the changes to the preset which `wauc compare rows.csv --label y OPTIONS` makes."""

    def stop(preset, changes):
        raise Stopped(changes)

    def changes_for(options):
        with pytest.raises(Stopped) as stopped:
            call("compare", "rows.csv", "--out", "study", "--label", "y", *options.split(), cwd=tmp_path)
        return stopped.value.args[0]

    (tmp_path / "rows.csv").write_text("a,y\n1,0\n2,1\n")
    (tmp_path / ".dvc").mkdir()
    monkeypatch.setattr(creation, "params_text", stop)
    return changes_for


@pytest.mark.parametrize("options", [*OF_THE_DATASET, *OF_THE_STUDY])
def test_an_option_sets_its_key_and_leaves_the_others_to_the_preset(changes_for, options):
    dataset = {"path": "../rows.csv", "label": "y"} | OF_THE_DATASET.get(options, {})
    always = {"study.name": "rows", "study.datasets": ["rows"], "datasets": {"rows": dataset}}
    assert changes_for(options) == always | OF_THE_STUDY.get(options, {})


def test_the_function_shows_and_documents_every_option_with_its_type():
    parameters = inspect.signature(wauc.compare).parameters
    assert parameters.keys() == {*compare_options(), "frame", "set", "name"}
    assert {parameters[name].default for name in compare_options()} == {None}
    assert parameters["trials"].annotation == int | None
    assert parameters["trials"].kind == inspect.Parameter.KEYWORD_ONLY

    arguments = re.search(r"Args:\n(.*?)\n\nReturns:", inspect.getdoc(wauc.compare), re.DOTALL)[1]
    assert re.findall(r"^    (\S+): \S", arguments, re.MULTILINE) == list(parameters)


def test_the_function_refuses_an_unknown_keyword_as_any_function_does():
    with pytest.raises(TypeError, match="unexpected keyword argument 'trails'"):
        wauc.compare("rows.csv", "y", trails=3)


def test_the_help_has_the_common_few_first_and_every_option_under_a_heading():
    _, *sections = re.split(r"^\S.*:\n", call("compare", "--help"), flags=re.MULTILINE)
    _arguments, common, *others = (re.findall(r"^  --([\w-]+)", section, re.MULTILINE) for section in sections)
    assert common == ["out", "label", "positive", "drop", "time", "methods", "costs", "capacity"]
    assert all(0 < len(section) <= 10 for section in others)
    listed = [flag.replace("-", "_") for section in (common, *others) for flag in section]
    assert sorted(listed) == sorted([*compare_options(), "out", "set", "in_process", "help"])


@pytest.mark.slow
def test_the_help_of_compare_imports_no_library_of_tables_or_training():
    imported = run(sys.executable, "-X", "importtime", "-m", "wauc_pipelines", "compare", "--help")
    assert "--label" in imported
    assert not re.search(r"\| +(torch|pandas|pyarrow|sklearn|ray|mlflow|dvc)$", imported, re.MULTILINE)


def test_the_model_takes_the_options_of_the_predict_command():
    from wauc.deploy.model import Model

    options = typer.main.get_command(predict.app).commands["predict"].params
    of_the_command = {option.opts[0].removeprefix("--").replace("-", "_") for option in options}
    about_files = {"folder", "file", "out", "dataset", "address", "sheet", "encoding", "decimal", "day_first"}
    assert of_the_command - about_files == inspect.signature(Model.predict).parameters.keys() - {"self", "rows"}
