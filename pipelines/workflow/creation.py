"""New studies: from a preset, or made and run in one go from a user's file."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow

from wauc.common.memory import release_memory
from wauc.common.messages import StageError, say
from wauc.data.costs import study_costs
from wauc.data.dataset import Dataset
from wauc.prepare.intake import default_folds
from wauc.settings.datasets import TableSettings
from wauc.settings.own_data import for_many_classes
from wauc.settings.presets import params_text, parse_yaml

from ..cluster.launcher import cluster_address, head_start
from ..common.interrupts import stop_on_signals
from ..data.stage import describe
from ..study.credentials import refuse_credentials
from ..study.migration import require_upgraded
from ..study.outputs import check_outputs
from ..study.scaffold import check_vacant, create_study
from ..study.study import Study
from .checks import check_classes, check_study, rehearse_user_methods
from .compare_changes import changed_preset
from .dvc_inputs import write_inputs
from .links import write_links
from .preparing import prepare
from .resuming import resume
from .upstream import join_upstream

# While a file of up to this size is prepared, Ray starts. For a larger one, that would save little of the time.
_SMALL_FILE_BYTES = 20_000_000


def new_study(folder: Path, preset: str, changes: dict[str, Any]) -> Study:
    """Makes a study of the changed preset, whose data need not be there yet. Bad settings write nothing."""
    return _create(_checked_study(folder, preset, changes, with_files=False), preset, changes, with_files=False)


def _checked_study(folder: Path, preset: str, changes: dict[str, Any], with_files: bool) -> Study:
    """The study that the changed preset would make. Bad settings, and a folder that is in use, are refused."""
    study = Study.from_settings(folder, parse_yaml(params_text(preset, changes)))
    refuse_credentials(study.params)
    check_vacant(folder, study.datasets)
    check_outputs(study)
    check_study(study, with_files)
    return study


def _create(study: Study, preset: str, changes: dict[str, Any], with_files: bool) -> Study:
    """Writes a checked study. With files, its data is prepared too, and nothing is written unless that is good."""
    folder = study.folder
    text = params_text(preset, changes)
    # The data is prepared aside, so that a bad file is refused with no half-made study left behind.
    with tempfile.TemporaryDirectory() as scratch:
        prepared = {}
        if with_files:
            rehearse_user_methods(study)
            aside = replace(study, aside=Path(scratch))
            prepared = {name: prepare(aside, name) for name in study.datasets}
        if any(data.classes > 2 for data in prepared.values()):
            text = params_text(preset, for_many_classes(changes))
            study = Study.from_settings(folder, parse_yaml(text))
        for name, data in prepared.items():
            # Refuses costs that do not suit the data.
            study_costs(study.params.study, data, study.locate)
            check_classes(study, name, data)

        create_study(folder, text, before_commit=partial(write_links, study, with_files))
        join_upstream(study)
        if study.project != study.folder:
            say(f"The study is part of the DVC project in {study.project}, and uses its cache and remotes.")
        for name, data in prepared.items():
            study.prepared(name).parent.mkdir(exist_ok=True)
            shutil.move(data.folder, study.prepared(name))
    return study


def compare_file(path: Path, folder: Path, options: dict[str, Any], assigned: dict[str, Any], in_process: bool) -> None:
    """`wauc compare`: makes a study of the data at `path` and runs it. The same command again resumes that study."""
    preset, changes, dataset = changed_preset(path, folder, options, assigned)
    require_upgraded(folder)
    settings = Study.from_settings(folder, parse_yaml(params_text(preset, changes))).datasets.get(dataset)
    # The default depends on the size of the file, and a study keeps its folds when the file grows.
    has_default_folds = "study.folds" not in changes
    if has_default_folds and isinstance(settings, TableSettings):
        changes = {"study.folds": default_folds(path, settings)} | changes

    if resume(folder, preset, changes, any_folds=has_default_folds):
        _run_dvc_repro(folder, in_process)
    else:
        study = _checked_study(folder, preset, changes, with_files=True)
        with nullcontext() if in_process else _ray_while_preparing(study, path):
            _create(study, preset, changes, with_files=True)
            pyarrow.default_memory_pool().release_unused()
            release_memory()
            study = Study.open(folder)
            _run_new_study(study, in_process)
        if study.params.study.analyses:
            _run_dvc_repro(folder, in_process)
    say(f"To score new rows: wauc predict {shlex.quote(str(folder))} FILE --out FILE")


def _ray_while_preparing(study: Study, path: Path) -> AbstractContextManager[None]:
    """A context that starts this machine's Ray at once, unless preparing the data may need the workers' memory."""
    settings = study.params.sweep
    if cluster_address(settings) or not path.is_file() or path.stat().st_size > _SMALL_FILE_BYTES:
        return nullcontext()
    # Even a race starts two folds of each method.
    return head_start(settings, first_jobs=2 * len(study.params.study.methods))


def _run_new_study(study: Study, in_process: bool) -> None:
    """Runs the stages up to the report in this process, as each would otherwise import its tools anew.

    Each stage is committed as it ends, so DVC knows all that it would after `dvc repro`.
    """
    from dvc.repo import Repo

    from . import reporting, running

    stop_on_signals()
    with chdir(study.folder), Repo(str(study.project)) as repo:
        write_inputs(study)
        for name in study.datasets:
            describe(name, Dataset.open(study.prepared(name)))
        repo.commit("check", force=True)
        repo.commit("prepare", force=True)
        running.sweep(study, in_process, time.time())
        repo.commit("sweep", force=True)
        reporting.report(study)
        repo.commit("report", force=True)


def _run_dvc_repro(folder: Path, in_process: bool) -> None:
    environment = os.environ | {
        # The stages must find this wauc, even if its environment is not active.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
        "WAUC_IN_PROCESS": "1" if in_process else "0",
    }
    finished = subprocess.run([sys.executable, "-P", "-m", "dvc", "repro"], cwd=folder, env=environment, check=False)
    if finished.returncode:
        raise StageError(f"the study did not finish. Run `dvc repro` in {folder} to go on")
