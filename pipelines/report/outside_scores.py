"""`wauc evaluate`: the metrics of any model's scores in a file."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wauc.common.messages import counted, say
from wauc.data.costs import read_cost_set
from wauc.data.table.labels import read_labels
from wauc.data.table.numbers import read_numbers
from wauc.data.table.reader import read_table
from wauc.data.table.sheet import Sheet
from wauc.decisions.cost_matrix import CostMatrix
from wauc.decisions.costs import Costs, odd_amounts, per_row_costs, row_cost_set
from wauc.decisions.metrics import built_in_metrics
from wauc.decisions.pricing import PricedRows
from wauc.decisions.ranking import MAX_FPR
from wauc.decisions.rule import DecisionRule
from wauc.errors import InputError
from wauc.settings.datasets import Dialect

# With no file of validation rows, thresholds are cross-fitted in this many folds.
_FOLDS = 10
# Per-row costs are summed up in a cost set of this size, for WAUC.
_COST_SET_SIZE = 50


class _Scored(NamedTuple):
    """A file's rows, with one column of scores."""

    rows: PricedRows
    scores: np.ndarray


class _Fold(NamedTuple):
    """The numbers of the rows that fit some thresholds, and of the rows that are evaluated at those thresholds."""

    fitting: np.ndarray
    evaluated: np.ndarray


def evaluate_file(
    path: Path,
    validation: Path | None,
    label: str,
    names: list[str],
    positive: list[str],
    spec: str,
    dialect: Dialect,
    max_fpr: float | None = None,
) -> dict[str, dict[str, float]]:
    """The metrics of each column of scores, by its name.

    Args:
        path: The file of the rows to evaluate.
        validation: A file of other rows, on which the thresholds are fitted. Without one, they are cross-fitted.
        label: The column of labels.
        names: The columns of scores.
        positive: The labels that count as positive. If empty, they are inferred.
        spec: The specification of the costs.
        dialect: How to read the files.
        max_fpr: The false positive rate up to which the partial AUC is taken, if not the usual one.
    """
    if max_fpr is None:
        max_fpr = MAX_FPR
    if not 0 < max_fpr <= 1:
        raise InputError(f"--max-fpr must be above 0 and at most 1, got {max_fpr:g}")
    # Before the files are read, so that a mistake in the costs is found at once.
    shared_costs = None if per_row_costs(spec) else Costs(spec, read_cost_set(spec, Path(spec)))
    files = [path]
    if validation and validation.resolve() != path.resolve():
        files = [validation, path]
    sheets = [read_table(file, dialect, [label, *names]) for file in files]
    fitting_sheet = sheets[0]
    evaluated_sheet = sheets[-1]

    fitting_rows = _priced_rows(fitting_sheet, fitting_sheet, label, positive, spec, shared_costs)
    if evaluated_sheet is fitting_sheet:
        evaluated_rows = fitting_rows
    else:
        evaluated_rows = _priced_rows(evaluated_sheet, fitting_sheet, label, positive, spec, fitting_rows.costs)
    say(f"Costs: {fitting_rows.costs.describe()}")
    if evaluated_sheet is fitting_sheet:
        say("Each row is judged at thresholds that were fitted on other rows of the file.")

    metrics = {}
    for name in names:
        fitting = _Scored(fitting_rows, _scores(fitting_sheet, name))
        evaluated = _Scored(evaluated_rows, _scores(evaluated_sheet, name))
        metrics[name] = _metrics(fitting, evaluated, max_fpr)
    return metrics


def _priced_rows(
    sheet: Sheet, fitting_sheet: Sheet, label: str, positive: list[str], spec: str, costs: Costs | None
) -> PricedRows:
    """A file's labels and costs. If the `costs` are not known yet, they are per row, and these rows settle them."""
    if costs is None:
        matrix = per_row_costs(spec, sheet.headers)
        assert matrix is not None
        row_costs = _row_costs(matrix, sheet, fitting_sheet)
        costs = Costs(spec, row_cost_set(matrix, row_costs, _COST_SET_SIZE), matrix)
    elif isinstance(costs.per_row, CostMatrix):
        row_costs = _row_costs(costs.per_row, sheet, fitting_sheet)
    else:
        row_costs = None
    labels = read_labels(sheet, label, positive).astype(np.int8)
    for note in sheet.notes:
        say(note)
    return PricedRows(costs, labels, row_costs)


def _row_costs(matrix: CostMatrix, sheet: Sheet, fitting_sheet: Sheet) -> np.ndarray:
    # The cache has each column read, and its odd amounts reported, once.
    return matrix.of(cache(partial(_amounts, sheet, fitting_sheet)), len(sheet))


