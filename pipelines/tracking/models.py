"""Logs a study's exported models once each, and registers them."""

import shutil
import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

from wauc.common.escaping import slug
from wauc.common.files import digest, digest_files
from wauc.common.messages import say
from wauc.common.sources import is_installed, user_sources
from wauc.data.dataset import Dataset
from wauc.deploy.loading import exported_folders, load_model
from wauc.deploy.model import Model
from wauc.deploy.model_files import model_files

from ..common.sources import copy_code
from ..config.study import Study
from .connection import tracking_uri
from .runs import Runs
from .signature import input_example, signature

_KEY = "wauc.key"


def log_models(
    runs: Runs, run_id: str, study: Study, datasets: dict[str, Dataset], beaten: Collection[tuple[str, str]]
) -> None:
    """`beaten` has the dataset and costs of each model that did not beat its champion, and so gets no alias."""
    import mlflow

    mlflow.set_tracking_uri(tracking_uri(study))
    ready = {}
    for logged in mlflow.search_logged_models([runs.experiment], output_format="list"):
        if logged.status == "READY":
            ready[logged.tags.get(_KEY)] = logged.model_id
        elif runs.owns(logged.source_run_id or ""):
            # A report was interrupted while it logged this one.
            runs.client.delete_logged_model(logged.model_id)
    for index, folder in enumerate(exported_folders(study.models)):
        model, key = load_model(folder), digest(runs.store_id, digest_files(model_files(folder)))
        name = slug(f"{model.dataset}-{folder.name}")
        model_id = ready.get(key) or _log(runs, run_id, model, folder, name, key, datasets[model.dataset])
        if registered := study.params.tracking.register_as:
            _register(
                runs.client,
                f"{registered}-{name}" if index else registered,
                model_id,
                run_id,
                (model.dataset, model.costs) not in beaten,
            )


def _log(runs: Runs, run_id: str, model: Model, folder: Path, name: str, key: str, data: Dataset) -> str:
    """In steps, as `log_model` would load the model here, and put its copy of the code in place of ours."""
    import mlflow

    about = {"dataset": model.dataset, "costs": model.costs, "method": model.method}
    logged = runs.client.create_logged_model(runs.experiment, name, run_id, {_KEY: key}, about)
    user_code = [source for source in user_sources(model.import_paths) if not is_installed(source)]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            saved := str(Path(scratch, "model")),
            loader_module="wauc_pipelines.export.pyfunc",
            data_path=str(_copy_model(folder, Path(scratch, "data", folder.name))),
            # The model carries its code, so it runs where wauc is not installed.
            code_paths=[str(path) for path in copy_code(Path(scratch, "code"), user_code)],
            mlflow_model=mlflow.models.Model(logged.artifact_location, run_id, model_id=logged.model_id),
            pip_requirements=model.requirements,
            signature=signature(model),
            input_example=input_example(model, data),
        )
        runs.client.log_model_artifacts(logged.model_id, saved)
    runs.client.log_outputs(run_id, [mlflow.entities.LoggedModelOutput(logged.model_id, 0)])
    runs.client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_id


def _copy_model(folder: Path, copy: Path) -> Path:
    """Copies a model's own files, and none that the user keeps beside them."""
    for file in model_files(folder):
        target = copy / file.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return copy


def _register(client: Any, name: str, model_id: str, run_id: str, moves_alias: bool) -> None:
    from mlflow.exceptions import MlflowException

    # Unity Catalog refuses a search of models with a filter.
    try:
        client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
            raise
        client.create_registered_model(name)
    # The name has been checked, and holds no quotation mark.
    source = f"models:/{model_id}"
    same = [it for it in client.search_model_versions(f"name = '{name}'") if it.source == source]
    version = same[0] if same else client.create_model_version(name, source, run_id, model_id=model_id)
    if moves_alias:
        client.set_registered_model_alias(name, "winner", version.version)
    else:
        say(f"Version {version.version} of {name} does not beat the champion, so the alias `winner` stays where it is.")
