"""The `compare` command, whose options are those that the settings' fields declare."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperCommand

from wauc.settings.compare_options import compare_options, signature_with
from wauc.settings.declarations import HelpGroup, Option

from .app import Assignments, InProcess, declared_option

_OUT = Option(HelpGroup.COMMON, "DIR", "Where the study goes.")


def _with_declared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Spells out a function's `**options` in its signature, from which Typer makes a command's options."""
    keywords = {}
    for option in compare_options().values():
        keywords[option.name] = Annotated[option.command_type | None, declared_option(option.declared)]
    function.__signature__ = signature_with(function, keywords)  # type: ignore[attr-defined]
    return function


@_with_declared_options
def compare(
    path: Annotated[Path, typer.Argument(help="A table, a folder of tables, or a folder of images for each class.")],
    out: Annotated[Path, declared_option(_OUT)],
    assignments: Assignments = None,
    in_process: InProcess = False,
    **options: Any,
) -> None:
    """Makes a study of the user's file in `out`, or goes on with the one that the same command made, and runs it."""
    from ..study.scaffold import parse_assignments
    from ..workflow.creation import compare_file

    compare_file(path, out, options, parse_assignments(assignments or []), in_process)


def build_command(summary: str | None) -> TyperCommand:
    """The command with all its options, and with `summary` at the top of its help."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    epilog = "To name several columns or values, repeat the option: --drop a --drop b."
    app.command(cls=_GroupedHelp, help=summary, epilog=epilog)(compare)
    return cast(TyperCommand, typer.main.get_command(app))


class _GroupedHelp(TyperCommand):
    """Lists the options under their groups' headings, which Typer does only when it draws its help with Rich."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        sections.update({group.value: [] for group in HelpGroup})
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                heading = "Arguments"
            else:
                heading = getattr(parameter, "rich_help_panel", None) or HelpGroup.OTHER.value
            entry = parameter.get_help_record(ctx)
            if entry:
                sections[heading].append(entry)
        for heading, entries in sections.items():
            with formatter.section(heading):
                formatter.write_dl(entries)
