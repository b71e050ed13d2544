"""Fills in every run of a finished sweep, and logs its report and its models."""

import math

from wauc.common.files import digest, digest_files
from wauc.comparison.comparison import Comparison
from wauc.report.results import ScoredTable

from ..config.study import Study
from ..records.store import FileStore
from .models import log_models
from .provenance import dataset_input
from .runs import Runs

_LOGGED = (
    "wauc",
    "cost",
    "auc",
    "savings",
    "deployed_saved",
    "vs_no_model",
    "switch_saves",
    "flagged",
    "precision",
    "recall",
    "cost_oracle",
    "money_saved",
    "profit",
    "utility",
)


def publish(study: Study, comparison: Comparison, tables: list[ScoredTable]) -> None:
    runs = Runs(study, FileStore(study.storage).identity())
    datasets = {table.dataset: dataset_input(table.dataset, table.data) for table in tables}
    for table in tables:
        for result in table.results:
            cell, row = result.cell, result.row
            for trial in cell.trials:
                runs.log_trial(cell, comparison.records[trial])
            metrics = {f"test_{name}": row[name] for name in _LOGGED if not math.isnan(row.get(name, math.nan))}
            if metrics:
                metrics["val_objective"] = cell.validation
            tags = {
                "wauc.winner": cell.winner,
                "wauc.best_settings": row["settings"],
                "wauc.form": row["form"],
                "wauc.synthetic": row["synthetic"],
            }
            runs.log_result(cell, metrics, tags)
            for key in (cell.key, *cell.trials):
                runs.log_datasets(key, [datasets[table.dataset]])
    key = digest(digest_files([study.reports / "results.csv"]), [cell.finals for cell in comparison.manifest.cells])
    report = runs.ensure(key, "report", {"wauc.kind": "report"})
    runs.log_datasets(key, list(datasets.values()))
    if not runs.is_current(key, "logged", "FINISHED"):
        runs.client.log_artifacts(report.id, str(study.reports), "report")
    log_models(runs, report.id, study, {table.dataset: table.data for table in tables})
    runs.finish(key, "logged")
    runs.close(succeeded=False)
