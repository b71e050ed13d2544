"""Turns wauc's records and values into MLflow's metrics, parameters and tags, within MLflow's limits."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from wauc.comparison.record import Record
from wauc.comparison.result import Result
from wauc.decisions.metrics import dotted

if TYPE_CHECKING:
    from mlflow.entities import Metric, Param, RunTag

# The most characters that MLflow takes in a key, or in a run's name.
LONGEST_NAME = 250
# The most characters that MLflow takes in a parameter's value.
_LONGEST_PARAM = 6000
# Within MLflow's limit for a tag's value.
_LONGEST_TAG = 5000
# The entries of an epoch in a record's history that are no metric of the validation rows.
_NOT_METRICS = ("objective", "train_loss", "seconds")


def trial_params(record: Record) -> dict[str, object]:
    """The parameters of a trial's run: what was trained, with which options and which searched settings."""
    params: dict[str, object] = {
        "dataset": record.dataset,
        "costs": record.costs,
        "method": record.method,
        "seed": record.seed,
    }
    if record.folds:
        params["folds"] = record.folds
    if record.sample:
        params["sample"] = record.sample
    params["model"] = record.model["kind"]
    for name, value in record.options.items():
        params[f"train.{name}"] = value
    params["train.hidden"] = list(record.model["hidden"])
    params.update(record.settings)
    return params


def summary_params(result: Result) -> dict[str, object]:
    """The parameters of a summary's run: which method it is, in which comparison."""
    return {"dataset": result.dataset, "costs": result.costs, "method": result.name, "model": result.model}


def best_epoch_figures(record: Record) -> dict[str, float]:
    """The figures of a completed trial's best epoch, under names of their own. Empty for any other trial."""
    if record.status != "completed" or not record.history:
        return {}
    figures = _validation_figures(record.best, "best_val_")
    figures["best_val_objective"] = record.best["objective"]
    figures["best_epoch"] = record.best_epoch
    figures["seconds"] = record.seconds
    return figures


def curve_points(record: Record, epochs: Iterable[int]) -> list["Metric"]:
    """The points that these epochs, counted from 1, add to a trial's curves."""
    from mlflow.entities import Metric

    points = []
    for epoch in epochs:
        figures = record.history[epoch - 1]
        timestamp = milliseconds(record.started + figures["seconds"])
        curves = _validation_figures(figures, "val_")
        if "train_loss" in figures:
            curves["train_loss"] = figures["train_loss"]
        points += [Metric(key, value, timestamp, step=epoch) for key, value in curves.items()]
    return points


def _validation_figures(epoch: Mapping[str, float], prefix: str) -> dict[str, float]:
    """An epoch's validation metrics, by their keys."""
    return {metric_key(prefix, name): value for name, value in epoch.items() if name not in _NOT_METRICS}


def metric_key(prefix: str, name: str) -> str:
    """MLflow's key for a metric or a column of results.csv, with a prefix that says on which rows it is measured."""
    return valid_key(prefix + dotted(name))


def as_metrics(figures: Mapping[str, float]) -> list["Metric"]:
    """The finite figures, as metrics with a single step."""
    from mlflow.entities import Metric

    now = milliseconds()
    return [Metric(valid_key(name), value, now, step=0) for name, value in figures.items() if math.isfinite(value)]


def nan_metrics(keys: Iterable[str]) -> list["Metric"]:
    """A NaN for each key, which stands for a metric that no longer applies. MLflow cannot delete a metric."""
    from mlflow.entities import Metric

    now = milliseconds()
    return [Metric(key, math.nan, now, step=0) for key in keys]


def as_params(values: Mapping[str, object]) -> list["Param"]:
    """The values as parameters, in text that is cut to MLflow's limit."""
    from mlflow.entities import Param

    return [Param(valid_key(name), str(value)[:_LONGEST_PARAM]) for name, value in values.items()]


def as_tags(values: Mapping[str, object]) -> list["RunTag"]:
    """The values as tags, in text that is cut to MLflow's limit."""
    from mlflow.entities import RunTag

    return [RunTag(valid_key(name), str(value)[:_LONGEST_TAG]) for name, value in values.items()]


def valid_key(name: str) -> str:
    """A name as a key that MLflow accepts, with an underscore for each character that it may refuse."""
    return re.sub(r"[^\w.\- ]", "_", name)[:LONGEST_NAME]


def milliseconds(seconds: float | None = None) -> int:
    """A Unix time as MLflow's timestamp. With no time, or a time of 0, the present."""
    return int(1000 * (seconds or time.time()))
