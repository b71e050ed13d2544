"""Lets `wauc compare` go on with the study that the same command made."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from wauc.common.files import write_atomically
from wauc.common.messages import say
from wauc.settings.own_data import for_many_classes
from wauc.settings.presets import changed_text, params_text, parse_yaml

from ..study.champions import ALIAS
from ..study.credentials import refuse_credentials
from ..study.study import Study
from .preparing import check_champions

# Of the preset `own-data`. The studies of earlier releases lack them, and keep equal trials on all rows.
_NEWER_KEYS = ("study.sample", "train.early_stopping", "sweep.race")


def resume(folder: Path, preset: str, changes: dict[str, Any], name: str, any_folds: bool = False) -> bool:
    """Whether these changes made the folder's study of the dataset `name`, with this release or an earlier one.

    The champion and the date of the labels may differ from month to month, and params.yaml then gets the new ones.
    """
    if not (path := folder / "params.yaml").is_file():
        return False
    monthly = {f"datasets.{name}.champion": None, f"datasets.{name}.as_of": None, "tracking.champion": ALIAS}
    try:
        present = monthly | _flattened(parse_yaml(path.read_bytes()))
    except YAMLError:
        return False
    for variant in (changes, for_many_classes(changes)):
        wanted = monthly | _flattened(parse_yaml(params_text(preset, variant)))
        differing = {key for key in {*present, *wanted} if present.get(key) != wanted.get(key)}
        differing -= {key for key in _NEWER_KEYS if key not in present and wanted.get(key) is True}
        if any_folds:
            differing.discard("study.folds")
        if differing <= monthly.keys():
            if differing:
                _change_settings(folder, {key: wanted[key] for key in sorted(differing)})
            return True
    return False


def _flattened(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    if not isinstance(settings, dict):
        return {prefix: settings}
    parts = (_flattened(value, f"{prefix}.{key}".lstrip(".")) for key, value in settings.items())
    return {key: value for part in parts for key, value in part.items()}


def _change_settings(folder: Path, changes: dict[str, Any]) -> None:
    """Nothing is written unless the new settings are good."""
    path = folder / "params.yaml"
    text = changed_text(path.read_text(), changes)
    study = Study.from_settings(folder, parse_yaml(text))
    refuse_credentials(study.params)
    for name in study.datasets:
        study.champion(name)
    check_champions(study)
    write_atomically(path, text)
    for key, value in changes.items():
        say(f"{path} now has {key}: {'null' if value is None else value}")
