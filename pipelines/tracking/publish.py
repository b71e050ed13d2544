"""Fills in every run of a finished sweep, and logs its report and its models."""

import json
import math
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wauc.common.files import digest, digest_files
from wauc.comparison.comparison import Comparison
from wauc.comparison.result import BASELINE, Result

from ..records.store import FileStore
from ..study.study import Study
from . import tags
from .entries import metric_key
from .models import log_models
from .provenance import dataset_input
from .runs import Runs

# The columns of results.csv that a summary has beside the study's metrics, each with the prefix `test_`.
_FURTHER_FIGURES = (
    "cost_oracle",
    # Of the deployed decisions.
    "vs_no_model",
    "switch_saves",
    "champion_gain",
    "flagged",
    "precision",
    "recall",
    # Of trades.
    "profit_low",
    "profit_high",
    "profit_over_every_low",
    "profit_over_every_high",
)
# What the report's run has as its content, once its files and models are all there.
_REPORT_IS_LOGGED = "logged"


def publish_searches(study: Study, comparisons: list[Comparison]) -> Runs:
    """Brings the runs of the trials and of their summaries up to date with these measured comparisons."""
    runs = Runs(study, FileStore(study.storage).identity())
    for comparison in comparisons:
        keys = []
        for result in comparison.results:
            for trial in result.trials:
                runs.log_trial(result, comparison.records[trial])
            runs.log_summary(result, _summary_metrics(comparison, result), _summary_tags(comparison, result))
            keys += [result.key, *result.trials]
        runs.log_datasets(keys, [dataset_input(comparison.dataset, comparison.data)])
    runs.mark_current({result.key for comparison in comparisons for result in comparison.results})
    return runs


def publish_report(
    runs: Runs, study: Study, comparisons: list[Comparison], report_files: Mapping[str, str | bytes]
) -> None:
    """Logs the report and the models of these comparisons, to the runs that `publish_searches` gave.

    The report is uploaded from its files' contents, as users keep files of their own in its folder.
    """
    datasets = {comparison.dataset: dataset_input(comparison.dataset, comparison.data) for comparison in comparisons}
    report_key = _report_key(study, comparisons)
    report_run = runs.ensure(report_key, "report", {tags.KIND: "report"})
    runs.log_datasets([report_key], list(datasets.values()))
    if not runs.is_up_to_date(report_key, _REPORT_IS_LOGGED, "FINISHED"):
        _upload_report(runs, report_run.id, report_files)
    log_models(runs, report_run.id, study, comparisons)
    runs.finish(report_key, _REPORT_IS_LOGGED)
    # What is still open was left by a sweep or a report that was killed.
    runs.close(succeeded=False)


def _summary_metrics(comparison: Comparison, result: Result) -> dict[str, float]:
    """A result's test figures, its validation objective, and the chosen settings that are numbers.

    Those settings are metrics because MLflow's parameters cannot change, and sort as text.
    """
    metrics = {}
    for name in (*comparison.metrics, *_FURTHER_FIGURES):
        value = result.row.get(name, math.nan)
        if not math.isnan(value):
            metrics[metric_key("test_", name)] = value
    if metrics and result.validation is not None:
        metrics["val_objective"] = result.validation
    for name, value in json.loads(result.row["settings"]).items():
        if isinstance(value, int | float):
            metrics[tags.CHOSEN_PREFIX + name] = float(value)
    return metrics


def _summary_tags(comparison: Comparison, result: Result) -> dict[str, object]:
    """What became of a result, and the chosen settings that are not numbers."""
    row = result.row
    summary_tags = {
        "wauc.winner": row["winner"],
        "wauc.form": row["form"],
        "wauc.synthetic": row["synthetic"],
        "wauc.best_settings": row["settings"],
        "wauc.max_fpr": row["max_fpr"],
        tags.MAXIMISED: comparison.select_by.greater_is_better,
    }
    for name, value in json.loads(row["settings"]).items():
        if isinstance(value, str):
            summary_tags[tags.CHOSEN_PREFIX + name] = value
        elif not isinstance(value, int | float):
            summary_tags[tags.CHOSEN_PREFIX + name] = json.dumps(value)
    if result.beaten:
        summary_tags["wauc.beaten"] = True
    return summary_tags


def _report_key(study: Study, comparisons: list[Comparison]) -> str:
    """A digest of the results and of the trials behind them, so that the same report gets no second run."""
    finals = []
    for comparison in comparisons:
        finals += [result.finals for result in comparison.results if result.method != BASELINE]
    return digest(digest_files([study.reports / "results.csv"]), finals)


def _upload_report(runs: Runs, run_id: str, report_files: Mapping[str, str | bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in report_files.items():
            path = Path(scratch, name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        runs.client.log_artifacts(run_id, scratch, "report")
