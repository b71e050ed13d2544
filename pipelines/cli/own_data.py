"""The commands that take a file of the user's."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wauc.errors import InputError

from .app import COSTS_HELP, Assignments, CapacityOption, InProcess, OtherCosts, app, option

if TYPE_CHECKING:
    from wauc.data.log import Log
    from wauc.data.table.sheet import Sheet
    from wauc.deploy.model import Model
    from wauc.settings.datasets import Dialect

# The exit status of `monitor --fail`, apart from those of a crash and of bad input.
_FALLS_SHORT = 3
Positive = Annotated[list[str] | None, option("VALUE", "The positive label. Without it, more than two stay apart.")]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if it is found wrongly.")]
SheetName = Annotated[str | None, option("NAME", "Which sheet of a workbook to read.")]
Decimal = Annotated[str | None, option(".|,", "The decimal mark, where the file leaves it open.")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]

_KEEP_HELP = "Confirm that this column will be there, and like this, when rows are decided."
_DEFAULT_COSTS_HELP = "Default: uniform(0,1), or `errors` for more than two classes."
_LIVE_HELP = "Decide each row alone, by the cut that fills the capacity on average."
History = Annotated[Path | None, option("FILE", "The whole log, in place of the history that the model carries.")]


def _dialect(encoding: str | None, decimal: str | None, day_first: bool | None, sheet: str | None) -> "Dialect":
    from wauc.settings.datasets import Dialect

    try:
        return Dialect.parse({"encoding": encoding, "decimal": decimal, "day_first": day_first, "sheet": sheet})
    except InputError as error:
        raise InputError(f"--{error}") from None


@app.command()
def compare(
    path: Annotated[Path, typer.Argument(help="A table, a folder of tables, or a folder of images for each class.")],
    out: Annotated[Path, option("DIR", "Where the study goes.")],
    label: Annotated[str | None, option("COL", "The column to predict.")] = None,
    positive: Positive = None,
    drop: Annotated[list[str] | None, option("COL", "A column that is no feature.")] = None,
    keep: Annotated[list[str] | None, option("COL", _KEEP_HELP)] = None,
    costs: Annotated[list[str] | None, option("SPEC", f"{COSTS_HELP} {_DEFAULT_COSTS_HELP}")] = None,
    capacity: CapacityOption = None,
    baseline: Annotated[list[str] | None, option("COL", "Your present score or rule, to compare with.")] = None,
    live: Annotated[bool | None, typer.Option(help=_LIVE_HELP)] = None,
    champion: Annotated[Path | None, option("MODEL", "The model in use. Says whether to switch from it.")] = None,
    monotone: Annotated[list[str] | None, option("COL=+|-", "More of it may only raise, or lower, the score.")] = None,
    segment: Annotated[list[str] | None, option("COL", "Give the figures for each of its groups.")] = None,
    protect: Annotated[list[str] | None, option("COL", "The same, and keep it from the model.")] = None,
    reason: Annotated[list[str] | None, option("COL,COL=TEXT", "Your wording of these columns' reason.")] = None,
    weight: Annotated[str | None, option("COL", "How many real rows each row stands for.")] = None,
    true_share: Annotated[str | None, option("SHARE", "The real share of positives, if downsampled.")] = None,
    test: Annotated[Path | None, option("FILE", "The test rows. No model learns from them.")] = None,
    cut: Annotated[
        list[str] | None, option("DATE", "With --time: where the test rows start. An earlier one starts validation.")
    ] = None,
    ensemble_size: Annotated[int | None, typer.Option(min=1, help="The most members of the ensemble.")] = None,
    methods: Annotated[str | None, typer.Option(metavar="A,B")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="For each method.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1)] = None,
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    folds: Annotated[
        int | None, typer.Option(min=1, help="Default: 5, or fewer if large. 1 is a single split.")
    ] = None,
    race: Annotated[bool | None, typer.Option(help="Give beaten methods less time. Default: for tables.")] = None,
    sample: Annotated[bool | None, typer.Option(help="Thin out a large table's common class. Default: yes.")] = None,
    time_budget: Annotated[float | None, option("SECONDS", "Search this long, in place of equal trials.")] = None,
    refit: Annotated[bool | None, typer.Option(help="Train the winner again on all rows. Default: for tables.")] = None,
    group: Annotated[str | None, option("COL", "Keep rows that share this in one split.")] = None,
    time: Annotated[str | None, option("COL", "Train on the past, and test on the future.")] = None,
    entity: Annotated[list[str] | None, option("COL", "With --time: use this customer's or card's history.")] = None,
    label_delay: Annotated[str | None, option("LENGTH", "How long a label takes to be known, as 7d or 3mo.")] = None,
    as_of: Annotated[str | None, option("DATE", "When the labels were read. Default: the last row's time.")] = None,
    window: Annotated[list[str] | None, option("LENGTH", "A window of the history. Default: by the data.")] = None,
    amount: Annotated[list[str] | None, option("COL", "Compare this with the entity's usual. Default: found.")] = None,
    rows_are: Annotated[str | None, option("NOUN", "What reasons call the rows, such as payments.")] = None,
    text: Annotated[list[str] | None, option("COL", "Read as free text, if that is not found by itself.")] = None,
    category: Annotated[list[str] | None, option("COL", "Read as `categories`, not numbers.")] = None,
    missing: Annotated[list[str] | None, option("VALUE", "A value that means missing.")] = None,
    image: Annotated[str | None, option("COL", "The table lists images, and this has their paths.")] = None,
    backbone: Annotated[str | None, option("NAME", "A pretrained model of the images, or of the text.")] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    assignments: Assignments = None,
    in_process: InProcess = False,
) -> None:
    """Compare methods on your own data, and leave an ordinary study behind."""
    options = dict(locals())
    from ..config.scaffold import parse_assignments
    from ..workflow.creation import compare_file

    compare_file(path, out, options, parse_assignments(assignments or []), in_process)


@app.command()
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="A table, or images.")],
    out: Annotated[Path, option("FILE", "CSV, TSV, JSON Lines, Parquet or Feather, by its ending.")],
    costs: OtherCosts = None,
    capacity: CapacityOption = None,
    history: History = None,
    live: Annotated[bool | None, typer.Option(help=_LIVE_HELP)] = None,
    explain: Annotated[int, typer.Option(metavar="N", min=0, help="Add each row's N main reasons.")] = 0,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", envvar="RAY_ADDRESS", help="Score a folder on this Ray cluster.")
    ] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Add the winner's `score`, `decision` and `chance` to a new file."""
    from ..export import predict as prediction
    from ..workflow.clustered import scoring_mapper

    dialect = _dialect(encoding, decimal, day_first, sheet)
    mapper_for = partial(scoring_mapper, address if file.is_dir() else None)
    prediction.predict(folder, file, out, costs, dataset, dialect, capacity, explain, history, mapper_for, live)


