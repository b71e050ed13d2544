"""`wauc evaluate`: the metrics of any model's scores in a file."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from wauc.common.messages import counted, say
from wauc.data.costs import read_cost_set
from wauc.data.table.labels import read_labels
from wauc.data.table.numbers import read_numbers
from wauc.data.table.reader import read_table
from wauc.data.table.sheet import Sheet
from wauc.decisions.costs import Costs, odd_amounts, per_row_costs, row_cost_set
from wauc.decisions.pricing import PricedRows
from wauc.decisions.rule import DecisionRule
from wauc.settings.datasets import Dialect


def evaluate_file(
    path: Path, validation: Path | None, label: str, names: list[str], positive: list[str], spec: str, dialect: Dialect
) -> dict[str, dict[str, Any]]:
    """The metrics of each column of scores. Thresholds are fitted on `validation`, or else on the file's own rows."""
    costs = None if per_row_costs(spec) else Costs(spec, read_cost_set(spec, Path(spec)))
    sheets = [read_table(file, dialect, [label, *names]) for file in dict.fromkeys((validation or path, path))]
    matrix, parts = None if costs else per_row_costs(spec, sheets[0].headers), []
    for sheet in sheets:
        row_costs = matrix.of(cache(partial(_amounts, sheet, sheets[0])), len(sheet)) if matrix else None
        if matrix and row_costs is not None:
            costs = costs or Costs(spec, row_cost_set(matrix, row_costs, 50), matrix)
        assert costs is not None
        parts.append(PricedRows(costs, read_labels(sheet, label, positive).astype(np.int8), row_costs))
        for note in sheet.notes:
            say(note)
    say(f"Costs: {parts[0].costs.describe()}")
    fitting, judged = sheets[0], sheets[-1]
    results = {name: _metrics(parts[0], _scores(fitting, name), parts[-1], _scores(judged, name)) for name in names}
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


def _metrics(fitting: PricedRows, fitting_scores: np.ndarray, rows: PricedRows, scores: np.ndarray) -> dict[str, Any]:
    undefined = {}
    if min(scores.min(), fitting_scores.min()) < 0 or max(scores.max(), fitting_scores.max()) > 1:
        say("Some scores lie outside [0, 1], where WAUC is not defined.")
        # Calibration takes scores in [0, 1], and any rising map keeps the decisions.
        centre, spread, undefined = fitting_scores.mean(), fitting_scores.std() or 1, {"wauc": np.nan}
        fitting_scores, scores = (expit((own - centre) / spread / 4) for own in (fitting_scores, scores))
    rule = DecisionRule.fit(fitting, fitting_scores, "empirical")
    metrics = rule.metrics(rows, scores) | undefined
    if rows.costs.in_money:
        lost = rule.informed_losses(rows, scores)
        metrics |= {"money_lost": rows.total(lost), "money_saved": rows.total(rows.constant_losses() - lost)}
    return metrics | {"rows": len(scores), "positives": int(rows.labels.sum())}
