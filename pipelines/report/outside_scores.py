"""`wauc evaluate`: the metrics of any model's scores in a file."""

from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from wauc.common.messages import counted, say
from wauc.data.costs import Costs, odd_amounts, per_row_costs, read_cost_set, row_cost_set
from wauc.data.table.labels import read_labels
from wauc.data.table.numbers import read_numbers
from wauc.data.table.reader import read_table
from wauc.data.table.sheet import Sheet
from wauc.decisions.priced import Priced
from wauc.decisions.rule import DecisionRule
from wauc.metrics import evaluate, optimal_thresholds
from wauc.settings.datasets import Dialect


def evaluate_file(
    path: Path, validation: Path | None, label: str, names: list[str], positive: list[str], spec: str, dialect: Dialect
) -> dict[str, dict[str, Any]]:
    """For each column of scores. Thresholds are fitted on `validation`, or else on the file's own rows."""
    costs = None if per_row_costs(spec) else Costs(spec, read_cost_set(spec, Path(spec)))
    sheets, parts = (
        [read_table(file, dialect, [label, *names]) for file in dict.fromkeys((validation or path, path))],
        [],
    )
    for sheet in sheets:
        columns = cache(partial(_amounts, sheet, sheets[0]))
        if costs is None:
            per_row = per_row_costs(spec, sheet.headers)
            assert per_row is not None
            costs = Costs(spec, row_cost_set(per_row, columns, len(sheet), 50), per_row)
        parts.append(Priced.with_columns(costs, read_labels(sheet, label, positive).astype(np.int8), columns))
        for note in sheet.notes:
            say(note)
    say(f"Costs: {parts[0].costs.describe()}")
    results = {
        name: _metrics(parts[0], _scores(sheets[0], name), parts[-1], _scores(sheets[-1], name)) for name in names
    }
    if validation is None:
        say("The thresholds were fitted on these same rows, which flatters the cost. See --validation.")
    return results


def _amounts(sheet: Sheet, fitting: Sheet, name: str) -> np.ndarray:
    values, median = read_numbers(sheet, name), float(np.nanmedian(read_numbers(fitting, name)))
    for what, odd in odd_amounts(values, median).items():
        if odd.any():
            say(f"{name}: {counted(int(odd.sum()), 'row')} {what}.")
    return np.where(np.isnan(values), median, values)


def _scores(sheet: Sheet, name: str) -> np.ndarray:
    scores = read_numbers(sheet, name)
    sheet.require(name, ~np.isnan(scores), "{} is no score. Fill it in, or remove the row")
    return scores


def _metrics(fitting: Priced, fitting_scores: np.ndarray, rows: Priced, scores: np.ndarray) -> dict[str, Any]:
    values = rows.costs.values
    metrics = asdict(evaluate(rows.labels, scores, values, optimal_thresholds(fitting.labels, fitting_scores, values)))
    if min(scores.min(), fitting_scores.min()) < 0 or max(scores.max(), fitting_scores.max()) > 1:
        say("Some scores lie outside [0, 1], where WAUC is not defined.")
        # Calibration takes scores in [0, 1], and any rising map keeps the decisions.
        centre, spread = fitting_scores.mean(), fitting_scores.std() or 1
        fitting_scores, scores = (expit((it - centre) / spread / 4) for it in (fitting_scores, scores))
    if rows.costs.in_money:
        lost = DecisionRule.fit(fitting, fitting_scores, "empirical").informed_losses(rows, scores)
        metrics |= {"money_lost": rows.total(lost), "money_saved": rows.total(rows.constant_losses() - lost)}
        metrics["savings"] = rows.saving(lost)
    return metrics | {"rows": len(scores), "positives": int(rows.labels.sum())}
