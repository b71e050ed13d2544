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
# Under its own name, DVC would take the template for a pipeline wherever wauc lies within a project.
STAGES = TEMPLATES / "stages.yaml"
PARTIAL_REPORT, STORE_IDENTITY = "reports/partial", "store.json"


def stage_names() -> set[str]:
    """The names of wauc's stages in dvc.yaml."""
    return set(_stages())


def declared_outputs(datasets: Iterable[str], analyses: Iterable[str]) -> list[str]:
    """The outs, metrics and plots of wauc's stages in dvc.yaml, as paths within the study."""
    loops = {"${study.datasets}": list(datasets), "${study.analyses}": list(analyses)}
    outputs = []
    for stage in _stages().values():
        if "foreach" in stage:
            paths = _stage_outputs(stage["do"])
            outputs += [path.replace("${item}", item) for item in loops[stage["foreach"]] for path in paths]
        else:
            outputs += _stage_outputs(stage)
    return outputs


def study_outputs(study: Study) -> list[Path]:
    return [study.folder / name for name in declared_outputs(study.datasets, study.params.study.analyses)]


def require_vacant(path: Path, remedy: str) -> None:
    """Refuses a path that exists, if only as a broken link, or that has a file in place of one of its folders."""
    for place in (path, *path.parents):
        if os.path.lexists(place) and (place == path or not place.is_dir()):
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
    """Refuses an analysis whose outputs hold a file of the user's. One may be added to a study at any time."""
    folder = study.folder / "analyses" / name
    if _is_earlier_analysis(folder):
        return
    written = {folder / path for path in written_files(folder)}
    for output in sorted({*declared_outputs([], [name])} - {*declared_outputs([], []), *_recorded_outputs(study)}):
        path = study.folder / output
        for file in all_files(path) if path.is_dir() else [path]:
            if file not in written:
                require_vacant(file, f"Move it, or do without the analysis {name}")


def require_outside_outputs(study: Study, key: str, path: Path) -> None:
    """Refuses a path, given under this key of params.yaml, that DVC would delete with an output."""
    for output in study_outputs(study):
        if lies_within(path, output):
            raise bad_setting(key, f"{path} would be deleted with {output}, which the study replaces. Choose another")


@cache
def _stages() -> dict[str, Any]:
    return parse_yaml(STAGES.read_text())["stages"]


def _stage_outputs(stage: dict[str, Any]) -> list[str]:
    entries = [entry for section in ("outs", "metrics", "plots") for entry in stage.get(section, [])]
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]


def _check_inputs(study: Study) -> None:
    # Only some files of a model's folder are read, so the study may lie within that folder.
    for key, given in study.paths_with(Trait.MODEL_PATH).items():
        if os.path.exists(study.locate(given)):
            require_outside_outputs(study, key, study.locate(given))
    files = [
        study.locate(given)
        for given in (*study.paths_with(Trait.DATA_PATH).values(), *study.params.study.costs)
        if given
    ]
    require_apart(study_outputs(study), filter(os.path.exists, files), "Keep the data apart from the study's outputs")


def _check_storage(study: Study) -> None:
    from wauc.comparison import store

    if "://" in study.storage:
        return
    folder = Path(study.storage)
    require_outside_outputs(study, "sweep.storage", folder)
    # A clone's store gets its records from trials-used/, before it has an identity.
    if _is_stored_by_wauc(folder / STORE_IDENTITY) or any(folder.glob(f"{store.RECORDS}/{'[0-9a-f]' * 20}.json")):
        return
    kinds = store.RECORDS, store.SCORES, store.WEIGHTS, store.CHECKPOINTS, store.LOGS, store.TRACES
    for name in (STORE_IDENTITY, "rerun", *kinds):
        require_vacant(folder / name, "Move it, or set sweep.storage to another folder")


def _check_prepared(study: Study, name: str) -> None:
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
    stages = (parse_yaml(lock.read_bytes()) or {}).get("stages", {}) if lock.is_file() else {}
    return {output["path"] for stage in stages.values() for output in stage.get("outs", [])}


def _is_earlier_analysis(folder: Path) -> bool:
    """Whether an earlier release wrote the folder. It kept no list of its files."""
    table = folder / "results.csv"
    if (folder / WRITTEN).exists() or not (table.is_file() and (folder / "plots").is_dir()):
        return False
    return table.read_bytes().startswith((b"dataset,", b"\n"))
