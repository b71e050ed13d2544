"""Writes .inputs/, through which dvc.yaml depends on things that it cannot name.

dvc.yaml can loop over names, but cannot look up a dataset's path or follow a method's imports. So each stage depends
on a digest of just its own settings and code, and on links to the user's files. Git keeps the links.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from wauc.common.credentials import redact
from wauc.common.files import digest, digest_files, replacing_folder, write_atomically
from wauc.common.messages import StageError
from wauc.common.sources import LIBRARY, is_installed
from wauc.data.dataset import Dataset
from wauc.decisions.capacity import parse_limits
from wauc.decisions.costs import amount_columns
from wauc.models.backbones import backbone_digest, is_downloaded
from wauc.settings.datasets import TableSettings

from ..common.sources import PIPELINES
from ..data.stage import find_source, source_digest
from ..records.rerun import accept_request
from ..records.store import FileStore
from ..study.champions import NONE
from ..study.scaffold import ignore_storage
from ..study.study import Study

# These change where and how fast trials run, never their results.
_PLACEMENT = {"stack", "cpus_per_trial", "gpus_per_trial", "cpus", "gpus", "address", "autoscale", "checkpoint_seconds"}
_NOTE = "`wauc check` links the study's files here, so that DVC sees them change. Commit the links.\n"


def write_inputs(study: Study) -> None:
    params = study.params
    FileStore(study.storage).identity()
    write_links(study)
    # Preparing reaches far: it reads costs, runs backbones and scores a champion, perhaps on a cluster.
    all_code = _code(LIBRARY, PIPELINES)
    with replacing_folder(study.inputs / "digests") as folder:
        for name in study.datasets:
            content = source_digest(find_source(study, name)), _contents(_other_files(study, name))
            write_atomically(folder / "datasets" / name, digest(dataset_settings(study, name), content, all_code))
        code = _code(LIBRARY, PIPELINES / "records", PIPELINES / "sweep", PIPELINES / "cluster")
        write_atomically(folder / "sweep", digest(sweep_settings(study), _contents(study.sweep_files()), code))
        tracking = params.tracking.model_dump(), redact(os.environ.get("MLFLOW_TRACKING_URI", ""))
        write_atomically(folder / "report", digest(report_settings(study), tracking, all_code))


def write_links(study: Study, with_files: bool = True) -> None:
    """Without files, a new study gets stand-ins for its first commit."""
    ignore_storage(study)
    if not (study.inputs / "rerun").exists():
        accept_request(study)
    sources = {name: find_source(study, name) if with_files else None for name in study.datasets}
    files = [it for it in (study.sweep_files() if with_files else ()) if not is_installed(it) and not is_downloaded(it)]
    files += [
        file for name in study.datasets if with_files for file in (*study.test_files(name), *study.champion_files(name))
    ]
    for name, table in sources.items():
        if table and (images := study.listed_images(name)):
            # DVC follows a link to a folder only if that is a dependency of its own.
            common = Path(os.path.commonpath([os.path.abspath(image.parent) for image in images]))
            files += images if study.folder.is_relative_to(common) else [table]
            sources[name] = table if study.folder.is_relative_to(common) else common
    with replacing_folder(study.inputs / "files") as folder:
        (folder / "README").write_text(_NOTE)
        for index, file in enumerate(files):
            _link(study, folder / f"{index}-{file.name}", file)
    with replacing_folder(study.inputs / "sources") as folder:
        for name, source in sources.items():
            _link(study, folder / name, source or study.inputs / "files" / "README")


def dataset_settings(study: Study, name: str) -> str:
    settings, section = study.datasets[name], study.params.study
    tables, queues = study.cost_tables(), [limit.per for limit in parse_limits(section.capacity) if limit.per]
    own = settings.model_dump(exclude={"train", "path", "test", "champion"})
    own |= {"cost_columns": amount_columns(section.costs, None, tables), "queues": ", ".join(queues) or None}
    own |= {"has_table": True} if tables else {}
    own["weights"] = (backbone := study.backbone(name)) and backbone_digest(backbone)
    if champion := _champion_settings(study, name):
        own["champion"] = champion
    if section.sample and isinstance(settings, TableSettings):
        own["sample_cells"] = section.sample_cells
    return json.dumps(own | ({"folds": section.folds} if settings.takes_folds else {}))


def sweep_settings(study: Study) -> dict[str, Any]:
    params = study.params
    return {
        "study": params.study.model_dump(exclude={"name", "analyses", "capacity", "live"}),
        "sweep": params.sweep.model_dump(exclude=_PLACEMENT),
        "train": [params.train, *(settings.train for settings in study.datasets.values())],
        "recipes": {name: recipe.model_dump(exclude={"label", "group"}) for name, recipe in params.recipes.items()},
    }


def report_settings(study: Study) -> list[Any]:
    """What changes the report and the model, though it may change no trial."""
    section, reasons = study.params.study, [getattr(settings, "reasons", None) for settings in study.datasets.values()]
    champions = filter(None, (_champion_settings(study, name) for name in study.datasets))
    headings = {name: (recipe.label, recipe.group) for name, recipe in study.params.recipes.items()}
    shown = [study.params.report.metrics, headings, section.analyses]
    return [section.name, section.capacity, section.live, *shown, reasons, *champions]


def _champion_settings(study: Study, name: str) -> list[Any]:
    """Where a champion from MLflow is looked up, and not what is there: moving an alias must rerun nothing."""
    named, registered = study.named_champion(name), list(study.registered_names(name).values())
    if not (study.champion_address(name) or (registered and named in (None, NONE))):
        return []
    uri = study.params.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI", "")
    return [named, registered, digest(redact(uri))]


def _link(study: Study, path: Path, target: Path) -> None:
    """Relative within the study's project, so that a clone has the same link."""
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
    path.symlink_to(os.path.relpath(target, path.parent) if target.is_relative_to(study.project) else target)


def check_prepared(study: Study) -> None:
    """DVC takes a file that was edited just as `prepare` ended for the one that was read."""
    for name, settings in study.datasets.items():
        read = Dataset.open(study.prepared(name)).source_digest
        path = study.locate(settings.path) if isinstance(settings, TableSettings) else None
        if read and source_digest(path) not in ("", read):
            # `check` then runs again, and its new digest reruns `prepare`.
            shutil.rmtree(study.inputs / "digests", ignore_errors=True)
            raise StageError(f"{path} has changed since it was prepared. Run `dvc repro`")


def _other_files(study: Study, name: str) -> list[Path]:
    return [*study.test_files(name), *study.listed_images(name), *study.champion_files(name)]


def _contents(files: list[Path]) -> list[str]:
    return [digest_files([file]) for file in files]


def _code(*folders: Path) -> list[str]:
    return [digest_files(it for it in folder.rglob("*") if it.suffix in (".py", ".html")) for folder in folders]
