"""Every trial of a study, with its settings and validation metrics."""

import math
from typing import Any, NamedTuple

from ...common.escaping import csv_text
from ...comparison.comparison import Comparison
from ...comparison.criterion import Criterion
from ...comparison.record import Record
from ...comparison.result import ENSEMBLE, Result
from ...comparison.study_metrics import requested_metrics
from ...decisions.calibration import to_scores
from ...decisions.metrics import Metric

# The validation metrics that every trial's row has, from its best epoch.
_METRICS = ("cost", "wauc", "auc", "objective")


class _ListedTrial(NamedTuple):
    id: str
    # The name of the candidate that it is a trial of.
    candidate: str
    # Whether it has the settings that were chosen for that candidate.
    is_chosen: bool


def trials_csv(comparisons: list[Comparison]) -> str:
    """The text of trials.csv. A refit has no validation rows, and so no line."""
    return csv_text(_row(comparison, trial) for comparison in comparisons for trial in _listed_trials(comparison))


def comparable_trials(comparison: Comparison, result: Result) -> list[Record]:
    """The trials of a result's search that were validated on the same rows, after learning from the same rows."""
    records = [comparison.records[trial] for trial in result.heats or result.searched]
    return [record for record in records if record.sample == records[0].sample]


def _listed_trials(comparison: Comparison) -> list[_ListedTrial]:
    """Each candidate's trials, and then those that only the ensemble needed."""
    listed = []
    for result in comparison.results:
        if result.method == ENSEMBLE:
            continue
        finals = {trial for members in result.finals for trial in members}
        for trial in result.trials:
            if trial not in result.refits:
                listed.append(_ListedTrial(trial, result.name, is_chosen=trial in finals))

    candidate_of = {trial.id: trial.candidate for trial in listed}
    for result in comparison.results:
        if result.method == ENSEMBLE:
            listed += _further_seeds_of_members(result, candidate_of)
    return listed


def _further_seeds_of_members(ensemble: Result, candidate_of: dict[str, str]) -> list[_ListedTrial]:
    """The further seeds of the members that are not the best of their candidate, and so are not listed yet."""
    listed = []
    for members in ensemble.finals[1:]:
        for first_seed_trial, trial in zip(ensemble.finals[0], members, strict=True):
            if trial not in candidate_of:
                listed.append(_ListedTrial(trial, candidate_of[first_seed_trial], is_chosen=False))
    return listed


def _requested_figures(comparison: Comparison, trial: _ListedTrial) -> dict[str, float]:
    """The best epoch's validation figures by the criterion and by `report.metrics`, where those have a function.

    Only the criterion's is in the record. The others come from the stored scores, which only a completed trial has.
    """
    record = comparison.records[trial.id]
    figures = {}
    for name in requested_metrics(comparison.params):
        metric = comparison.metrics[name]
        if not metric.function:
            continue
        if record.history and name in record.best:
            figures[f"val_{name}"] = record.best[name]
        elif record.status == "completed":
            figures[f"val_{name}"] = _from_stored_scores(comparison, trial, metric)
        else:
            figures[f"val_{name}"] = math.nan
    return figures


def _from_stored_scores(comparison: Comparison, trial: _ListedTrial, metric: Metric) -> float:
    """The figure that the trial's best epoch would have had, if the metric had been the criterion."""
    scores = to_scores(comparison.store.logits(trial.id)["val"])
    thresholds = next(result.thresholds for result in comparison.results if result.name == trial.candidate)
    criterion = Criterion.of(comparison.data, comparison.costs, metric, fixed_thresholds=thresholds == "fixed")
    return criterion.on_first(len(scores))(scores)[metric.name]


def _row(comparison: Comparison, trial: _ListedTrial) -> dict[str, Any]:
    record = comparison.records[trial.id]
    row: dict[str, Any] = {
        "dataset": comparison.dataset,
        "costs": comparison.costs.spec,
        "method": trial.candidate,
        "status": record.status,
        "seconds": round(record.seconds, 3),
        **{f"val_{metric}": record.best[metric] if record.history else "" for metric in _METRICS},
        **_requested_figures(comparison, trial),
        "best_epoch": record.best_epoch if record.history else "",
        "chosen": trial.is_chosen,
        "seed": record.seed,
        "folds": record.folds or comparison.data.folds,
        "sample": record.sample or "",
        "trial": record.id,
        "error": record.error,
    }
    # A setting with the name of one of those columns gets a prefix.
    settings = {f"setting.{name}" if name in row else name: value for name, value in record.settings.items()}
    return row | settings
