"""Makes a new study from a preset."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from wauc.common.files import write_atomically
from wauc.common.messages import say
from wauc.errors import InputError
from wauc.settings.presets import parse_yaml

from ..common.written import WRITTEN
from .outputs import PARTIAL_REPORT, STAGES, TEMPLATES, declared_outputs, require_vacant
from .project import add_to_index, first_commit, is_untracked, project_for, start_project
from .study import INPUTS, Study, describe_yaml_error

# What wauc writes beside the outputs that dvc.yaml declares. MLflow only adds to a store that is there.
_UNDECLARED = ("params.yaml", "dvc.yaml", "dvc.lock", INPUTS, PARTIAL_REPORT, "tune", ".features")
# What Git must track of a study in the user's repository.
_IN_GIT = (
    "params.yaml",
    "dvc.yaml",
    ".gitignore",
    ".dvcignore",
    f"{INPUTS}/files",
    f"{INPUTS}/metrics",
    f"{INPUTS}/sources",
    f"{INPUTS}/rerun",
)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The changes that `--set` asks for, by dotted key. Each assignment is KEY=VALUE, with the value in YAML."""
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
    """Refuses the folder for a new study if something of the user's lies where the study writes."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the study")
    for name in (*_UNDECLARED, *declared_outputs(datasets, [])):
        require_vacant(folder / name, "Choose another folder")


def create_study(folder: Path, params: str, before_commit: Callable[[], None] = lambda: None) -> None:
    """Writes a new study with this params.yaml. Git commits it in a new repository, and only adds it to the user's."""
    (folder / INPUTS).mkdir(parents=True, exist_ok=True)
    write_ignore_rules(folder)
    is_new_repository = start_project(project_for(folder))
    stages = STAGES.read_text(encoding="utf-8")
    if not is_new_repository:
        # The user's project may use Hydra, which would replace params.yaml.
        hydra_guard = (TEMPLATES / "hydra.yaml").read_text(encoding="utf-8")
        stages = stages.replace("stages:\n", f"stages:\n{hydra_guard}\n", 1)
    write_atomically(folder / "dvc.yaml", stages)
    write_atomically(folder / "params.yaml", params)
    before_commit()
    if is_new_repository:
        first_commit(folder, "params.yaml", "dvc.yaml", ".gitignore", ".dvcignore", ".dvc", INPUTS)
    else:
        track_settings(folder)


def track_settings(folder: Path) -> None:
    """Has Git track a study in the user's repository, as `dvc exp run` deletes a params.yaml that is untracked."""
    if not (folder / "dvc.yaml").is_file() or not is_untracked(folder, "params.yaml"):
        return
    add_to_index(folder, [name for name in _IN_GIT if (folder / name).exists() and is_untracked(folder, name)])
    # `dvc exp run` stashes what is not committed. With no ignored file left, the working folder would go too.
    write_atomically(folder / "tune" / ".gitignore", "*\n")
    say(
        "The study's settings are added to Git (`git add`), so that `dvc exp run` cannot lose them. Keep them with "
        "`git commit`. If the project uses Hydra, run the study's experiments with `dvc exp run --no-hydra`."
    )


def write_ignore_rules(folder: Path) -> None:
    """Adds wauc's rules to the study's .gitignore and .dvcignore."""
    # Reports and analyses are named file by file, so that Git still sees what the user keeps beside them.
    files = [name for name in declared_outputs([], ["*"]) if name.startswith(("reports/", "analyses/"))]
    files += [PARTIAL_REPORT, f"reports/{WRITTEN}", f"analyses/*/{WRITTEN}"]
    git_rules = (TEMPLATES / "gitignore").read_text(encoding="utf-8").splitlines()
    git_rules += [f"/{name}" for name in files]
    _append_lines(folder / ".gitignore", git_rules)
    _append_lines(folder / ".dvcignore", (TEMPLATES / "dvcignore").read_text(encoding="utf-8").splitlines())


def ignore_storage(study: Study) -> None:
    """Has Git ignore the folder of trials, if that lies within the study."""
    storage = Path(os.path.normpath(study.storage))
    if study.home in storage.parents:
        # These characters have a meaning in .gitignore.
        pattern = re.sub(r"([\\*?\[ ])", r"\\\1", storage.relative_to(study.home).as_posix())
        _append_lines(study.home / ".gitignore", [f"/{pattern}/"])


def _append_lines(path: Path, lines: list[str]) -> None:
    """Adds the lines that the file lacks. What is there keeps its bytes, whatever its encoding and line ends."""
    present = path.read_bytes() if path.exists() else b""
    lacking = [line.encode() for line in lines if line.encode() not in present.splitlines()]
    if not lacking:
        return
    with path.open("ab") as file:
        if present and not present.endswith(b"\n"):
            file.write(b"\n")
        file.write(b"\n".join(lacking) + b"\n")