def _amounts(sheet: Sheet, fitting_sheet: Sheet, name: str) -> np.ndarray:
    """A column of amounts. An empty cell takes the median of the rows that fit the thresholds."""
    values = read_numbers(sheet, name)
    median = float(np.nanmedian(read_numbers(fitting_sheet, name)))
    for treatment, is_odd in odd_amounts(values, median).items():
        if is_odd.any():
            say(f"{name}: {counted(int(is_odd.sum()), 'row')} {treatment}.")
    return np.where(np.isnan(values), median, values)


def _scores(sheet: Sheet, name: str) -> np.ndarray:
    scores = read_numbers(sheet, name)
    sheet.require(name, ~np.isnan(scores), "{} is no score. Fill it in, or remove the row")
    return scores


def _metrics(fitting: _Scored, evaluated: _Scored, max_fpr: float) -> dict[str, float]:
    """The metrics of one column of scores."""
    is_in_unit_range = all(scored.scores.min() >= 0 and scored.scores.max() <= 1 for scored in (fitting, evaluated))
    if not is_in_unit_range:
        say("Some scores lie outside [0, 1], where WAUC is not defined.")
        fitting, evaluated = _into_unit_range(fitting, evaluated)

    rows = evaluated.rows
    metrics, losses = _at_fitted_thresholds(fitting, evaluated)
    if not is_in_unit_range:
        metrics["wauc"] = np.nan
    at_best_thresholds = rows.ranking(evaluated.scores).evaluate(rows.costs.values)
    metrics["auc"] = at_best_thresholds.auc
    for name, metric in built_in_metrics(max_fpr).items():
        if metric.function:
            metrics[name] = metric.function(rows, evaluated.scores)
    metrics["cost_oracle"] = at_best_thresholds.cost_oracle

    lost = rows.total(losses)
    lost_by_constant = rows.total(rows.constant_losses())
    metrics["savings"] = 1 - lost / lost_by_constant if lost_by_constant else np.nan
    if rows.costs.in_money:
        metrics["money_lost"] = lost
        metrics["money_saved"] = lost_by_constant - lost
    metrics["rows"] = len(rows)
    metrics["positives"] = int(rows.labels.sum())
    return metrics


def _into_unit_range(fitting: _Scored, evaluated: _Scored) -> tuple[_Scored, _Scored]:
    """Both sets of scores under one rising map into [0, 1]. Calibration needs that range, and the decisions stay."""
    centre = fitting.scores.mean()
    spread = fitting.scores.std() or 1

    def squeezed(scored: _Scored) -> _Scored:
        return _Scored(scored.rows, expit((scored.scores - centre) / spread / 4))

    return squeezed(fitting), squeezed(evaluated)


def _at_fitted_thresholds(fitting: _Scored, evaluated: _Scored) -> tuple[dict[str, float], np.ndarray]:
    """The WAUC and the cost, and each row's loss, at thresholds that other rows gave."""
    count = len(evaluated.rows)
    if fitting.rows is evaluated.rows:
        folds = list(_folds(evaluated.rows.labels, evaluated.scores))
    else:
        folds = [_Fold(np.arange(len(fitting.rows)), np.arange(count))]

    means = {"wauc": 0.0, "cost": 0.0}
    losses = np.empty(count)
    for fold in folds:
        rule = DecisionRule.fit(fitting.rows.among(fold.fitting), fitting.scores[fold.fitting], "empirical")
        rows = evaluated.rows.among(fold.evaluated)
        scores = evaluated.scores[fold.evaluated]
        losses[fold.evaluated] = rule.informed_losses(rows, scores)
        of_fold = rule.metrics(rows, scores)
        for name in means:
            means[name] += of_fold[name] * len(rows) / count
    return means, losses


def _folds(labels: np.ndarray, scores: np.ndarray) -> Iterator[_Fold]:
    """Stratified folds, in which the file's order plays no part."""
    from sklearn.model_selection import StratifiedKFold

    rarer = int(np.bincount(labels, minlength=2).min())
    if rarer < 2:
        raise InputError(f"one class has only {counted(rarer, 'row')}, too few to fit thresholds. Give --validation")
    order = np.lexsort((scores, labels))
    splitter = StratifiedKFold(min(_FOLDS, rarer), shuffle=True, random_state=0)
    for others, held_out in splitter.split(order, labels[order]):
        yield _Fold(order[others], order[held_out])
