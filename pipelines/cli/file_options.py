"""The options that the commands on a user's file share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wauc.errors import InputError

from .app import option

if TYPE_CHECKING:
    from wauc.settings.datasets import Dialect

Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if it is found wrongly.")]
SheetName = Annotated[str | None, option("NAME", "Which sheet of a workbook to read.")]
Decimal = Annotated[str | None, option(".|,", "The decimal mark, where the file leaves it open.")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]

LIVE_HELP = "Decide each row alone, by the cut that fills the capacity on average."
History = Annotated[Path | None, option("FILE", "The whole log, in place of the history that the model carries.")]


def dialect_of(encoding: str | None, decimal: str | None, day_first: bool | None, sheet: str | None) -> "Dialect":
    from wauc.settings.datasets import Dialect

    try:
        return Dialect.parse({"encoding": encoding, "decimal": decimal, "day_first": day_first, "sheet": sheet})
    except InputError as error:
        raise InputError(f"--{error}") from None


def json_text(figures: dict[str, Any]) -> str:
    """JSON has no NaN or infinity."""
    return json.dumps(json.loads(json.dumps(figures), parse_constant=lambda name: None))
