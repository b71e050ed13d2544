"""What a study writes, and the checks that none of it is the user's. DVC deletes a stage's outputs before it runs."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from wauc.common.files import all_files
from wauc.common.overlap import lies_within, require_apart
from wauc.errors import InputError
from wauc.settings.declarations import Trait
from wauc.settings.presets import parse_yaml
from wauc.settings.section import bad_setting

from ..common.written import WRITTEN, written_files
from .study import Study

TEMPLATES = Path(__file__).parent / "templates"
# If it were called dvc.yaml, DVC would take the template for a pipeline wherever wauc lies within a project.
STAGES = TEMPLATES / "stages.yaml"
PARTIAL_REPORT = "reports/partial"
# The file at the top of a store of trials that holds the store's id.
STORE_IDENTITY = "store.json"
# A glob for the file of a record, which is named by its trial's id.
_RECORD_FILE = "[0-9a-f]" * 20 + ".json"


def stage_names() -> set[str]:
    """The names of wauc's stages in dvc.yaml."""
    return set(_stages())


def declared_outputs(datasets: Iterable[str], analyses: Iterable[str]) -> list[str]:
    """The outs, metrics and plots of wauc's stages in dvc.yaml, as paths within the study."""
    loops = {"${study.datasets}": list(datasets), "${study.analyses}": list(analyses)}
    outputs: list[str] = []
    for stage in _stages().values():
        if "foreach" in stage:
            for item in loops[stage["foreach"]]:
                outputs += [path.replace("${item}", item) for path in _stage_outputs(stage["do"])]
        else:
            outputs += _stage_outputs(stage)
    return outputs


def require_vacant(path: Path, remedy: str) -> None:
    """Refuses a path that exists, if only as a broken link, or that has a file in place of one of its folders."""
    not_folders = [parent for parent in path.parents if not parent.is_dir()]
    for place in (path, *not_folders):
        if os.path.lexists(place):
            raise InputError(f"{place} exists, and the study would overwrite it. {remedy}")


def check_outputs(study: Study) -> None:
    """Refuses settings under which the study would write over an input, or over another file of the user's."""
    _check_inputs(study)
    _check_storage(study)
    for name in study.datasets:
        _check_prepared(study, name)
    for name in study.params.study.analyses:
        check_analysis(study, name)


def check_analysis(study: Study, name: str) -> None:
    """Refuses an analysis whose outputs hold a file of the user's. A study may gain an analysis at any time."""
    folder = study.folder / "analyses" / name
    if _is_earlier_analysis(folder):
        return
    written = {folder / path for path in written_files(folder)}
    of_this_analysis = set(declared_outputs([], [name])) - set(declared_outputs([], []))
    for output in sorted(of_this_analysis - _recorded_outputs(study)):
        path = study.folder / output
        files = all_files(path) if path.is_dir() else [path]
        for file in files:
            if file not in written:
                require_vacant(file, f"Move it, or do without the analysis {name}")


def require_outside_outputs(study: Study, key: str, path: Path) -> None:
    """Refuses a path, given under this key of params.yaml, that DVC would delete with an output."""
    for output in _study_outputs(study):
        if lies_within(path, output):
            raise bad_setting(key, f"{path} would be deleted with {output}, which the study replaces. Choose another")


@cache
def _stages() -> dict[str, Any]:
    return parse_yaml(STAGES.read_text(encoding="utf-8"))["stages"]


def _study_outputs(study: Study) -> list[Path]:
    return [study.folder / name for name in declared_outputs(study.datasets, study.params.study.analyses)]


def _stage_outputs(stage: dict[str, Any]) -> list[str]:
    paths = []
    for section in ("outs", "metrics", "plots"):
        for entry in stage.get(section, []):
            # An entry with options is a mapping, whose one key is the path.
            paths.append(entry if isinstance(entry, str) else next(iter(entry)))
    return paths


def _check_inputs(study: Study) -> None:
    """Refuses an input that DVC would delete with an output."""
    # Only some files of a model's folder are read, so the study may lie within that folder.
    for key, given in study.paths_with(Trait.MODEL_PATH).items():
        if os.path.exists(study.locate(given)):
            require_outside_outputs(study, key, study.locate(given))
    # A specification of costs may be a file's path.
    maybe_files = [*study.paths_with(Trait.DATA_PATH).values(), *study.params.study.costs]
    paths = [study.locate(given) for given in maybe_files if given]
    inputs = [path for path in paths if os.path.exists(path)]
    require_apart(_study_outputs(study), inputs, "Keep the data apart from the study's outputs")


def _check_storage(study: Study) -> None:
    """Refuses a folder for the trials that DVC would delete, or in which they would replace the user's files."""
    from wauc.comparison import store

    if "://" in study.storage:
        return
    folder = Path(study.storage)
    require_outside_outputs(study, "sweep.storage", folder)
    # A clone's store gets its records from trials-used/, before it has an identity.
    if _is_stored_by_wauc(folder / STORE_IDENTITY) or any(folder.glob(f"{store.RECORDS}/{_RECORD_FILE}")):
        return
    kinds = store.RECORDS, store.SCORES, store.WEIGHTS, store.CHECKPOINTS, store.LOGS, store.TRACES
    for name in (STORE_IDENTITY, "rerun", *kinds):
        require_vacant(folder / name, "Move it, or set sweep.storage to another folder")


def _check_prepared(study: Study, name: str) -> None:
    """Refuses a dataset whose folder under data/ holds files of the user's."""
    folder = study.prepared(name)
    if _is_stored_by_wauc(folder / "meta.json") or f"data/{name}" in _recorded_outputs(study):
        return
    if folder.is_file() or all_files(folder):
        raise InputError(
            f"{folder} holds files of yours, and prepared data goes there. Move them, or rename the dataset"
        )


def _is_stored_by_wauc(path: Path) -> bool:
    """Whether the file starts as wauc's versioned JSON does."""
    return path.is_file() and path.read_bytes().startswith(b'{\n "format": ')


def _recorded_outputs(study: Study) -> set[str]:
    """The outputs that dvc.lock has, which stages have therefore written."""
    lock = study.folder / "dvc.lock"
    if not lock.is_file():
        return set()
    stages = (parse_yaml(lock.read_bytes()) or {}).get("stages", {})
    return {output["path"] for stage in stages.values() for output in stage.get("outs", [])}


def _is_earlier_analysis(folder: Path) -> bool:
    """Whether an earlier release wrote the folder. Such a release kept no list of its files."""
    table = folder / "results.csv"
    if (folder / WRITTEN).exists() or not (table.is_file() and (folder / "plots").is_dir()):
        return False
    return table.read_bytes().startswith((b"dataset,", b"\n"))
