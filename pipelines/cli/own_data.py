"""The commands that take a file of the user's."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wauc.errors import InputError

from .app import (
    COSTS_HELP,
    Assignments,
    CapacityOption,
    DayFirst,
    Decimal,
    Encoding,
    InProcess,
    Positive,
    SheetName,
    app,
)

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
    capacity: CapacityOption = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Your present score or rule, to compare with. It is no feature."),
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COL", help="How many real rows each row stands for.")] = None,
    true_share: Annotated[
        str | None, typer.Option(metavar="SHARE", help="The real share of positives, if the file was downsampled.")
    ] = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="The test rows. No model learns from them.")] = None,
    cut: Annotated[
        list[str] | None,
        typer.Option(metavar="DATE", help="With --time: where the test rows start. An earlier one starts validation."),
    ] = None,
    ensemble_size: Annotated[int | None, typer.Option(min=1, help="The most members of the ensemble.")] = None,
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
    dataset |= {"baselines": baseline, "weight": weight, "true_share": true_share, "test": test, "cuts": cut}
    options: dict[str, Any] = {"costs": costs, "methods": methods, "trials": trials, "seeds": seeds, "epochs": epochs}
    options |= {
        "folds": folds,
        "time_budget": time_budget,
        "refit": refit,
        "capacity": capacity,
        "ensemble_size": ensemble_size,
    }
    compare_file(path, out, dataset, options, parse_assignments(assignments or []), in_process)


@app.command()
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="A table, or images.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="CSV, TSV, JSON Lines, Parquet or Feather, by its ending.")],
    costs: Annotated[str | None, typer.Option(metavar="SPEC", help=f"{COSTS_HELP} Default: the study's first.")] = None,
    capacity: CapacityOption = None,
    explain: Annotated[int, typer.Option(metavar="N", min=0, help="Add each row's N main reasons.")] = 0,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Add the winner's `score` and `decision` to a new file."""
    from ..export import predict as prediction

    prediction.predict(
        folder, file, out, costs, dataset, _dialect(encoding, decimal, day_first, sheet), capacity, explain
    )


@app.command()
def monitor(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study, or a model from its `model` folder.")],
    file: Annotated[Path, typer.Argument(help="Later rows with their labels, and perhaps the decisions of `predict`.")],
    label: Annotated[str | None, typer.Option(metavar="COL", help="Default: as in training.")] = None,
    capacity: CapacityOption = None,
    dataset: Annotated[str | None, typer.Option(help="Whose winner to use, if the study has several.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Tell what the deployed model really saved, beside its promise."""
    from dataclasses import asdict

    from wauc.common.messages import warn
    from wauc.data.table.reader import read_table
    from wauc.model.loading import load_model
    from wauc.report.monitoring import monitor_sheet

    model, dialect = load_model(folder, dataset), _dialect(encoding, decimal, day_first, sheet)
    dialect = dialect.model_copy(update={"missing": model.schema.missing if model.schema else []})
    outcome = monitor_sheet(model, read_table(file, dialect, [label or model.roles.label]), label, capacity)
    print(_as_json(asdict(outcome)) if as_json else outcome.verdict)
    for warning in outcome.warnings:
        warn(warning)


@app.command()
def evaluate(
    file: Path,
    label: Annotated[str, typer.Option(metavar="COL")],
    score: Annotated[list[str], typer.Option(metavar="COL", help="Give it again to compare several.")],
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
