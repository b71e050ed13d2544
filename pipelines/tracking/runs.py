"""Brings MLflow's runs into line with the records. Doing so twice changes nothing."""

import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from wauc.common.files import digest
from wauc.comparison.record import Record
from wauc.comparison.result import Result

from ..study.study import Study
from .connection import connect
from .provenance import source_tags

CURRENT = "wauc.current"
# What the names of a summary's chosen settings start with.
CHOSEN = "chosen."
_STATUSES = {
    "running": "RUNNING",
    "completed": "FINISHED",
    "pruned": "KILLED",
    "unfinished": "KILLED",
    "diverged": "FAILED",
    "failed": "FAILED",
}
_CURVES = ("wauc", "cost", "auc", "money_lost", "profit", "log-loss", "weighted-log-loss")
_CURVE_KEYS = {name: f"val_{name}" for name in _CURVES} | {"train_loss": "train_loss"}
# A batch may hold 1,000 entries, and an epoch's metrics must not be split between two.
_EPOCHS_A_BATCH = 150


@dataclass
class _Run:
    id: str
    status: str
    # A digest of what was last logged in full.
    content: str = ""
    epochs: int | None = 0
    has_dataset: bool = False
    is_summary: bool = False
    # Its tag CURRENT, if it has one.
    current: str = ""
    # The names of the metrics that hold its chosen settings.
    chosen: Collection[str] = ()


