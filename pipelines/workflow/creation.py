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

from wauc.common.messages import StageError, say
from wauc.data.costs import is_file, study_costs
from wauc.data.dataset import Dataset
from wauc.data.folds import default_folds
from wauc.data.images import image_files
from wauc.data.table.reader import read_table
from wauc.errors import InputError
from wauc.settings.datasets import Table
from wauc.settings.own_data import own_data_changes
from wauc.settings.presets import params_text, parse_yaml

from ..common.interrupts import stop_on_signals
from ..config.scaffold import check_vacant, create_study
from ..config.study import Study
from ..data.stage import describe, prepare
from .checks import check_study
from .dvc_inputs import write_inputs, write_links


def new_study(folder: Path, preset: str, changes: dict[str, Any], with_files: bool) -> None:
    """Nothing is written unless the settings are good, and with files, the data too."""
    text = params_text(preset, changes)
    study = Study.from_settings(folder, parse_yaml(text))
    check_vacant(folder, study.datasets)
    check_study(study, with_files)
    with tempfile.TemporaryDirectory() as scratch:
        # The data is prepared aside, so that a bad file is refused with no half-made study left behind.
        aside = replace(study, folder=Path(scratch), home=study.folder)
        prepared = {name: prepare(aside, name) for name in study.datasets if with_files}
        for data in prepared.values():
            study_costs(study.params.study, data, study.locate)
        create_study(folder, text, partial(write_links, study, with_files))
        for name, data in prepared.items():
            study.prepared(name).parent.mkdir(exist_ok=True)
            shutil.move(data.folder, study.prepared(name))


def compare_file(
    path: Path,
    folder: Path,
    dataset: dict[str, Any],
    options: dict[str, Any],
    assigned: dict[str, Any],
    in_process: bool,
) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    preset = "own-images" if path.is_dir() and image_files(path) else "own-data"
    if preset == "own-images":
        # The folders are the labels, so --label can only mean the positive one.
        label = dataset.pop("label", None)
        if label and (path / label).is_dir():
            dataset["positive"] = dataset["positive"] or [label]
    elif dataset["label"] is None:
        raise InputError("name the column to predict, with --label")
    if dataset.get("test"):
        dataset["test"] = _from_study(dataset["test"], folder)
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", path.resolve().name.split(".")[0]).strip("-_")[:60] or "data"
    changes = own_data_changes(name, {"path": _from_study(path, folder)} | dataset, options, assigned)
    if isinstance(specs := changes.get("study.costs"), list):
        changes["study.costs"] = [_from_study(Path(it), folder) if is_file(Path(str(it))) else it for it in specs]
    is_done = False
    # The same command again resumes its study, and wauc 0.1 gave tables the settings of `own-images` too.
    if not _has_settings(folder, "own-images", changes):
        table = Study.from_settings(folder, parse_yaml(params_text(preset, changes))).datasets.get(name)
        if isinstance(table, Table) and "study.folds" not in changes:
            changes = {"study.folds": default_folds(len(read_table(path, table, [table.label, *table.drop])))} | changes
        if not _has_settings(folder, preset, changes):
            new_study(folder, preset, changes, with_files=True)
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


def _run_new(study: Study, in_process: bool) -> bool:
    """The stages, in this process, as each would otherwise import torch anew. False if some are left for DVC.

    Each is committed as it ends, so DVC knows what `dvc repro` would have.
    """
    from dvc.repo import Repo

    from . import running

    stop_on_signals()
    with chdir(study.folder), Repo(str(study.folder)) as repo:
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


def _has_settings(folder: Path, preset: str, changes: dict[str, Any]) -> bool:
    """The first line is a comment."""
    path = folder / "params.yaml"
    return path.is_file() and path.read_text().splitlines()[1:] == params_text(preset, changes).splitlines()[1:]


def _from_study(path: Path, folder: Path) -> str:
    absolute, study = path.resolve(), folder.resolve()
    return str(absolute.relative_to(study) if absolute.is_relative_to(study) else absolute)
