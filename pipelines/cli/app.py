"""The command's root, and the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

import wauc

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

COSTS_HELP = (
    "normal(0.5,1), uniform(0.5,1), beta(2,4), one number, a file of sampled costs, "
    "miss=200..500,alarm=10, or a matrix over columns: fn=0.75*loan,fp=20,tp=20."
)
CapacityOption = Annotated[
    str | None, typer.Option(metavar="LIMIT", help="Flag at most 2%, 500, '50 per day' or '2% per COL'; or none.")
]
StudyFolder = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of params.yaml. The value is YAML.")
]
InProcess = Annotated[
    bool,
    typer.Option("--in-process", envvar="WAUC_IN_PROCESS", help="Run the trials in turn, without Ray, to debug them."),
]
Positive = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="The positive label, if it is not yes or 1.")]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if it is found wrongly.")]
SheetName = Annotated[str | None, typer.Option(metavar="NAME", help="Which sheet of a workbook to read.")]
Decimal = Annotated[str | None, typer.Option(metavar=".|,", help="The decimal mark, where the file leaves it open.")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(wauc.__version__)
        raise typer.Exit


@app.callback()
def root(version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Which training method, settings and thresholds lose the least, for imbalanced data and uncertain costs."""
