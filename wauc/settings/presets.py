"""The text of a new params.yaml."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from ..errors import InputError, suggest

_PRESETS = Path(__file__).parent / "preset_files"


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def params_text(preset: str, changes: Mapping[str, Any]) -> str:
    """The preset with each dotted key changed, and its comments kept."""
    if preset not in preset_names():
        raise InputError(f"unknown preset {preset!r}. {suggest(preset, preset_names())}")
    return changed_text((_PRESETS / f"{preset}.yaml").read_text(), changes)


def changed_text(params: str, changes: Mapping[str, Any]) -> str:
    """The text of a params.yaml with each dotted key changed, and its comments kept."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    document = yaml.load(params)
    for key, value in changes.items():
        *parents, last = key.split(".")
        section = document
        for parent in parents:
            if section.get(parent) is None:
                section[parent] = {}
            section = section[parent]
            if not isinstance(section, dict):
                raise InputError(f"--set {key}: {parent} holds a value, not further keys")
        if isinstance(value, list):
            value = CommentedSeq(value)
            value.fa.set_flow_style()
        section[last] = value
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def parse_yaml(text: str | bytes) -> Any:
    """As YAML 1.2, which is how DVC reads it."""
    return YAML(typ="safe", pure=True).load(text)
