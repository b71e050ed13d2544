"""The types of a dataset's settings, which take the several ways in which YAML and the command line spell a value."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_SHARE = re.compile(r"\s*(?P<number>(?:\d*\.)?\d+(?:e-\d+)?)\s*(?P<percent>%?)\s*")


def _as_text(given: Any) -> Any:
    """YAML gives a bare 1, true or date its own type, though it may well be a column's name or a label."""
    return str(given) if isinstance(given, int | float | date) else given


def _as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _as_pairs(given: Any) -> list[Any]:
    if isinstance(given, dict):
        return [f"{key}={value}" for key, value in given.items()]
    return _as_list(given)


def _as_share(given: Any) -> Any:
    match = _SHARE.fullmatch(given) if isinstance(given, str) else None
    if not match:
        return given
    number = float(match["number"])
    return number / 100 if match["percent"] else number


Text = Annotated[str, BeforeValidator(_as_text)]
# A list, or its one item.
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
# A list of NAME=VALUE, as the command line spells it, or a mapping.
Pairs = Annotated[list[Text], BeforeValidator(_as_pairs)]
# 0.02 or 2%.
Share = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_as_share)]
