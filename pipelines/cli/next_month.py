"""The commands that take a deployed model and later rows with their labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wauc.errors import InputError
from wauc.settings.shared_options import AS_OF

from .app import AsJson, CapacityOption, app, declared_option, option
from .file_options import (
    DatasetName,
    DayFirst,
    Decimal,
    Encoding,
    History,
    ModelFolder,
    SheetName,
    dialect_of,
    json_text,
)

if TYPE_CHECKING:
    from wauc.deploy.model import Model
    from wauc.deploy.monitoring.labelled import LaterTable
    from wauc.settings.datasets import Dialect

# The exit status of `monitor --fail`, apart from those of a crash and of bad input.
_FALLS_SHORT = 3

LabelColumn = Annotated[str | None, option("COL", "Default: as in training.")]
AsOf = Annotated[str | None, declared_option(AS_OF)]
RowId = Annotated[str | None, option("COL", "Each row's id, which tells the new rows. Default: as in training.")]


@app.command()
def monitor(
    folder: ModelFolder,
    file: Annotated[Path, typer.Argument(help="Later rows with their labels, and perhaps the decisions of `predict`.")],
    label: LabelColumn = None,
    capacity: CapacityOption = None,
    as_of: AsOf = None,
    id: RowId = None,
    history: History = None,
    period: Annotated[str | None, option("COL", "Give the figures by this. Default: the model's time.")] = None,
    out: Annotated[Path | None, option("FILE", "Write a page of HTML.")] = None,
    fail: Annotated[bool, typer.Option("--fail", help="Exit with status 3 if the model falls short.")] = False,
    dataset: DatasetName = None,
    as_json: AsJson = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Tell what a model really saved, beside its promise."""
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
    # The report's modules are slow to import, and often not needed.
    if out:
        from wauc.report.monitoring import monitoring_page

        write_atomically(out, monitoring_page(model, performance))
    elif not as_json and (performance.periods or performance.segments):
        from wauc.report.monitoring import print_breakdowns

        print_breakdowns(model, performance)
    for warning in performance.warnings:
        warn(warning)
    if fail and performance.falls_short:
        raise typer.Exit(_FALLS_SHORT)


@app.command()
def recalibrate(
    folder: ModelFolder,
    file: Annotated[Path, typer.Argument(help="Later rows with their labels.")],
    out: Annotated[Path, option("DIR", "Where the new model goes.")],
    label: LabelColumn = None,
    as_of: AsOf = None,
    id: RowId = None,
    history: History = None,
    dataset: DatasetName = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Fit a model's chances and decision rule to new labels. It trains nothing."""
    from wauc.common.messages import say, warn
    from wauc.deploy.monitoring.recalibration import recalibrate_table

    from ..export.destination import check_destination

    check_destination(out, folder, [file, history])
    dialect = dialect_of(encoding, decimal, day_first, sheet)
    model, table = _later_table(folder, dataset, file, dialect, label, as_of, id, history)
    recalibrated, summary, warnings = recalibrate_table(model, table)
    recalibrated.save(out)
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
    """Loads the model, and reads the file of later rows as that model reads its columns."""
    from wauc.data.table.reader import read_table
    from wauc.deploy.monitoring.labelled import LaterTable
    from wauc.deploy.storage.loading import load_model

    model = load_model(folder, dataset)
    missing = model.schema.missing if model.schema else []
    dialect = dialect.model_copy(update={"missing": missing})
    sheet = read_table(file, dialect, [label or model.roles.label])
    return model, LaterTable(sheet, label, as_of, id_column, model.read_history(history, dialect))
