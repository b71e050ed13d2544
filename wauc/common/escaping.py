"""Users' text stays text, in each format that is written."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .files import digest

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\n": " ",
}
# A sign before digits alone is a number or a telephone number, which no spreadsheet runs.
FORMULA = r"^\s*(?:[=@]|[-+].*(?:[a-df-zA-DF-Z|!]|[eE]\D*$))"


def latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", text).replace("\n", " ")


def spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value


def csv_text(rows: Iterable[Mapping[str, Any]]) -> str:
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: spreadsheet_cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def slug(text: str) -> str:
    """A readable name for a file or key, distinct for distinct texts."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40]
    return plain if plain == text else f"{plain}-{digest(text)[:4]}".lstrip("-")
