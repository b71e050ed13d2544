"""The command's root, and the options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

import wauc

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


COSTS_HELP = (
    "normal(0.5,1), uniform(0.5,1), beta(2,4), one number, a file of sampled costs, "
    "miss=200..500,alarm=10, a matrix over columns (fn=0.75*loan,fp=20,tp=20), "
    "a cost table's file, or for classes: errors or balanced."
)
_CAPACITY_HELP = "Flag at most 2%, 500, '50 per day' or '2% per COL'; or none. With a cost table: review=5%."
CapacityOption = Annotated[list[str] | None, option("LIMIT", _CAPACITY_HELP)]
StudyFolder = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of params.yaml. The value is YAML.")
]
_WITHOUT_RAY = "Run the trials in turn, without Ray, to debug them."
InProcess = Annotated[bool, typer.Option("--in-process", envvar="WAUC_IN_PROCESS", help=_WITHOUT_RAY)]
OtherCosts = Annotated[str | None, option("SPEC", f"{COSTS_HELP} Default: the study's first.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(wauc.__version__)
        raise typer.Exit


@app.callback()
def root(version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Which training method, settings and thresholds lose the least, for imbalanced data and uncertain costs."""
