"""The commands that compare methods, or evaluate scores, on a file of the user's."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from wauc.settings.shared_options import COSTS_HELP, MAX_FPR_OPTION, POSITIVE

from .app import AsJson, app, declared_option, option
from .file_options import Decimal, Encoding, SheetName, dialect_of, json_text

_LEAST_COLUMN_WIDTH = 12


class _BuiltWhenUsed(TyperCommand):
    """Stands for `compare` in `wauc --help`. The real command needs pydantic for its options, which is slow to load."""

    def make_context(self, *arguments: Any, **keywords: Any) -> Any:
        from .compare import build_command

        return build_command(self.help).make_context(*arguments, **keywords)


@app.command(cls=_BuiltWhenUsed)
def compare() -> None:
    """Compare methods on your own data. It leaves an ordinary study behind."""


@app.command()
def evaluate(
    file: Path,
    label: Annotated[str, typer.Option(metavar="COL")],
    score: Annotated[list[str], option("COL", "Give it again to compare several.")],
    costs: Annotated[str, option("SPEC", COSTS_HELP)] = "uniform(0,1)",
    positive: Annotated[list[str] | None, declared_option(POSITIVE)] = None,
    validation: Annotated[Path | None, option("FILE", "Other rows, to fit thresholds on.")] = None,
    max_fpr: Annotated[float | None, declared_option(MAX_FPR_OPTION)] = None,
    as_json: AsJson = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Give the metrics of any model's scores."""
    from ..report.outside_scores import evaluate_file

    dialect = dialect_of(encoding, decimal, None, sheet)
    columns = list(dict.fromkeys(score))
    metrics_by_column = evaluate_file(file, validation, label, columns, positive or [], costs, dialect, max_fpr)
    if not as_json:
        print(_metrics_table(metrics_by_column))
    elif len(columns) > 1:
        print(json_text(metrics_by_column))
    else:
        print(json_text(metrics_by_column[columns[0]]))


def _metrics_table(metrics_by_column: dict[str, dict[str, Any]]) -> str:
    """A row for each metric, and a column for each column of scores. Several columns get a header."""
    rows = []
    if len(metrics_by_column) > 1:
        rows.append(["", *metrics_by_column])
    first_column = next(iter(metrics_by_column.values()))
    for name, first_value in first_column.items():
        decimals = 6 if isinstance(first_value, float) else 0
        rows.append([name, *(f"{metrics[name]:,.{decimals}f}" for metrics in metrics_by_column.values())])
    width = max(_LEAST_COLUMN_WIDTH, *(len(cell) for row in rows for cell in row))
    return "\n".join(" ".join(cell.ljust(width) for cell in row).rstrip() for row in rows)
