"""Writes .wauc/, through which dvc.yaml depends on things that it cannot name.

dvc.yaml can loop over names, but cannot look up a dataset's path or find an installed package. So each
stage depends on a file with just its own settings, and on links to its files and code.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from wauc.common.files import digest, replacing_folder, write_atomically
from wauc.common.sources import LIBRARY, python_files
from wauc.data.costs import amount_columns, is_file
from wauc.models.backbones import BACKBONE_FILES

from ..common.sources import PIPELINES
from ..config.study import Study
from ..data.stage import find_source
from ..records.rerun import watched_folder
from ..records.store import FileStore
from ..tracking.connection import tracking_uri

# These change where and how fast trials run, never their results.
_PLACEMENT = {"stack", "cpus_per_trial", "gpus_per_trial", "cpus", "gpus", "address", "autoscale", "checkpoint_seconds"}
_STAND_IN = "Links lead here when there is no file to watch.\n"


def write_inputs(study: Study) -> None:
    hidden, params = study.folder / ".wauc", study.params
    FileStore(study.storage).identity()
    FileStore(str(watched_folder(study))).identity()
    write_atomically(hidden / "nothing", _STAND_IN)
    with replacing_folder(hidden / "inputs") as inputs:
        for name, settings in study.datasets.items():
            source = find_source(study, name)
            own = settings.model_dump(exclude={"train", "path"}) | {"amounts": amount_columns(params.study.costs)}
            own |= {"folds": params.study.folds} if settings.takes_folds else {}
            write_atomically(inputs / "datasets" / f"{name}.json", json.dumps(own))
            _link(study, hidden / "sources" / name, source or hidden / "nothing")
        swept = {
            "study": params.study.model_dump(exclude={"name", "analyses"}),
            "sweep": params.sweep.model_dump(exclude=_PLACEMENT),
            "train": [params.train, *(settings.train for settings in study.datasets.values())],
            "recipes": {name: recipe.model_dump() for name, recipe in params.recipes.items()},
        }
        # Digests, as a URI may hold a password.
        write_atomically(inputs / "sweep" / "settings", digest(swept))
        write_atomically(inputs / "report.json", json.dumps(digest(params.study.name, tracking_uri(study))))
        for index, file in enumerate(_sweep_files(study)):
            _link(study, inputs / "sweep" / f"{index}-{file.name}", file)
    _link(study, hidden / "library", LIBRARY)
    _link(study, hidden / "pipelines", PIPELINES)
    _link(study, hidden / "records", watched_folder(study))


def stand_in_for_database(study: Study) -> None:
    """DVC expects mlflow.db after a report, even in an experiment's copy or when the runs go to a server."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(study.folder / "mlflow.db")) as database:
        if not (study.folder / "mlflow.db").stat().st_size:
            database.execute("PRAGMA user_version = 0")


def _sweep_files(study: Study) -> list[Path]:
    files = [path for path in map(study.locate, study.params.study.costs) if is_file(path)]
    for candidate in (candidate for name in study.datasets for candidate in study.candidates(name)):
        files += [file for source in candidate.user_sources() for file in python_files(source)]
        files += [candidate.backbone / name for name in BACKBONE_FILES] if candidate.backbone else []
    return list(dict.fromkeys(files))


def _link(study: Study, link: Path, target: Path) -> None:
    """Relative within the study, so that it can be moved."""
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.is_dir() and not link.is_symlink():
        # Some ways of copying a study turn its links into folders.
        shutil.rmtree(link)
    link.unlink(missing_ok=True)
    target = Path(os.path.abspath(target))
    link.symlink_to(os.path.relpath(target, link.parent) if target.is_relative_to(study.folder) else target)
