"""The commands that take a file of the user's."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wauc.errors import InputError

from .app import COSTS_HELP, Assignments, DayFirst, Decimal, Encoding, InProcess, Positive, SheetName, app

if TYPE_CHECKING:
    from wauc.settings.datasets import Dialect


def _dialect(encoding: str | None, decimal: str | None, day_first: bool | None, sheet: str | None) -> "Dialect":
    from wauc.settings.datasets import Dialect

    try:
        return Dialect.parse({"encoding": encoding, "decimal": decimal, "day_first": day_first, "sheet": sheet})
    except InputError as error:
        raise InputError(f"--{error}") from None


@app.command()
def compare(
    path: Annotated[Path, typer.Argument(help="A table, a folder of tables, or a folder of images for each class.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the study goes.")],
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    positive: Positive = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="COL", help="A column that is no feature.")] = None,
    costs: Annotated[
        list[str] | None, typer.Option(metavar="SPEC", help=f"{COSTS_HELP} Default: uniform(0,1).")
    ] = None,
    methods: Annotated[str | None, typer.Option(metavar="A,B")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="For each method.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1)] = None,
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    folds: Annotated[
        int | None, typer.Option(min=1, help="Default: 5, and fewer for large tables. 1 is a single split.")
    ] = None,
    time_budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search for this long, in place of equal trials.")
    ] = None,
    refit: Annotated[bool | None, typer.Option(help="Train the winner again on all rows. Default: for tables.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COL", help="Keep rows that share this in one split.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COL", help="Train on the past, and test on the future.")] = None,
    category: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Read as `categories`, not numbers.")
    ] = None,
    missing: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A value that means missing.")] = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help="For images: train on this pretrained model's features.")
    ] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    assignments: Assignments = None,
    in_process: InProcess = False,
) -> None:
    """Compare methods on your own data, and leave an ordinary study behind."""
    from ..config.scaffold import parse_assignments
    from ..workflow.creation import compare_file

    dataset: dict[str, Any] = {"label": label, "positive": positive, "drop": drop, "group": group, "time": time}
    dataset |= {
        "backbone": backbone,
        "categories": category,
        "missing": missing,
        "encoding": encoding,
        "decimal": decimal,
        "day_first": day_first,
        "sheet": sheet,
    }
    options: dict[str, Any] = {"costs": costs, "methods": methods, "trials": trials, "seeds": seeds, "epochs": epochs}
    options |= {"folds": folds, "time_budget": time_budget, "refit": refit}
    compare_file(path, out, dataset, options, parse_assignments(assignments or []), in_process)


@app.command()
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="A table, or images.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or Feather, by its ending.")],
    costs: Annotated[str | None, typer.Option(metavar="SPEC", help=f"{COSTS_HELP} Default: the study's first.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Add the winner's `score` and `decision` to a new file."""
    from ..export import predict as prediction

    prediction.predict(folder, file, out, costs, dataset, _dialect(encoding, decimal, day_first, sheet))


@app.command()
def evaluate(
    file: Path,
    label: Annotated[str, typer.Option(metavar="COL")],
    score: Annotated[str, typer.Option(metavar="COL")],
    costs: Annotated[str, typer.Option(metavar="SPEC", help=COSTS_HELP)] = "uniform(0,1)",
    positive: Positive = None,
    validation: Annotated[Path | None, typer.Option(metavar="FILE", help="Other rows, to fit thresholds on.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Give the metrics of any model's scores."""
    from ..report.outside_scores import evaluate_file

    metrics = evaluate_file(
        file, validation, label, score, positive or [], costs, _dialect(encoding, decimal, None, sheet)
    )
    if as_json:
        print(json.dumps({name: None if math.isnan(value) else value for name, value in metrics.items()}))
    else:
        print(*(f"{name:<12} {value:,.{6 * isinstance(value, float)}f}" for name, value in metrics.items()), sep="\n")