class Runs:
    """The runs of one trial store, each found by a tag that holds our own key for it."""

    def __init__(self, study: Study, store_id: str) -> None:
        self.client, self.experiment = connect(study)
        self.store_id, self._source = store_id, source_tags(study)
        self._runs: dict[str, _Run] = {}
        # The id is our own hexadecimal: no text of the user's enters this filter.
        for run in all_runs(self.client, self.experiment, f"tags.`wauc.store` = '{store_id}'"):
            tags = run.data.tags
            self._runs[tags["wauc.key"]] = _Run(
                id=run.info.run_id,
                status=run.info.status,
                content=tags.get("wauc.content", ""),
                epochs=None,
                has_dataset=bool(run.inputs.dataset_inputs),
                is_summary=tags["wauc.kind"] == "sweep",
                current=tags.get(CURRENT, ""),
                chosen=[name for name in run.data.metrics if name.startswith(CHOSEN)],
            )

    def log_trial(self, result: Result, record: Record) -> None:
        status, content = _STATUSES[record.status], digest(record.status, len(record.history), record.error)
        if self.is_current(record.id, content, status):
            return
        parent = self._sweep_run(result)
        if record.status == "running" and parent.status != "RUNNING":
            self._set_status(parent, "RUNNING")
        kind = "refit" if record.refit_epochs else "heat" if record.folds else "trial"
        tags = {
            "wauc.kind": kind,
            "wauc.trial": record.id,
            "wauc.dataset": record.dataset,
            "mlflow.parentRunId": parent.id,
        }
        which = f"seed {record.seed}" if kind == "trial" else kind
        run = self.ensure(record.id, f"{result.name} {record.id[:6]} {which}", tags, record.started)
        curves = self._new_epochs(run, record)
        while len(batch := list(islice(curves, _EPOCHS_A_BATCH))) == _EPOCHS_A_BATCH:
            self.client.log_batch(run.id, metrics=[metric for epoch in batch for metric in epoch])
        chosen = {}
        if record.status == "completed" and record.history:
            chosen = {f"best_val_{it}": record.best[it] for it in _CURVES if it in record.best}
            chosen |= {"best_epoch": record.best_epoch, "seconds": record.seconds}
        tags = {"wauc.status": record.status, "wauc.error": record.error, "wauc.code_version": record.code_version}
        self.write(run, content, chosen, _trial_params(record), tags, [metric for epoch in batch for metric in epoch])
        run.epochs = max(run.epochs or 0, len(record.history))
        self._set_status(run, status, record.started + record.seconds)

    def log_result(self, result: Result, metrics: Mapping[str, float], tags: Mapping[str, Any]) -> None:
        tags = {**tags, **self._source}
        status, content = "FINISHED" if metrics else "FAILED", digest(metrics, tags)
        if not self.is_current(result.key, content, status):
            run = self._sweep_run(result)
            # MLflow cannot delete a metric, so a setting that no longer applies becomes NaN.
            self.write(
                run, content, metrics, _sweep_params(result), tags, _blanked({*run.chosen} - {*map(_key, metrics)})
            )
            self._set_status(run, status)

    def mark_current(self, keys: Collection[str]) -> None:
        """Tells the summaries with these keys from those of earlier reports."""
        for key, run in self._runs.items():
            if (run.is_summary or key in keys) and run.current != str(key in keys):
                run.current = str(key in keys)
                self.client.set_tag(run.id, CURRENT, run.current)

    def log_datasets(self, key: str, datasets: list[Any]) -> None:
        if not (run := self._runs[key]).has_dataset:
            self.client.log_inputs(run.id, datasets)
            run.has_dataset = True

    def owns(self, run_id: str) -> bool:
        return any(run.id == run_id for run in self._runs.values())

    def close(self, succeeded: bool) -> None:
        """Ends what is still open: a sweep as finished if it was, and anything else as killed."""
        for run in self._runs.values():
            if run.status == "RUNNING":
                self._set_status(run, "FINISHED" if succeeded else "KILLED")

    def is_current(self, key: str, content: str, status: str) -> bool:
        return key in self._runs and (self._runs[key].content, self._runs[key].status) == (content, status)

    def ensure(self, key: str, name: str, tags: Mapping[str, str], started: float | None = None) -> _Run:
        if key not in self._runs:
            source = {name: value for name, value in self._source.items() if value}
            tags = {"wauc.store": self.store_id, "wauc.key": key, **source, **tags}
            created = self.client.create_run(self.experiment, _milliseconds(started), tags, name[:250])
            self._runs[key] = _Run(created.info.run_id, "RUNNING")
        return self._runs[key]

    def finish(self, key: str, content: str) -> None:
        self.write(self._runs[key], content, {}, {}, {})
        self._set_status(self._runs[key], "FINISHED")

    def write(
        self,
        run: _Run,
        content: str,
        metrics: Mapping[str, float],
        params: Mapping[str, Any],
        tags: Mapping[str, Any],
        curves: list[Any] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = _milliseconds(None)
        figures = [Metric(_key(name), value, now, 0) for name, value in metrics.items() if math.isfinite(value)]
        fixed = [] if run.content else [Param(_key(name), str(value)[:6000]) for name, value in params.items()]
        tags = {name: value for name, value in {**tags, "wauc.content": content}.items() if value != "" or run.content}
        labels = [RunTag(_key(name), str(value)[:5000]) for name, value in tags.items()]
        self.client.log_batch(run.id, metrics=[*(curves or []), *figures], params=fixed, tags=labels)
        run.content = content

    def _sweep_run(self, result: Result) -> _Run:
        tags = {"wauc.kind": "sweep", "wauc.dataset": result.dataset}
        run = self.ensure(result.key, f"{result.name} | {result.dataset} | {result.costs}", tags)
        if not run.content:
            self.write(run, "begun", {}, _sweep_params(result), {})
        return run

    def _new_epochs(self, run: _Run, record: Record) -> Iterator[list[Any]]:
        from mlflow.entities import Metric

        if run.epochs is None:
            run.epochs = max((metric.step for metric in self.client.get_metric_history(run.id, "val_cost")), default=0)
        for epoch, metrics in enumerate(record.history[run.epochs :], run.epochs + 1):
            at = _milliseconds(record.started + metrics["seconds"])
            yield [Metric(key, metrics[name], at, epoch) for name, key in _CURVE_KEYS.items() if name in metrics]

    def _set_status(self, run: _Run, status: str, ended: float | None = None) -> None:
        if status != run.status:
            if status == "RUNNING":
                self.client.update_run(run.id, status)
            else:
                self.client.set_terminated(run.id, status, _milliseconds(ended))
            run.status = status


def all_runs(client: Any, experiment: str, search: str) -> Iterator[Any]:
    """The runs that match a filter, from every page."""
    token = None
    while True:
        page = client.search_runs([experiment], search, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _trial_params(record: Record) -> dict[str, Any]:
    about = {"dataset": record.dataset, "costs": record.costs, "method": record.method, "seed": record.seed}
    about |= {name: given for name, given in (("folds", record.folds), ("sample", record.sample)) if given}
    options = record.options | {"hidden": list(record.model["hidden"])}
    return about | {"model": record.model["kind"]} | {f"train.{it}": options[it] for it in options} | record.settings


def _sweep_params(result: Result) -> dict[str, str]:
    return {"dataset": result.dataset, "costs": result.costs, "method": result.name, "model": result.model}


def _blanked(names: Collection[str]) -> list[Any]:
    from mlflow.entities import Metric

    return [Metric(name, math.nan, _milliseconds(None), 0) for name in names]


def _key(name: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", name)[:250]


def _milliseconds(seconds: float | None) -> int:
    return int(1000 * (seconds or time.time()))
