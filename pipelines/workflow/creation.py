"""New studies: from a preset, or in one shot from a user's file."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow

from wauc.common.files import is_file
from wauc.common.memory import release_memory
from wauc.common.messages import StageError, say
from wauc.data.costs import study_costs
from wauc.data.dataset import Dataset
from wauc.data.images.files import image_files
from wauc.data.images.lists import find_image_column
from wauc.data.table.reader import read_batches
from wauc.decisions.capacity import limits_text
from wauc.errors import InputError
from wauc.prepare.intake import default_folds
from wauc.settings.datasets import Dialect, TableSettings
from wauc.settings.own_data import for_many_classes, own_data_changes
from wauc.settings.presets import params_text, parse_yaml

from ..common.interrupts import stop_on_signals
from ..data.stage import describe
from ..study.champions import NONE, is_address
from ..study.credentials import refuse_credentials
from ..study.migration import require_upgraded
from ..study.outputs import check_outputs
from ..study.project import project_for
from ..study.scaffold import check_vacant, create_study
from ..study.study import Study
from .checks import check_classes, check_study, try_own_methods
from .dvc_inputs import write_inputs
from .links import write_links
from .preparing import prepare
from .resuming import resume
from .upstream import join_upstream


def new_study(folder: Path, preset: str, changes: dict[str, Any], with_files: bool) -> Study:
    """Nothing is written unless the settings are good, and with files, the data too."""
    text = params_text(preset, changes)
    study = Study.from_settings(folder, parse_yaml(text))
    refuse_credentials(study.params)
    check_vacant(folder, study.datasets)
    check_outputs(study)
    check_study(study, with_files)
    if with_files:
        try_own_methods(study)
    with tempfile.TemporaryDirectory() as scratch:
        # The data is prepared aside, so that a bad file is refused with no half-made study left behind.
        aside = replace(study, aside=Path(scratch))
        prepared = {name: prepare(aside, name) for name in study.datasets if with_files}
        if any(data.classes > 2 for data in prepared.values()):
            text = params_text(preset, for_many_classes(changes))
            study = Study.from_settings(folder, parse_yaml(text))
        for name, data in prepared.items():
            study_costs(study.params.study, data, study.locate)
            check_classes(study, name, data)
        create_study(folder, text, partial(write_links, study, with_files))
        join_upstream(study)
        if study.project != study.folder:
            say(f"The study is part of the DVC project in {study.project}, and uses its cache and remotes.")
        for name, data in prepared.items():
            study.prepared(name).parent.mkdir(exist_ok=True)
            shutil.move(data.folder, study.prepared(name))
    return study


def compare_file(path: Path, folder: Path, options: dict[str, Any], assigned: dict[str, Any], in_process: bool) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    preset = "own-images" if path.is_dir() and image_files(path) else "own-data"
    if preset == "own-images":
        # The folders are the labels, so --label can only mean the positive one.
        label = options.pop("label", None)
        if label and (path / label).is_dir():
            options["positive"] = options["positive"] or [label]
    elif options["label"] is None:
        raise InputError("name the column to predict, with --label")
    else:
        options["image"] = options["image"] or _image_column(path, options)
        preset = "own-images" if options["image"] else preset
    options["capacity"] = limits_text(options["capacity"]) or None
    options["test"] = options["test"] and _from_study(options["test"], folder)
    if options["champion"] == NONE:
        # Images have no key for a champion, and this one serves every kind of data.
        options["champion"], assigned = None, {"tracking.champion": NONE} | assigned
    elif options["champion"] and not is_address(options["champion"]):
        options["champion"] = _from_study(Path(options["champion"]), folder)
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", path.resolve().name.split(".")[0]).strip("-_")[:60] or "data"
    changes = own_data_changes(name, _from_study(path, folder), options, assigned)
    if isinstance(specs := changes.get("study.costs"), list):
        changes["study.costs"] = [_from_study(Path(it), folder) if is_file(Path(str(it))) else it for it in specs]
    is_done = False
    require_upgraded(folder)
    table = Study.from_settings(folder, parse_yaml(params_text(preset, changes))).datasets.get(name)
    # The default depends on the size of the file, and a study keeps its folds when that grows.
    any_folds = "study.folds" not in changes
    if isinstance(table, TableSettings) and any_folds:
        changes = {"study.folds": default_folds(path, table)} | changes
    if not resume(folder, preset, changes, any_folds):
        new_study(folder, preset, changes, with_files=True)
        pyarrow.default_memory_pool().release_unused()
        release_memory()
        is_done = _run_new(Study.open(folder), in_process)
    environment = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])}
    environment["WAUC_IN_PROCESS"] = str(int(in_process))
    if (
        not is_done
        and subprocess.run(
            [sys.executable, "-P", "-m", "dvc", "repro"], cwd=folder, env=environment, check=False
        ).returncode
    ):
        raise StageError(f"the study did not finish. Run `dvc repro` in {folder} to go on")
    say(f"To score new rows: wauc predict {folder} FILE --out FILE")


def _image_column(path: Path, options: dict[str, Any]) -> str | None:
    given = {name: options[name] for name in Dialect.model_fields if options[name] is not None}
    try:
        sheet = next(read_batches(path, Dialect.parse(given), [options["label"]]))
    except InputError:
        # Reading it as a table says what is wrong.
        return None
    return find_image_column(sheet, [options["label"], options["group"], *(options["drop"] or [])])


def _run_new(study: Study, in_process: bool) -> bool:
    """The stages, in this process, as each would otherwise import torch anew. False if some are left for DVC.

    Each is committed as it ends, so DVC knows what `dvc repro` would have.
    """
    from dvc.repo import Repo

    from . import running

    stop_on_signals()
    with chdir(study.folder), Repo(str(study.project)) as repo:
        write_inputs(study)
        for name in study.datasets:
            describe(name, Dataset.open(study.prepared(name)))
        repo.commit("check", force=True)
        repo.commit("prepare", force=True)
        running.sweep(study, in_process, time.time())
        repo.commit("sweep", force=True)
        running.report(study)
        repo.commit("report", force=True)
    return not study.params.study.analyses


def _from_study(path: Path, folder: Path) -> str:
    """Relative within the study's project, so that a clone has the same path."""
    absolute = path.resolve()
    return (
        os.path.relpath(absolute, folder.resolve()) if absolute.is_relative_to(project_for(folder)) else str(absolute)
    )
