"""Writes .inputs/, through which dvc.yaml depends on things that it cannot name.

dvc.yaml can loop over names, but cannot look up a dataset's path or follow a method's imports. So each stage depends
on a digest of just its own settings and code, and on links to the user's files. Git keeps the links.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from wauc.capacity import Capacity
from wauc.common.files import digest, digest_files, replacing_folder, write_atomically
from wauc.common.messages import StageError
from wauc.common.sources import LIBRARY, is_installed
from wauc.data.costs import amount_columns
from wauc.data.dataset import Dataset
from wauc.models.backbones import backbone_digest, is_downloaded
from wauc.settings.datasets import Table

from ..common.sources import PIPELINES
from ..config.scaffold import ignore_storage
from ..config.study import Study
from ..data.stage import find_source, source_digest
from ..records.rerun import accept_request
from ..records.store import FileStore

# These change where and how fast trials run, never their results.
_PLACEMENT = {"stack", "cpus_per_trial", "gpus_per_trial", "cpus", "gpus", "address", "autoscale", "checkpoint_seconds"}
_NOTE = "`wauc check` links the study's files here, so that DVC sees them change. Commit the links.\n"


def write_inputs(study: Study) -> None:
    params = study.params
    FileStore(study.storage).identity()
    write_links(study)
    with replacing_folder(study.inputs / "digests") as folder:
        for name in study.datasets:
            content = source_digest(find_source(study, name)), _contents(study.test_files(name))
            code = _code(LIBRARY / "data", PIPELINES / "data")
            write_atomically(folder / "datasets" / name, digest(dataset_settings(study, name), content, code))
        code = _code(LIBRARY, PIPELINES / "records", PIPELINES / "sweep")
        write_atomically(folder / "sweep", digest(sweep_settings(study), _contents(study.sweep_files()), code))
        tracking = params.tracking.model_dump(), os.environ.get("MLFLOW_TRACKING_URI")
        write_atomically(
            folder / "report", digest(params.study.name, params.study.capacity, tracking, _code(LIBRARY, PIPELINES))
        )


def write_links(study: Study, with_files: bool = True) -> None:
    """Without files, a new study gets stand-ins for its first commit."""
    ignore_storage(study)
    if not (study.inputs / "rerun").exists():
        accept_request(study)
    sources = {name: find_source(study, name) if with_files else None for name in study.datasets}
    files = [it for it in (study.sweep_files() if with_files else ()) if not is_installed(it) and not is_downloaded(it)]
    files += [file for name in study.datasets if with_files for file in study.test_files(name)]
    with replacing_folder(study.inputs / "files") as folder:
        (folder / "README").write_text(_NOTE)
        for index, file in enumerate(files):
            link(study, folder / f"{index}-{file.name}", file)
    with replacing_folder(study.inputs / "sources") as folder:
        for name, source in sources.items():
            link(study, folder / name, source or study.inputs / "files" / "README")


def dataset_settings(study: Study, name: str) -> str:
    settings, section = study.datasets[name], study.params.study
    own = settings.model_dump(exclude={"train", "path", "test"}) | {"amounts": amount_columns(section.costs)}
    own["queues"] = (capacity := Capacity.parse(section.capacity)) and capacity.per
    own["weights"] = (backbone := study.backbone(name)) and backbone_digest(backbone)
    return json.dumps(own | ({"folds": section.folds} if settings.takes_folds else {}))


def sweep_settings(study: Study) -> dict[str, Any]:
    params = study.params
    return {
        "study": params.study.model_dump(exclude={"name", "analyses", "capacity"}),
        "sweep": params.sweep.model_dump(exclude=_PLACEMENT),
        "train": [params.train, *(settings.train for settings in study.datasets.values())],
        "recipes": {name: recipe.model_dump() for name, recipe in params.recipes.items()},
    }


def link(study: Study, path: Path, target: Path) -> None:
    """Relative within the study, so that a clone has the same link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        # Some ways of copying a study turn its links into folders.
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    target = Path(os.path.abspath(target))
    if not target.is_relative_to(study.folder) and target.is_relative_to(study.home):
        # An experiment's copy lacks untracked files, so it borrows the real ones.
        borrowed, target = target, study.folder / target.relative_to(study.home)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(borrowed)
    path.symlink_to(os.path.relpath(target, path.parent) if target.is_relative_to(study.folder) else target)


def check_prepared(study: Study) -> None:
    """DVC takes a file that was edited just as `prepare` ended for the one that was read."""
    for name, settings in study.datasets.items():
        read = Dataset.open(study.prepared(name)).source_digest
        path = study.locate(settings.path) if isinstance(settings, Table) else None
        if read and source_digest(path) not in ("", read):
            # `check` then runs again, and its new digest reruns `prepare`.
            shutil.rmtree(study.inputs / "digests", ignore_errors=True)
            raise StageError(f"{path} has changed since it was prepared. Run `dvc repro`")


def _contents(files: list[Path]) -> list[str]:
    return [digest_files([file]) for file in files]


def _code(*folders: Path) -> list[str]:
    return [digest_files(it for it in folder.rglob("*") if it.suffix in (".py", ".html")) for folder in folders]
