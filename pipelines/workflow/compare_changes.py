"""Turns the options of `wauc compare` into a preset, and the changes that make it a study of the user's file."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from wauc.common.files import is_file
from wauc.data.images.files import image_files
from wauc.data.images.lists import find_image_column
from wauc.data.table.reader import read_batches
from wauc.decisions.capacity import limits_text
from wauc.errors import InputError
from wauc.settings.datasets import Dialect
from wauc.settings.own_data import IMAGES_PRESET, TABLE_PRESET, own_data_changes

from ..study.champions import NONE, is_address
from ..study.project import project_for

# A dataset's name may have 80 characters.
_LONGEST_NAME = 60


class ChangedPreset(NamedTuple):
    """A preset, its changes by dotted key, and the name that they give the user's dataset."""

    preset: str
    changes: dict[str, Any]
    dataset: str


def changed_preset(path: Path, folder: Path, options: dict[str, Any], assigned: dict[str, Any]) -> ChangedPreset:
    """The settings of a study in `folder` of the data at `path`. `assigned` has the keys of `--set`."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    options = dict(options)
    if path.is_dir() and image_files(path):
        preset = IMAGES_PRESET
        # The folders are the labels, so --label can only mean the positive one.
        label = options.pop("label")
        if label and (path / label).is_dir() and not options["positive"]:
            options["positive"] = [label]
    elif options["label"] is None:
        raise InputError("name the column to predict, with --label")
    else:
        options["image"] = options["image"] or _image_column(path, options)
        preset = IMAGES_PRESET if options["image"] else TABLE_PRESET

    options["capacity"] = limits_text(options["capacity"]) or None
    if options["test"]:
        options["test"] = _path_from_study(options["test"], folder)
    if options["champion"] == NONE:
        # Images have no key for a champion, and `tracking.champion` serves every kind of data.
        options["champion"] = None
        assigned = {"tracking.champion": NONE} | assigned
    elif options["champion"] and not is_address(options["champion"]):
        options["champion"] = _path_from_study(Path(options["champion"]), folder)

    dataset = _dataset_name(path)
    changes = own_data_changes(dataset, _path_from_study(path, folder), options, assigned)
    specs = changes.get("study.costs")
    if isinstance(specs, list):
        changes["study.costs"] = [_costs_from_study(spec, folder) for spec in specs]
    return ChangedPreset(preset, changes, dataset)


def _dataset_name(path: Path) -> str:
    """The file's name without its endings, in the characters that a dataset's name may have."""
    stem, _, _ = path.resolve().name.partition(".")
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-_")
    return name[:_LONGEST_NAME] or "data"


def _image_column(path: Path, options: dict[str, Any]) -> str | None:
    """The column that has the paths of images, if the table has one."""
    dialect = {name: options[name] for name in Dialect.model_fields if options[name] is not None}
    try:
        first_rows = next(read_batches(path, Dialect.parse(dialect), [options["label"]]))
    except InputError:
        # Preparing the file as a table will say what is wrong.
        return None
    return find_image_column(first_rows, [options["label"], options["group"], *(options["drop"] or [])])


def _costs_from_study(spec: object, folder: Path) -> object:
    path = Path(str(spec))
    return _path_from_study(path, folder) if is_file(path) else spec


def _path_from_study(path: Path, folder: Path) -> str:
    """The path as the study's params.yaml has it: relative within the project, so that a clone has the same."""
    absolute = path.resolve()
    if absolute.is_relative_to(project_for(folder)):
        return os.path.relpath(absolute, folder.resolve())
    return str(absolute)