@app.command()
def monitor(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="Later rows with their labels, and perhaps the decisions of `predict`.")],
    label: Annotated[str | None, option("COL", "Default: as in training.")] = None,
    capacity: CapacityOption = None,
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
    from wauc.deploy.monitoring import monitor_sheet

    from ..export.destination import check_destination

    if out:
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--out must end in .html, got {out}")
        check_destination(out, folder, [file, history])
    model, rows, log = _labelled_rows(
        folder, dataset, file, label, history, _dialect(encoding, decimal, day_first, sheet)
    )
    performance = monitor_sheet(model, rows, label, capacity or None, log, period)
    print(_as_json(asdict(performance)) if as_json else performance.verdict)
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
    history: History = None,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Fit a model's chances and decision rule to newly labelled rows, with no training."""
    from wauc.common.messages import say, warn
    from wauc.deploy.recalibration import recalibrate_sheet

    from ..export.destination import check_destination

    check_destination(out, folder, [file, history])
    model, rows, log = _labelled_rows(
        folder, dataset, file, label, history, _dialect(encoding, decimal, day_first, sheet)
    )
    model, summary, warnings = recalibrate_sheet(model, rows, label, log)
    model.save(out)
    for warning in warnings:
        warn(warning)
    say(f"{summary} Wrote {out}")


def _labelled_rows(
    folder: Path, dataset: str | None, file: Path, label: str | None, history: Path | None, dialect: "Dialect"
) -> "tuple[Model, Sheet, Log | None]":
    from wauc.data.table.reader import read_table
    from wauc.deploy.loading import load_model

    model = load_model(folder, dataset)
    dialect = dialect.model_copy(update={"missing": model.schema.missing if model.schema else []})
    return model, read_table(file, dialect, [label or model.roles.label]), model.read_history(history, dialect)


@app.command()
def evaluate(
    file: Path,
    label: Annotated[str, typer.Option(metavar="COL")],
    score: Annotated[list[str], option("COL", "Give it again to compare several.")],
    costs: Annotated[str, option("SPEC", COSTS_HELP)] = "uniform(0,1)",
    positive: Positive = None,
    validation: Annotated[Path | None, option("FILE", "Other rows, to fit thresholds on.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Give the metrics of any model's scores."""
    from ..report.outside_scores import evaluate_file

    dialect = _dialect(encoding, decimal, None, sheet)
    results = evaluate_file(file, validation, label, list(dict.fromkeys(score)), positive or [], costs, dialect)
    if as_json:
        print(_as_json(results if len(results) > 1 else results[score[0]]))
        return
    lines = [["", *results]] * (len(results) > 1)
    for name, first in results[score[0]].items():
        lines.append([name, *(f"{it[name]:,.{6 * isinstance(first, float)}f}" for it in results.values())])
    width = max(len(cell) for line in lines for cell in line)
    print(*(" ".join(cell.ljust(max(width, 12)) for cell in line).rstrip() for line in lines), sep="\n")


def _as_json(figures: dict[str, Any]) -> str:
    """JSON has no NaN or infinity."""
    return json.dumps(json.loads(json.dumps(figures), parse_constant=lambda name: None))
