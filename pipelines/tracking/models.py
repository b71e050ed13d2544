"""Logs a study's exported models once each, and registers them."""

import shutil
import tempfile
import warnings
from pathlib import Path

from wauc.common.escaping import slug
from wauc.common.files import digest, digest_files
from wauc.common.messages import say
from wauc.common.sources import is_installed, user_sources
from wauc.comparison.comparison import Comparison
from wauc.data.dataset import Dataset
from wauc.deploy.model import Model
from wauc.deploy.storage.loading import exported_folders, load_model
from wauc.deploy.storage.model_files import model_files

from ..common.sources import copy_code
from ..study.champions import ALIAS, NONE
from ..study.study import Study
from .alias import KEY, LOST, staying_note, why_alias_stays
from .connection import tracking_uri
from .registry import Registry
from .runs import Runs
from .signature import input_example, signature


def note_staying_aliases(study: Study, comparisons: list[Comparison], store_id: str) -> None:
    """Adds a warning for the report, of each exported winner that can neither meet its champion nor take its alias."""
    if not study.params.tracking.register_as:
        return
    registry = Registry(study)
    for comparison, folder in _exported(study, comparisons):
        reason = why_alias_stays(registry, study, comparison, _key(store_id, folder))
        if reason and reason != LOST:
            name = study.registered_names(comparison.dataset)[comparison.costs.spec]
            comparison.data.warnings.append(staying_note(name, reason))


def log_models(runs: Runs, run_id: str, study: Study, comparisons: list[Comparison]) -> None:
    import mlflow

    mlflow.set_tracking_uri(tracking_uri(study))
    ready = {}
    for logged in mlflow.search_logged_models([runs.experiment], output_format="list"):
        if logged.status == "READY":
            ready[logged.tags.get(KEY)] = logged.model_id
        elif runs.owns(logged.source_run_id or ""):
            # A report was interrupted while it logged this one.
            runs.client.delete_logged_model(logged.model_id)
    for comparison, folder in _exported(study, comparisons):
        model, key = load_model(folder), _key(runs.store_id, folder)
        name = slug(f"{model.dataset}-{folder.name}")
        model_id = ready.get(key) or _log(runs, run_id, model, folder, name, key, comparison.data)
        if study.params.tracking.register_as:
            _register(Registry(study), study, comparison, key, model_id, run_id)


def _exported(study: Study, comparisons: list[Comparison]) -> list[tuple[Comparison, Path]]:
    """Each comparison that has a model, with that model's folder."""
    by_folder = {
        study.models / comparison.dataset / slug(comparison.costs.spec): comparison
        for comparison in comparisons
        if comparison.winner
    }
    return [(by_folder[folder], folder) for folder in exported_folders(study.models) if folder in by_folder]


def _key(store_id: str, folder: Path) -> str:
    return digest(store_id, digest_files(model_files(folder)))


def _log(runs: Runs, run_id: str, model: Model, folder: Path, name: str, key: str, data: Dataset) -> str:
    """In steps, as `log_model` would load the model here, and put its copy of the code in place of ours."""
    import mlflow

    about = {"dataset": model.dataset, "costs": model.costs, "method": model.method}
    logged = runs.client.create_logged_model(runs.experiment, name, run_id, {KEY: key}, about)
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


def _register(registry: Registry, study: Study, comparison: Comparison, key: str, model_id: str, run_id: str) -> None:
    name, client = study.registered_names(comparison.dataset)[comparison.costs.spec], registry.client
    if registry.aliases(name) is None:
        client.create_registered_model(name)
    source = f"models:/{model_id}"
    same = [version for version in registry.versions(name) if version.source == source]
    number = (same[0] if same else client.create_model_version(name, source, run_id, model_id=model_id)).version
    # MLflow cannot move an alias on a condition, so its holder is looked up at the last moment.
    if reason := why_alias_stays(registry, study, comparison, key):
        is_in_report = any(reason in warning for warning in comparison.data.warnings)
        why = "" if is_in_report else f": {reason}"
        say(f"Version {number} of {name} is registered, and the alias `{ALIAS}` stays where it is{why}.")
        return
    client.set_registered_model_alias(name, ALIAS, number)
    unchecked = f", unchecked, as the champion is `{NONE}`" if study.named_champion(comparison.dataset) == NONE else ""
    say(f"Version {number} of {name} has the alias `{ALIAS}`{unchecked}.")
