"""Escapes users' text, so that it stays text in each format that is written."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping

from .files import digest

_LATEX_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # In braces, these cannot be taken for an option of the command before them.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\n": " ",
}
_MARKDOWN_SIGN = re.compile(r"([\\`*_\[\]<>|&$~#])")
# The start of a cell that a spreadsheet would run.
# A sign before digits alone is a number or a telephone number, which no spreadsheet runs.
FORMULA = r"^\s*(?:[=@]|[-+].*(?:[a-df-zA-DF-Z|!]|[eE]\D*$))"
_LONGEST_SLUG = 40


def latex(text: str) -> str:
    """The text on one line, with LaTeX's special characters escaped."""
    return "".join(_LATEX_ESCAPES.get(character, character) for character in text)


def markdown(text: str) -> str:
    """The text on one line, with Markdown's special characters escaped."""
    return _MARKDOWN_SIGN.sub(r"\\\1", text).replace("\n", " ")


def spreadsheet_cell(value: object) -> object:
    """A value as a CSV file holds it: a float to ten digits, NaN as empty, and a formula after an apostrophe."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str) and re.match(FORMULA, value):
        return f"'{value}"
    return value


def csv_text(rows: Iterable[Mapping[str, object]]) -> str:
    """The rows as CSV, with a column for each key that any row has."""
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({name: spreadsheet_cell(value) for name, value in row.items()})
    return text.getvalue()


def slug(text: str) -> str:
    """A readable name for a file or key, distinct for distinct texts."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:_LONGEST_SLUG]
    if readable == text:
        return text
    suffix = digest(text)[:4]
    return f"{readable}-{suffix}" if readable else suffix
