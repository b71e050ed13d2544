"""Lets `wauc compare` go on with the study that the same command made."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from wauc.common.files import write_atomically
from wauc.common.messages import first_few, say
from wauc.errors import InputError, SettingError
from wauc.settings.declarations import Trait
from wauc.settings.named_datasets import study_datasets
from wauc.settings.own_data import for_many_classes
from wauc.settings.presets import changed_text, params_text, parse_yaml, preset_params
from wauc.settings.schema import Params

from ..study.credentials import refuse_credentials
from ..study.study import Study
from .preparing import check_champions

# How many of the differing keys a message names.
_KEYS_SHOWN = 8


def resume(folder: Path, preset: str, changes: dict[str, Any], any_folds: bool) -> bool:
    """Returns whether the folder has a study, and refuses one that the preset with these changes did not make.

    The champion, the date of the labels and the columns of the report may differ, and params.yaml gets the new ones.
    With `any_folds`, the study keeps the number of folds that it has.
    """
    present = _present_settings(folder)
    if present is None:
        return False
    monthly = _monthly_keys(preset_params(preset, changes))

    conflicts = []
    # The label's number of classes is not known yet, and the default costs depend on it.
    for variant in (changes, for_many_classes(changes)):
        wanted = _by_dotted_key(params_text(preset, variant))
        differing = {key for key in {*present, *wanted} if present.get(key) != wanted.get(key)}
        if any_folds:
            differing.discard("study.folds")
        if "report.metrics" not in changes:
            # The study keeps the columns that it was given since.
            differing.discard("report.metrics")
        if differing <= monthly:
            if differing:
                _change_settings(folder, {key: wanted.get(key) for key in sorted(differing)})
            return True
        conflicts.append(sorted(differing - monthly))

    keys = first_few(min(conflicts, key=len), _KEYS_SHOWN)
    raise InputError(
        f"{folder} has a study that differs from this command in {keys}, and a new study would overwrite it. "
        "Run `dvc repro` there to go on with its settings, or choose another folder"
    )


def _monthly_keys(params: Params) -> set[str]:
    keys = {setting.key for setting in params.settings_with(Trait.MONTHLY)}
    for name, dataset in study_datasets(params).items():
        keys.update(f"datasets.{name}.{setting.key}" for setting in dataset.settings_with(Trait.MONTHLY))
    return keys


def _present_settings(folder: Path) -> dict[str, Any] | None:
    """The settings of the folder's study, or None if it has no params.yaml that wauc can read."""
    path = folder / "params.yaml"
    if not path.is_file():
        return None
    try:
        return _by_dotted_key(path.read_bytes())
    except (YAMLError, SettingError):
        return None


def _by_dotted_key(params_yaml: str | bytes) -> dict[str, Any]:
    """The settings with their defaults filled in, so that a key at its default equals one that is left out."""
    return _flattened(Params.parse(parse_yaml(params_yaml)).model_dump())


def _flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat.update(_flattened(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _change_settings(folder: Path, changes: dict[str, Any]) -> None:
    """Writes the changes into params.yaml, unless the new settings are bad."""
    path = folder / "params.yaml"
    text = changed_text(path.read_text(encoding="utf-8"), changes)
    study = Study.from_settings(folder, parse_yaml(text))
    refuse_credentials(study.params)
    for name in study.datasets:
        # Refuses a folder that holds no model.
        study.champion(name)
    check_champions(study)
    write_atomically(path, text)
    for key, value in changes.items():
        say(f"{path} now has {key}: {'null' if value is None else value}")
