"""Brings the params.yaml of an earlier release up to date, once."""

import json
from pathlib import Path

from wauc.common.files import write_atomically
from wauc.common.messages import say
from wauc.decisions.cost_table import ERRORS
from wauc.settings.presets import changed_text
from wauc.settings.schema import StudySection

_TWO_CLASS_DEFAULT = "uniform(0,1)"
_LAST_FORMAT_THAT_SUBSTITUTED = 4


def name_costs_of_many_classes(folder: Path, section: StudySection) -> bool:
    """Writes `errors` where an earlier release read uniform(0,1) as that. Returns whether params.yaml has changed."""
    if _TWO_CLASS_DEFAULT not in section.costs or ERRORS in section.costs:
        return False
    if not all(_has_many_classes_of_old(folder / "data" / name / "meta.json") for name in section.datasets):
        return False
    path, costs = folder / "params.yaml", [ERRORS if spec == _TWO_CLASS_DEFAULT else spec for spec in section.costs]
    write_atomically(path, changed_text(path.read_text(), {"study.costs": costs}))
    say(f"{path} now names the costs `{ERRORS}`, which this study has always used for its classes.")
    return True


def _has_many_classes_of_old(path: Path) -> bool:
    try:
        meta = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    return bool(meta.get("by_class")) and meta["format"] <= _LAST_FORMAT_THAT_SUBSTITUTED
