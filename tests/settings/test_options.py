"""The command, `wauc.compare` and params.yaml take the same options."""

import inspect

import pytest
import typer

import wauc
from wauc.options import TrainOptions
from wauc.settings.datasets import ImageList, TableSettings
from wauc.settings.own_data import OPTIONS, PLURALS
from wauc.settings.schema import StudySection, SweepSection
from wauc_pipelines.cli import own_data, predict


def flags(command):
    """Each option's default, by its flag as a keyword would spell it."""
    options = typer.main.get_command(predict.app if command == "predict" else own_data.app).commands[command].params
    return {own.opts[0].removeprefix("--").replace("-", "_"): own.default for own in options}


def test_the_command_and_the_function_take_every_option_and_leave_its_default_to_the_preset():
    command, function = flags("compare"), inspect.signature(wauc.compare).parameters
    assert command.keys() - {"path", "out", "in_process"} == {*OPTIONS, "set"}
    assert function.keys() - {"frame", "name"} == {*OPTIONS, "set"}
    assert {command[option] for option in OPTIONS} == {None}
    assert {own.default for name, own in function.items() if name in OPTIONS and name != "label"} == {None}


@pytest.mark.parametrize(("option", "section"), OPTIONS.items())
def test_every_option_is_a_key_of_params_yaml(option, section):
    keys = {
        "dataset": [*TableSettings.model_fields, *ImageList.model_fields],
        "study": StudySection.model_fields,
        "sweep": SweepSection.model_fields,
        "train": vars(TrainOptions()),
    }
    assert PLURALS.get(option, option) in keys[section]


def test_the_model_takes_the_options_of_the_predict_command():
    from wauc.deploy.model import Model

    about_files = {"folder", "file", "out", "dataset", "address", "sheet", "encoding", "decimal", "day_first"}
    assert flags("predict").keys() - about_files == inspect.signature(Model.predict).parameters.keys() - {
        "self",
        "rows",
    }
