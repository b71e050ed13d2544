"""How an encoder makes one vector of a text, as the files of a sentence-transformers model state it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..common.messages import first_line
from ..errors import InputError

# A text is cut after so many tokens, whatever the model could take.
_MOST_TOKENS = 256

# The model's steps in order, each with its class and its folder. Only a sentence-transformers model has this file.
_MODULES = "modules.json"
_PROMPTS = "config_sentence_transformers.json"
_TRANSFORMER = "sentence_bert_config.json"
_TOKENIZER = "tokenizer_config.json"
# The ways to pool, in the order in which their vectors are joined, by the switch that older files have for each.
_POOLING_SWITCHES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class TextSettings:
    """What is done to a text before the transformer, and to its tokens' states after it.

    The fields' names are stored. The defaults are those of a model that states nothing.
    """

    # The ways in which the tokens' states become one vector. Their results stand end to end.
    pooling: tuple[str, ...] = ("mean",)
    # Whether that vector is scaled to length 1.
    normalised: bool = True
    # What goes before each text, and whether its tokens are pooled too.
    prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False
    most_tokens: int = _MOST_TOKENS

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TextSettings":
        """The settings from `to_json`."""
        fields: dict[str, Any] = stored | {"pooling": tuple(stored.get("pooling", cls.pooling))}
        return cls(**fields)

    def to_json(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        defaults = vars(TextSettings())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


def read_text_settings(folder: Path) -> TextSettings:
    """The settings that a backbone's folder states. Ones that cannot be followed are an `InputError`."""
    if not (folder / _MODULES).is_file():
        return TextSettings()
    try:
        return _stated_settings(folder)
    except (AttributeError, TypeError) as error:
        raise InputError(f"{folder} has settings unlike those of sentence-transformers: {first_line(error)}") from None


def settings_files(folder: Path) -> Iterator[str]:
    """The files that `read_text_settings` looks for. The first names the others, so fetch each before the next."""
    yield _MODULES
    if (folder / _MODULES).is_file():
        yield from (_pooling_file(folder), _PROMPTS, _TRANSFORMER, _TOKENIZER)


def _stated_settings(folder: Path) -> TextSettings:
    pooling = _read(folder / _pooling_file(folder))
    transformer = _read_if_there(folder / _TRANSFORMER)
    # Newer models keep their limit with the tokenizer.
    most_tokens = transformer.get("max_seq_length") or _read_if_there(folder / _TOKENIZER).get("model_max_length")
    return TextSettings(
        pooling=_pooling_modes(pooling, folder),
        normalised="Normalize" in _module_folders(folder),
        prefix=_default_prompt(folder),
        pools_prefix=pooling.get("include_prompt", True),
        lower_case=transformer.get("do_lower_case", False),
        most_tokens=min(most_tokens or _MOST_TOKENS, _MOST_TOKENS),
    )


def _module_folders(folder: Path) -> dict[str, str]:
    """The folder of each of the model's steps, by the name of its class."""
    try:
        return {module["type"].rpartition(".")[-1]: str(module["path"]) for module in _read(folder / _MODULES)}
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{folder / _MODULES} must list steps, each with a `type` and a `path`") from None


def _pooling_file(folder: Path) -> str:
    subfolder = _module_folders(folder).get("Pooling", "")
    if not re.fullmatch(r"[\w-]+", subfolder):
        raise InputError(f"{folder / _MODULES} names no subfolder for Pooling, so it makes no vector of a whole text")
    return f"{subfolder}/config.json"


def _pooling_modes(pooling: dict[str, Any], folder: Path) -> tuple[str, ...]:
    switched_on = [mode for switch, mode in _POOLING_SWITCHES.items() if pooling.get(switch)]
    stated = pooling.get("pooling_mode") or switched_on or "mean"
    modes = (stated,) if isinstance(stated, str) else tuple(stated)
    known = _POOLING_SWITCHES.values()
    for mode in modes:
        if mode not in known:
            raise InputError(f"{folder} asks for the pooling {mode!r}, which is none of {', '.join(known)}")
    return modes


def _default_prompt(folder: Path) -> str:
    settings = _read_if_there(folder / _PROMPTS)
    name = settings.get("default_prompt_name")
    if name is None:
        return ""
    prompts = settings.get("prompts", {})
    if name not in prompts:
        raise InputError(f"{folder / _PROMPTS} names the default prompt {name!r}, which is not among its prompts")
    return prompts[name] or ""


def _read_if_there(file: Path) -> Any:
    return _read(file) if file.is_file() else {}


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the encoder's settings in {file}: {first_line(error)}") from None
