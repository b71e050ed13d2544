"""Makes a new study from a preset."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from wauc.common.files import write_atomically
from wauc.errors import InputError
from wauc.settings.presets import parse_yaml

from .project import first_commit, project_for, start_project
from .study import INPUTS, Study, describe_yaml_error

_TEMPLATES = Path(__file__).parent / "templates"
# Under its own name, DVC would take the template for a pipeline wherever wauc lies within a project.
STAGES = _TEMPLATES / "stages.yaml"
_REPORTS = ("reports/plots", "reports/index.html", "reports/results.csv", "reports/trials.csv", "reports/paper")
_OUTPUTS = ("params.yaml", "dvc.yaml", "sweep.json", "model", "trials-used", INPUTS, "analyses", *_REPORTS)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Each is KEY=VALUE, with the value in YAML."""
    changes = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes KEY=VALUE, such as sweep.trials=8; got {assignment!r}")
        try:
            changes[key.strip()] = parse_yaml(text)
        except YAMLError as error:
            raise InputError(f"--set {key}: the value is not valid YAML: {describe_yaml_error(error)}") from None
    return changes


def check_vacant(folder: Path, datasets: Iterable[str]) -> None:
    """DVC deletes a stage's outputs before it runs, so none of them may be the user's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the study")
    for name in (*_OUTPUTS, *(f"data/{dataset}" for dataset in datasets)):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists, and the study would overwrite it. Choose another folder")


def create_study(folder: Path, params: str, before_commit: Callable[[], None] = lambda: None) -> None:
    (folder / INPUTS).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(STAGES, folder / "dvc.yaml")
    write_ignore_rules(folder)
    is_new_repository = start_project(project_for(folder))
    write_atomically(folder / "params.yaml", params)
    before_commit()
    if is_new_repository:
        first_commit(folder, "params.yaml", "dvc.yaml", ".gitignore", ".dvcignore", ".dvc", INPUTS)


def write_ignore_rules(folder: Path) -> None:
    for name in ("gitignore", "dvcignore"):
        _append_lines(folder / f".{name}", (_TEMPLATES / name).read_text())


def ignore_storage(study: Study) -> None:
    """Keeps a folder of trials that lies within the study out of Git."""
    storage = Path(os.path.normpath(study.storage))
    if study.home in storage.parents:
        pattern = re.sub(r"([\\*?\[ ])", r"\\\1", storage.relative_to(study.home).as_posix())
        _append_lines(study.home / ".gitignore", f"/{pattern}/")


def _append_lines(path: Path, text: str) -> None:
    present = path.read_text().splitlines() if path.exists() else []
    if new := [line for line in text.splitlines() if line not in present]:
        write_atomically(path, "\n".join([*present, *new]) + "\n")
