"""Fills in every run of a finished sweep, and logs its report and its models."""

import json
import math
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wauc.common.files import digest, digest_files, write_atomically
from wauc.comparison.comparison import Comparison
from wauc.comparison.result import BASELINE

from ..records.store import FileStore
from ..study.study import Study
from .models import log_models
from .provenance import dataset_input
from .runs import CHOSEN, Runs

_OF_DECISIONS = ("deployed_saved", "vs_no_model", "switch_saves", "champion_gain", "flagged", "precision", "recall")
_OF_TRADES = (*(f"{name}{end}" for name in ("profit", "profit_over_every") for end in ("", "_low", "_high")), "utility")
_LOGGED = ("wauc", "cost", "auc", "savings", "cost_oracle", *_OF_DECISIONS, "money_saved", *_OF_TRADES)


def publish(study: Study, comparisons: list[Comparison], report_files: Mapping[str, str | bytes]) -> None:
    """The report is uploaded from its files' contents, as users keep files of their own in its folder."""
    runs = Runs(study, FileStore(study.storage).identity())
    prepared = {comparison.dataset: comparison.data for comparison in comparisons}
    datasets = {name: dataset_input(name, data) for name, data in prepared.items()}
    for comparison in comparisons:
        for result in comparison.results:
            row = result.row
            for trial in result.trials:
                runs.log_trial(result, comparison.records[trial])
            metrics = {f"test_{name}": row[name] for name in _LOGGED if not math.isnan(row.get(name, math.nan))}
            if metrics and result.validation is not None:
                metrics["val_objective"] = result.validation
            tags = {f"wauc.{name}": row[name] for name in ("winner", "form", "synthetic")}
            tags["wauc.best_settings"] = row["settings"]
            # MLflow's parameters cannot change and sort as text, so numbers are metrics.
            for name, value in json.loads(row["settings"]).items():
                if isinstance(value, int | float):
                    metrics[f"{CHOSEN}{name}"] = float(value)
                else:
                    tags[f"{CHOSEN}{name}"] = value if isinstance(value, str) else json.dumps(value)
            if result.beaten:
                tags["wauc.beaten"] = True
            runs.log_result(result, metrics, tags)
            for key in (result.key, *result.trials):
                runs.log_datasets(key, [datasets[comparison.dataset]])
    runs.mark_current({result.key for comparison in comparisons for result in comparison.results})
    finals = [own.finals for comparison in comparisons for own in comparison.results if own.method != BASELINE]
    key = digest(digest_files([study.reports / "results.csv"]), finals)
    report = runs.ensure(key, "report", {"wauc.kind": "report"})
    runs.log_datasets(key, list(datasets.values()))
    if not runs.is_current(key, "logged", "FINISHED"):
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in report_files.items():
                write_atomically(Path(scratch, name), content)
            runs.client.log_artifacts(report.id, scratch, "report")
    log_models(runs, report.id, study, comparisons)
    runs.finish(key, "logged")
    runs.close(succeeded=False)
