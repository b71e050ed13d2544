"""`wauc evaluate`: the metrics of any model's scores in a file."""

from collections.abc import Iterator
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
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

_FOLDS = 10


def evaluate_file(
    path: Path, validation: Path | None, label: str, names: list[str], positive: list[str], spec: str, dialect: Dialect
) -> dict[str, dict[str, Any]]:
    """The metrics of each column of scores. Thresholds are fitted on `validation`, or else cross-fitted."""
    costs = None if per_row_costs(spec) else Costs(spec, read_cost_set(spec, Path(spec)))
    files = [validation, path] if validation and validation.resolve() != path.resolve() else [path]
    sheets = [read_table(file, dialect, [label, *names]) for file in files]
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
    if fitting is judged:
        say("Each row is judged at thresholds that were fitted on other rows of the file.")
    return {name: _metrics(parts[0], _scores(fitting, name), parts[-1], _scores(judged, name)) for name in names}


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
    lost, averages = np.empty(len(rows)), {"wauc": 0.0, "cost": 0.0}
    for fitted_on, judged in _folds(rows.labels, scores) if fitting is rows else [(_all(fitting), _all(rows))]:
        rule = DecisionRule.fit(fitting.among(fitted_on), fitting_scores[fitted_on], "empirical")
        lost[judged] = rule.informed_losses(rows.among(judged), scores[judged])
        of_fold = rule.metrics(rows.among(judged), scores[judged])
        for name in averages:
            averages[name] += of_fold[name] * len(judged) / len(rows)
    ranked, constant = rows.ranking(scores).evaluate(rows.costs.values), rows.total(rows.constant_losses())
    metrics: dict[str, Any] = averages | {"auc": ranked.auc, "cost_oracle": ranked.cost_oracle} | undefined
    metrics["savings"] = 1 - rows.total(lost) / constant if constant else np.nan
    if rows.costs.in_money:
        metrics |= {"money_lost": rows.total(lost), "money_saved": constant - rows.total(lost)}
    return metrics | {"rows": len(scores), "positives": int(rows.labels.sum())}


def _all(rows: PricedRows) -> np.ndarray:
    return np.arange(len(rows))


def _folds(labels: np.ndarray, scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each stratified fold, the rows that fit its thresholds and its own. The file's order plays no part."""
    from sklearn.model_selection import StratifiedKFold

    rarer = int(np.bincount(labels, minlength=2).min())
    if rarer < 2:
        raise InputError(f"one class has only {counted(rarer, 'row')}, too few to fit thresholds. Give --validation")
    order = np.lexsort((scores, labels))
    for others, held in StratifiedKFold(min(_FOLDS, rarer), shuffle=True, random_state=0).split(order, labels[order]):
        yield order[others], order[held]
