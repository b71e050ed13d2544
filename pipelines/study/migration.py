"""Studies of earlier releases: which of them need `wauc upgrade`, and the one change that their params.yaml gets."""

import json
from pathlib import Path

from wauc.common.files import write_atomically
from wauc.common.messages import say
from wauc.decisions.cost_table import ERRORS
from wauc.errors import InputError
from wauc.settings.presets import changed_text
from wauc.settings.schema import StudySection

# The presets' costs, which earlier releases read as `errors` for more than two classes.
_TWO_CLASS_DEFAULT = "uniform(0,1)"
# The last format of prepared data that those releases wrote.
_LAST_FORMAT_THAT_SUBSTITUTED = 4


def needs_upgrade(folder: Path) -> bool:
    """Whether the folder has the dvc.yaml of wauc 0.1, whose stages depend on links under .wauc/."""
    stages_file = folder / "dvc.yaml"
    return stages_file.is_file() and b".wauc/inputs" in stages_file.read_bytes()


def require_upgraded(folder: Path) -> None:
    """Refuses to run a stage in a study of wauc 0.1."""
    if needs_upgrade(folder):
        raise InputError(
            f"this study has the stages of wauc 0.1, which no longer run. Run `wauc upgrade` in {folder.absolute()}: "
            "it keeps the study's trials, runs and results, and trains nothing"
        )


def name_costs_of_many_classes(folder: Path, section: StudySection) -> bool:
    """Writes `errors` where an earlier release read uniform(0,1) as that. Returns whether params.yaml has changed."""
    if _TWO_CLASS_DEFAULT not in section.costs or ERRORS in section.costs:
        return False
    if not all(_is_old_with_many_classes(folder / "data" / name) for name in section.datasets):
        return False
    path = folder / "params.yaml"
    costs = [ERRORS if spec == _TWO_CLASS_DEFAULT else spec for spec in section.costs]
    write_atomically(path, changed_text(path.read_text(encoding="utf-8"), {"study.costs": costs}))
    say(f"{path} now names the costs `{ERRORS}`, which this study has always used for its classes.")
    return True


def _is_old_with_many_classes(prepared: Path) -> bool:
    """Whether a release that substituted the costs prepared this dataset, and found more than two classes."""
    try:
        meta = json.loads((prepared / "meta.json").read_bytes())
    except (OSError, ValueError):
        return False
    return bool(meta.get("by_class")) and meta["format"] <= _LAST_FORMAT_THAT_SUBSTITUTED
