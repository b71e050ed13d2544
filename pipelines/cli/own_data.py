"""The commands that compare methods, or evaluate scores, on a file of the user's."""

from pathlib import Path
from typing import Annotated

import typer

from .app import COSTS_HELP, Assignments, CapacityOption, InProcess, app, option
from .file_options import LIVE_HELP, DayFirst, Decimal, Encoding, SheetName, dialect_of, json_text

Positive = Annotated[list[str] | None, option("VALUE", "The positive label. Without it, more than two stay apart.")]
_CHAMPION_HELP = (
    "The model in use: a folder, or an address like models:/claims@winner. Says whether to switch. "
    "Default: any registered winner, which `none` replaces unchecked."
)
_KEEP_HELP = "Confirm that this column will be there, and like this, when rows are decided."
_DEFAULT_COSTS_HELP = "Default: uniform(0,1), or `errors` for more than two classes."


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
    live: Annotated[bool | None, typer.Option(help=LIVE_HELP)] = None,
    champion: Annotated[str | None, option("MODEL", _CHAMPION_HELP)] = None,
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
    id: Annotated[str | None, option("COL", "Each row's id, by which later rows are told from these.")] = None,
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
    from ..study.scaffold import parse_assignments
    from ..workflow.creation import compare_file

    compare_file(path, out, options, parse_assignments(assignments or []), in_process)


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

    dialect = dialect_of(encoding, decimal, None, sheet)
    results = evaluate_file(file, validation, label, list(dict.fromkeys(score)), positive or [], costs, dialect)
    if as_json:
        print(json_text(results if len(results) > 1 else results[score[0]]))
        return
    lines = [["", *results]] * (len(results) > 1)
    for name, first in results[score[0]].items():
        lines.append([name, *(f"{it[name]:,.{6 * isinstance(first, float)}f}" for it in results.values())])
    width = max(len(cell) for line in lines for cell in line)
    print(*(" ".join(cell.ljust(max(width, 12)) for cell in line).rstrip() for line in lines), sep="\n")
