"""Every trial of a study, with its settings and validation metrics."""

from collections.abc import Iterator
from typing import Any

from ...common.escaping import csv_text
from ...comparison.comparison import Comparison
from ...comparison.record import Record
from ...comparison.result import ENSEMBLE, Result

_METRICS = ("cost", "wauc", "auc", "objective")


def trials_csv(comparisons: list[Comparison]) -> str:
    """A refit has no validation rows, and so no line."""
    return csv_text(_row(comparison, *own) for comparison in comparisons for own in _trials(comparison))


def comparable_trials(comparison: Comparison, result: Result) -> list[Record]:
    """The trials of its search that were judged on the same rows, after learning from the same rows."""
    records = [comparison.records[trial] for trial in result.heats or result.searched]
    return [record for record in records if record.sample == records[0].sample]


def _trials(comparison: Comparison) -> Iterator[tuple[str, Record, bool]]:
    """Each trial with its candidate's name, and whether it has the settings that were chosen."""
    names: dict[str, str] = {}
    for result in (result for result in comparison.results if result.method != ENSEMBLE):
        finals = {trial for members in result.finals for trial in members}
        for trial in (trial for trial in result.trials if trial not in result.refits):
            names[trial] = result.name
            yield result.name, comparison.records[trial], trial in finals
    for result in (result for result in comparison.results if result.method == ENSEMBLE):
        for members in result.finals[1:]:
            pairs = zip(result.finals[0], members, strict=True)
            yield from ((names[first], comparison.records[it], False) for first, it in pairs if it not in names)


def _row(comparison: Comparison, name: str, record: Record, is_chosen: bool) -> dict[str, Any]:
    row: dict[str, Any] = {"dataset": comparison.dataset, "costs": comparison.costs.spec, "method": name}
    row |= {"status": record.status, "seconds": round(record.seconds, 3)}
    row |= {f"val_{metric}": record.best[metric] if record.history else "" for metric in _METRICS}
    row |= {"best_epoch": record.best_epoch if record.history else "", "chosen": is_chosen, "seed": record.seed}
    row |= {"folds": record.folds or comparison.data.folds, "sample": record.sample or ""}
    row |= {"trial": record.id, "error": record.error}
    return row | {f"setting.{key}" if key in row else key: value for key, value in record.settings.items()}
