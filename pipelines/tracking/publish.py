"""Fills in every run of a finished sweep, and logs its report and its models."""

import math
import tempfile
from importlib.metadata import version
from pathlib import Path

from wauc.common.escaping import slug
from wauc.common.files import digest, digest_files
from wauc.common.sources import is_installed, user_source
from wauc.comparison.comparison import Comparison
from wauc.model.loading import exported_folders, load_model
from wauc.report.results import ScoredTable

from ..common.sources import copy_code
from ..config.study import Study
from ..records.store import FileStore
from .connection import tracking_uri
from .runs import Runs

_LOGGED = (
    "wauc",
    "cost",
    "auc",
    "savings",
    "deployed_saved",
    "vs_no_model",
    "cost_oracle",
    "money_saved",
    "profit",
    "utility",
)
_MODEL_NEEDS = (
    *("torch", "numpy", "scipy", "safetensors", "pyarrow", "pandas", "pillow", "pydantic", "python-dateutil"),
    *("ruamel.yaml", "filelock", "lightgbm", "timm", "catboost", "scikit-learn", "tabm"),
)


def publish(study: Study, comparison: Comparison, tables: list[ScoredTable]) -> None:
    runs = Runs(study, FileStore(study.storage).identity())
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
                "wauc.synthetic": row["synthetic"],
            }
            runs.log_result(cell, metrics, tags)
    _log_report(runs, study, comparison)
    runs.close(succeeded=False)


def _log_report(runs: Runs, study: Study, comparison: Comparison) -> None:
    key = digest(digest_files([study.reports / "results.csv"]), [cell.finals for cell in comparison.manifest.cells])
    if runs.is_current(key, "logged", "FINISHED"):
        return
    run = runs.ensure(key, "report", {"wauc.kind": "report"})
    runs.client.log_artifacts(run.id, str(study.reports), "report")
    for folder in exported_folders(study.models):
        _log_model(runs, run.id, folder, tracking_uri(study))
    runs.finish(key, "logged")


def _log_model(runs: Runs, run_id: str, folder: Path, uri: str) -> None:
    import mlflow

    model = load_model(folder)
    own = [source for source in map(user_source, model.import_paths) if not is_installed(source)]
    mlflow.set_tracking_uri(uri)
    # The model carries its code, so it runs where wauc is not installed.
    with tempfile.TemporaryDirectory() as code, mlflow.start_run(run_id):
        mlflow.pyfunc.log_model(
            name=slug(f"{model.dataset}-{folder.name}"),
            loader_module="wauc_pipelines.export.pyfunc",
            data_path=str(folder),
            code_paths=[str(path) for path in copy_code(Path(code), own)],
            pip_requirements=[f"{name}=={version(name).split('+')[0]}" for name in _MODEL_NEEDS],
            params={"dataset": model.dataset, "costs": model.costs, "method": model.method},
        )
