"""Reads `study.costs`. YAML cuts a list such as [beta(2,4)] at every comma, so the pieces are joined again."""

import json
import re
from typing import Any

# A piece that cannot start a specification: the cost of a false alarm, or `known=`.
_CONTINUATION = re.compile(r"(?i)\s*(?:(?:a\s+)?(?:false[ _-])?alarm\s*(?:=|costs?|\d)|known\s*=)")
# An entry of a cost matrix, such as `fn=`.
_OUTCOME = re.compile(r"(?i)(?:^|,)\s*(fn|fp|tp|tn|miss|alarm)\s*=")


def rejoined_costs(given: object) -> object:
    """The specifications in what YAML gave. A cost table that is a mapping is kept as its JSON.

    Whatever is of a wrong type is passed on, for pydantic to refuse.
    """
    if isinstance(given, dict):
        given = [given]
    if not isinstance(given, list):
        return given
    specs: list[Any] = []
    for piece in given:
        if type(piece) in (int, float):
            piece = str(piece)
        if isinstance(piece, dict):
            specs.append(json.dumps(piece, ensure_ascii=False, default=str))
        elif specs and _continues(specs[-1], piece):
            specs[-1] = f"{specs[-1]},{piece}"
        else:
            specs.append(piece)
    return specs


def _continues(spec: object, piece: object) -> bool:
    """Whether the piece belongs to the specification before it."""
    if not isinstance(spec, str) or not isinstance(piece, str):
        return False
    if spec.count("(") > spec.count(")"):
        return True
    outcomes_so_far = _outcomes(spec)
    if outcomes_so_far and _OUTCOME.match(piece):
        # A matrix goes on until an outcome comes again.
        return outcomes_so_far.isdisjoint(_outcomes(piece))
    return bool(_CONTINUATION.match(piece))


def _outcomes(text: str) -> set[str]:
    return set(_OUTCOME.findall(text.lower().replace("miss", "fn").replace("alarm", "fp")))
