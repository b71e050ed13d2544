"""The options that the commands on a user's file share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wauc.errors import InputError
from wauc.settings.shared_options import DAY_FIRST, DECIMAL, ENCODING, SHEET

from .app import declared_option, option

if TYPE_CHECKING:
    from wauc.settings.datasets import Dialect

Encoding = Annotated[str | None, declared_option(ENCODING)]
SheetName = Annotated[str | None, declared_option(SHEET)]
Decimal = Annotated[str | None, declared_option(DECIMAL)]
DayFirst = Annotated[bool | None, declared_option(DAY_FIRST)]

ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")]
DatasetName = Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")]
History = Annotated[Path | None, option("FILE", "The whole log, in place of the history that the model carries.")]


def dialect_of(encoding: str | None, decimal: str | None, day_first: bool | None, sheet: str | None) -> "Dialect":
    """How to read the file. An error names the option, in place of a key of params.yaml."""
    from wauc.settings.datasets import Dialect

    try:
        return Dialect.parse({"encoding": encoding, "decimal": decimal, "day_first": day_first, "sheet": sheet})
    except InputError as error:
        raise InputError(f"--{error}") from None


def json_text(figures: dict[str, Any]) -> str:
    """The figures as JSON, with null for NaN and infinity, which JSON lacks."""
    finite = json.loads(json.dumps(figures), parse_constant=lambda name: None)
    return json.dumps(finite)
