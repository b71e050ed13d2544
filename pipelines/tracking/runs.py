"""Brings MLflow's runs into line with the records. Doing so twice changes nothing.

Each trial has a run. Its parent is the summary of its method's search, which holds that method's test figures.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from wauc.common.files import digest
from wauc.comparison.record import Record
from wauc.comparison.result import Result

from ..study.study import Study
from . import entries, tags
from .connection import connect, tracking_uri
from .database import SQLITE
from .mlflow_internals import copy_datasets
from .provenance import source_tags

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import DatasetInput, Metric, Run

# By the status of a trial's record, that of its run.
_RUN_STATUSES = {
    "running": "RUNNING",
    "completed": "FINISHED",
    "pruned": "KILLED",
    "unfinished": "KILLED",
    "diverged": "FAILED",
    "failed": "FAILED",
}
# A batch may hold 1,000 entries, and an epoch's metrics must not be split between two.
_EPOCHS_A_BATCH = 150


@dataclass
class RunState:
    """What the store holds for one run, kept here to save asking."""

    id: str
    status: str
    # A digest of what was last logged in full. Empty until the run has its parameters.
    content: str = ""
    # How many epochs its curves have, or None if the store has yet to be asked.
    epochs: int | None = 0
    has_dataset: bool = False
    is_summary: bool = False
    # Its tag `tags.CURRENT`, if it has one.
    current: str = ""
    # The keys of the metrics that hold its chosen settings.
    chosen_keys: Collection[str] = ()

    @classmethod
    def of(cls, run: "Run") -> Self:
        """The state of a run that was found in the store."""
        run_tags = run.data.tags
        return cls(
            id=run.info.run_id,
            status=run.info.status,
            content=run_tags.get(tags.CONTENT, ""),
            epochs=None,
            has_dataset=bool(run.inputs and run.inputs.dataset_inputs),
            is_summary=run_tags[tags.KIND] == "sweep",
            current=run_tags.get(tags.CURRENT, ""),
            chosen_keys=[key for key in run.data.metrics if key.startswith(tags.CHOSEN_PREFIX)],
        )


class Runs:
    """The runs of one trial store, each found by a tag that holds our own key for it."""

    def __init__(self, study: Study, store_id: str) -> None:
        self.client, self.experiment = connect(study)
        self.store_id = store_id
        self._uri = tracking_uri(study)
        self._source_tags = source_tags(study)
        # The id is our own hexadecimal: no text of the user's enters this filter.
        stored = all_runs(self.client, self.experiment, f"tags.`{tags.STORE}` = '{store_id}'")
        self._runs = {run.data.tags[tags.KEY]: RunState.of(run) for run in stored}

    def log_trial(self, result: Result, record: Record) -> None:
        """Gives a trial's run the record's status, and the epochs and figures that the run lacks."""
        status = _RUN_STATUSES[record.status]
        content = digest(record.status, len(record.history), record.error)
        if self.is_up_to_date(record.id, content, status):
            return
        summary = self._ensure_summary(result)
        if record.status == "running":
            self._set_status(summary, "RUNNING")
        run = self._ensure_trial(result, record, summary)

        logged_epochs = self._logged_epochs(run)
        new_epochs = range(logged_epochs + 1, len(record.history) + 1)
        while len(new_epochs) >= _EPOCHS_A_BATCH:
            self.client.log_batch(run.id, metrics=entries.curve_points(record, new_epochs[:_EPOCHS_A_BATCH]))
            new_epochs = new_epochs[_EPOCHS_A_BATCH:]
        metrics = entries.curve_points(record, new_epochs) + entries.as_metrics(entries.best_epoch_figures(record))
        run_tags = {"wauc.status": record.status, "wauc.error": record.error, "wauc.code_version": record.code_version}
        self._write(run, content, metrics, entries.trial_params(record), run_tags)
        run.epochs = max(logged_epochs, len(record.history))
        self._set_status(run, status, ended=record.started + record.seconds)

    def log_summary(self, result: Result, figures: Mapping[str, float], run_tags: Mapping[str, object]) -> None:
        """Gives a result's summary these figures and tags, and ends its run: as failed, if there are no figures.

        A summary that has changed is of the latest report, so it is tagged as current too.
        """
        run_tags = {**run_tags, **self._source_tags}
        status = "FINISHED" if figures else "FAILED"
        content = digest(figures, run_tags)
        if self.is_up_to_date(result.key, content, status):
            return
        run = self._ensure_summary(result)
        outdated_keys = set(run.chosen_keys) - {entries.valid_key(name) for name in figures}
        metrics = entries.nan_metrics(outdated_keys) + entries.as_metrics(figures)
        self._write(run, content, metrics, entries.summary_params(result), {**run_tags, tags.CURRENT: True})
        run.current = str(True)
        self._set_status(run, status)

    def mark_current(self, keys: Collection[str]) -> None:
        """Tags the summaries with these keys as current, and those of earlier reports as not."""
        for key, run in self._runs.items():
            is_current = key in keys
            if not (run.is_summary or is_current):
                continue
            if run.current != str(is_current):
                run.current = str(is_current)
                self.client.set_tag(run.id, tags.CURRENT, run.current)

    def log_datasets(self, keys: Iterable[str], datasets: list["DatasetInput"]) -> None:
        """Names the datasets that the runs with these keys used. A run that has some already is left as it is."""
        lacking = [self._runs[key] for key in dict.fromkeys(keys) if not self._runs[key].has_dataset]
        run_ids = [run.id for run in lacking]
        if self._uri.startswith(SQLITE) and len(run_ids) > 1:
            first, *others = run_ids
            self.client.log_inputs(first, datasets)
            copy_datasets(self._uri, first, others)
        else:
            for run_id in run_ids:
                self.client.log_inputs(run_id, datasets)
        for run in lacking:
            run.has_dataset = True

    def owns(self, run_id: str) -> bool:
        """Whether the run with this id of MLflow's belongs to this trial store."""
        return any(run.id == run_id for run in self._runs.values())

    def close(self, succeeded: bool) -> None:
        """Ends every run that is still open: as finished if the sweep succeeded, and otherwise as killed."""
        for run in self._runs.values():
            if run.status == "RUNNING":
                self._set_status(run, "FINISHED" if succeeded else "KILLED")

    def is_up_to_date(self, key: str, content: str, status: str) -> bool:
        """Whether the run with this key exists, and has this content and status."""
        run = self._runs.get(key)
        return run is not None and run.content == content and run.status == status

    def ensure(self, key: str, name: str, run_tags: Mapping[str, str], started: float | None = None) -> RunState:
        """The run with this key. If there is none, one is started with this name and these tags."""
        if key not in self._runs:
            known_sources = {tag: value for tag, value in self._source_tags.items() if value}
            created = self.client.create_run(
                self.experiment,
                start_time=entries.milliseconds(started),
                tags={tags.STORE: self.store_id, tags.KEY: key, **known_sources, **run_tags},
                run_name=name[: entries.LONGEST_NAME],
            )
            self._runs[key] = RunState(created.info.run_id, "RUNNING")
        return self._runs[key]

    def finish(self, key: str, content: str) -> None:
        """Notes that a run has this content, and ends the run as finished."""
        run = self._runs[key]
        self._write(run, content, metrics=[], params={}, run_tags={})
        self._set_status(run, "FINISHED")

    def _ensure_summary(self, result: Result) -> RunState:
        name = f"{result.name} | {result.dataset} | {result.costs}"
        run = self.ensure(result.key, name, {tags.KIND: "sweep", "wauc.dataset": result.dataset})
        if not run.content:
            self._write(run, "begun", metrics=[], params=entries.summary_params(result), run_tags={})
        return run

    def _ensure_trial(self, result: Result, record: Record, summary: RunState) -> RunState:
        kind = _kind_of(record)
        suffix = f"seed {record.seed}" if kind == "trial" else kind
        run_tags = {
            tags.KIND: kind,
            "wauc.trial": record.id,
            "wauc.dataset": record.dataset,
            "mlflow.parentRunId": summary.id,
        }
        return self.ensure(record.id, f"{result.name} {record.id[:6]} {suffix}", run_tags, record.started)

    def _logged_epochs(self, run: RunState) -> int:
        if run.epochs is None:
            points = self.client.get_metric_history(run.id, "val_cost")
            run.epochs = max((point.step for point in points), default=0)
        return run.epochs

    def _write(
        self,
        run: RunState,
        content: str,
        metrics: Sequence["Metric"],
        params: Mapping[str, object],
        run_tags: Mapping[str, object],
    ) -> None:
        """Logs one batch to a run, with the digest of the content that the run then has."""
        run_tags = {**run_tags, tags.CONTENT: content}
        if run.content:
            # Parameters cannot change, so only the first batch has them.
            params = {}
        else:
            # An empty tag serves only to clear an earlier value.
            run_tags = {tag: value for tag, value in run_tags.items() if value != ""}
        self.client.log_batch(run.id, metrics, entries.as_params(params), entries.as_tags(run_tags))
        run.content = content

    def _set_status(self, run: RunState, status: str, ended: float | None = None) -> None:
        if status == run.status:
            return
        if status == "RUNNING":
            self.client.update_run(run.id, status)
        else:
            self.client.set_terminated(run.id, status, entries.milliseconds(ended))
        run.status = status


def all_runs(client: "MlflowClient", experiment: str, search_filter: str) -> Iterator["Run"]:
    """The runs that match a filter, from every page."""
    token = None
    while True:
        page = client.search_runs([experiment], search_filter, page_token=token)
        yield from page
        token = page.token
        if not token:
            return


def _kind_of(record: Record) -> str:
    if record.refit_epochs:
        return "refit"
    if record.folds:
        return "heat"
    return "trial"
