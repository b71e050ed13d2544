"""The commands that take a deployed model and later rows with their labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wauc.errors import InputError
from wauc.settings.shared_options import AS_OF

from .app import CapacityOption, app, declared_option, option
from .file_options import DayFirst, Decimal, Encoding, History, SheetName, dialect_of, json_text

if TYPE_CHECKING:
    from wauc.deploy.model import Model
    from wauc.deploy.monitoring.labelled import LaterTable
    from wauc.settings.datasets import Dialect

# The exit status of `monitor --fail`, apart from those of a crash and of bad input.
_FALLS_SHORT = 3
AsOf = Annotated[str | None, declared_option(AS_OF)]
RowId = Annotated[str | None, option("COL", "Each row's id, which tells the new rows. Default: as in training.")]


@app.command()
def monitor(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="Later rows with their labels, and perhaps the decisions of `predict`.")],
    label: Annotated[str | None, option("COL", "Default: as in training.")] = None,
    capacity: CapacityOption = None,
    as_of: AsOf = None,
    id: RowId = None,
    history: History = None,
    period: Annotated[str | None, option("COL", "Give the figures by this. Default: the model's time.")] = None,
    out: Annotated[Path | None, option("FILE", "Write a page of HTML.")] = None,
    fail: Annotated[bool, typer.Option("--fail", help="Exit with status 3 if the model falls short.")] = False,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Tell what the deployed model really saved, beside its promise."""
    from dataclasses import asdict

    from wauc.common.files import write_atomically
    from wauc.common.messages import warn
    from wauc.deploy.monitoring.monitor import monitor_table

    from ..export.destination import check_destination

    if out:
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--out must end in .html, got {out}")
        check_destination(out, folder, [file, history])
    dialect = dialect_of(encoding, decimal, day_first, sheet)
    model, table = _later_table(folder, dataset, file, dialect, label, as_of, id, history)
    performance = monitor_table(model, table, capacity or None, period)
    print(json_text(asdict(performance)) if as_json else performance.verdict)
    if out or (not as_json and (performance.periods or performance.segments)):
        from wauc.report.monitoring import monitoring_page, print_breakdowns

        write_atomically(out, monitoring_page(model, performance)) if out else print_breakdowns(model, performance)
    for warning in performance.warnings:
        warn(warning)
    if fail and performance.falls_short:
        raise typer.Exit(_FALLS_SHORT)


@app.command()
def recalibrate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="Later rows with their labels.")],
    out: Annotated[Path, option("DIR", "Where the new model goes.")],
    label: Annotated[str | None, option("COL", "Default: as in training.")] = None,
    as_of: AsOf = None,
    id: RowId = None,
    history: History = None,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Fit a model's chances and decision rule to newly labelled rows, with no training."""
    from wauc.common.messages import say, warn
    from wauc.deploy.monitoring.recalibration import recalibrate_table

    from ..export.destination import check_destination

    check_destination(out, folder, [file, history])
    dialect = dialect_of(encoding, decimal, day_first, sheet)
    model, table = _later_table(folder, dataset, file, dialect, label, as_of, id, history)
    model, summary, warnings = recalibrate_table(model, table)
    model.save(out)
    for warning in warnings:
        warn(warning)
    say(f"{summary} Wrote {out}")


def _later_table(
    folder: Path,
    dataset: str | None,
    file: Path,
    dialect: "Dialect",
    label: str | None,
    as_of: str | None,
    id_column: str | None,
    history: Path | None,
) -> "tuple[Model, LaterTable]":
    from wauc.data.table.reader import read_table
    from wauc.deploy.monitoring.labelled import LaterTable
    from wauc.deploy.storage.loading import load_model

    model = load_model(folder, dataset)
    dialect = dialect.model_copy(update={"missing": model.schema.missing if model.schema else []})
    sheet = read_table(file, dialect, [label or model.roles.label])
    return model, LaterTable(sheet, label, as_of, id_column, model.read_history(history, dialect))
