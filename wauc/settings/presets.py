"""The presets, and the text of a params.yaml with some keys changed."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, RoundTripRepresenter, ScalarNode
from ruamel.yaml.comments import CommentedSeq

from ..errors import InputError, suggest
from .schema import Params

_PRESETS = Path(__file__).parent / "preset_files"


def preset_names() -> list[str]:
    """The names that `wauc init --preset` takes."""
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def params_text(preset: str, changes: Mapping[str, Any]) -> str:
    """The preset's params.yaml with each dotted key changed, and its comments kept."""
    if preset not in preset_names():
        raise InputError(f"unknown preset {preset!r}. {suggest(preset, preset_names())}")
    return changed_text((_PRESETS / f"{preset}.yaml").read_text(encoding="utf-8"), changes)


def preset_params(preset: str, changes: Mapping[str, Any]) -> Params:
    """The preset's settings with each dotted key changed. They pass through YAML, so that a study gets the same."""
    return Params.parse(parse_yaml(params_text(preset, changes)))


def changed_text(params: str, changes: Mapping[str, Any]) -> str:
    """The text of a params.yaml with each dotted key changed, and its comments kept."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 120
    yaml.representer.add_representer(type(None), _spell_null)
    document = yaml.load(params)
    for key, value in changes.items():
        _assign(document, key, value)
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def parse_yaml(text: str | bytes) -> Any:
    """The value of a text in YAML 1.2, which is how DVC reads it."""
    return YAML(typ="safe", pure=True).load(text)


def _spell_null(representer: RoundTripRepresenter, value: None) -> ScalarNode:
    """Writes `key: null`, where the default leaves the value out."""
    return representer.represent_scalar("tag:yaml.org,2002:null", "null")


def _assign(document: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    section = document
    for parent in parents:
        if section.get(parent) is None:
            section[parent] = {}
        section = section[parent]
        if not isinstance(section, dict):
            raise InputError(f"--set {key}: {parent} holds a value, not further keys")
    if isinstance(value, list):
        # On one line, as the presets write their lists.
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    section[last] = value
