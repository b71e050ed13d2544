"""The command's root, and the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

import wauc
from wauc.settings.declarations import Option
from wauc.settings.shared_options import CAPACITY, COSTS_HELP

from ..common.windows import COMMANDS_FOR_WINDOWS, refuse_on_windows

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def option(metavar: str, help: str) -> OptionInfo:
    """An option that takes a value, for which `metavar` stands in the help."""
    return typer.Option(metavar=metavar, help=help)


def declared_option(declared: Option) -> OptionInfo:
    """The option that a setting declares."""
    flags = [declared.flags] if declared.flags else []
    return typer.Option(*flags, metavar=declared.metavar, help=declared.help, rich_help_panel=declared.group.value)


CapacityOption = Annotated[list[str] | None, declared_option(CAPACITY)]
OtherCosts = Annotated[str | None, option("SPEC", f"{COSTS_HELP} Default: the study's first.")]
StudyFolder = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
AsJson = Annotated[bool, typer.Option("--json")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of params.yaml. The value is YAML.")
]
InProcess = Annotated[
    bool,
    typer.Option("--in-process", envvar="WAUC_IN_PROCESS", help="Run the trials in turn, without Ray, to debug them."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(wauc.__version__)
        raise typer.Exit


@app.callback()
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """Which training method, settings and thresholds lose the least, for imbalanced data and uncertain costs."""
    if context.invoked_subcommand not in COMMANDS_FOR_WINDOWS:
        refuse_on_windows(str(context.invoked_subcommand))
