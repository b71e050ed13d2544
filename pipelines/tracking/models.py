"""Logs a study's exported models once each, and registers them."""

import shutil
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wauc.common.escaping import slug
from wauc.common.files import digest, digest_files
from wauc.common.messages import say
from wauc.common.sources import is_installed, user_sources
from wauc.comparison.comparison import Comparison
from wauc.deploy.model import Model
from wauc.deploy.storage.loading import exported_folders, load_model
from wauc.deploy.storage.model_files import model_files
from wauc.deploy.storage.runtime import serving_requirements

from ..common.sources import copy_code
from ..study.champions import ALIAS, NONE
from ..study.study import Study
from . import tags
from .alias import LOST, registered_name, staying_note, why_alias_stays
from .connection import tracking_uri
from .mlflow_internals import unchecked_requirements
from .registry import LOADER_MODULE, Registry
from .runs import Runs
from .signature import input_example, signature

if TYPE_CHECKING:
    from mlflow.entities import LoggedModel


@dataclass(frozen=True)
class _Winner:
    """A comparison's winner, as it was exported."""

    comparison: Comparison
    folder: Path
    # A digest of the model's files and its trial store, by which its logged model is found again.
    key: str


def note_staying_aliases(study: Study, comparisons: list[Comparison], store_id: str) -> None:
    """Adds a warning to the report for each exported winner that can neither meet its champion nor take its alias."""
    if not study.params.tracking.register_as:
        return
    registry = Registry(study)
    for winner in _exported_winners(study, comparisons, store_id):
        reason = why_alias_stays(registry, study, winner.comparison, winner.key)
        if reason and reason != LOST:
            note = staying_note(registered_name(study, winner.comparison), reason)
            winner.comparison.data.warnings.append(note)


def log_models(runs: Runs, run_id: str, study: Study, comparisons: list[Comparison]) -> None:
    """Logs each exported winner that the store lacks, as an output of this run. Registers it if the study says so."""
    import mlflow

    mlflow.set_tracking_uri(tracking_uri(study))
    model_ids_by_key = {}
    for logged in mlflow.search_logged_models([runs.experiment], output_format="list"):
        if logged.status == "READY":
            model_ids_by_key[logged.tags.get(tags.KEY)] = logged.model_id
        elif runs.owns(logged.source_run_id or ""):
            # A report was interrupted while it logged this model.
            runs.client.delete_logged_model(logged.model_id)

    for winner in _exported_winners(study, comparisons, runs.store_id):
        model_id = model_ids_by_key.get(winner.key)
        if model_id is None:
            model_id = _log_model(runs, run_id, winner)
        if study.params.tracking.register_as:
            _register(study, winner, model_id, run_id)


def _exported_winners(study: Study, comparisons: list[Comparison], store_id: str) -> list[_Winner]:
    """The winners that have a model in the study's folder, in the order of their export."""
    comparisons_by_folder = {
        study.models / comparison.dataset / slug(comparison.costs.spec): comparison
        for comparison in comparisons
        if comparison.winner
    }
    winners = []
    for folder in exported_folders(study.models):
        if folder in comparisons_by_folder:
            key = digest(store_id, digest_files(model_files(folder)))
            winners.append(_Winner(comparisons_by_folder[folder], folder, key))
    return winners


def _log_model(runs: Runs, run_id: str, winner: _Winner) -> str:
    """Logs a winner's model, and returns the id that MLflow gives it.

    This goes in steps, as MLflow's `log_model` would load the model here, and put its copy of the code in place of
    ours.
    """
    from mlflow.entities import LoggedModelOutput

    model = load_model(winner.folder)
    logged = runs.client.create_logged_model(
        runs.experiment,
        name=slug(f"{model.dataset}-{winner.folder.name}"),
        source_run_id=run_id,
        tags={tags.KEY: winner.key},
        params={"dataset": model.dataset, "costs": model.costs, "method": model.method},
    )
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"), unchecked_requirements():
        saved = _save_as_pyfunc(model, winner, logged, Path(scratch))
        runs.client.log_model_artifacts(logged.model_id, str(saved))
    runs.client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    runs.client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_id


def _save_as_pyfunc(model: Model, winner: _Winner, logged: "LoggedModel", scratch: Path) -> Path:
    """Writes the model in MLflow's format within `scratch`, and returns its folder."""
    import mlflow

    data = scratch / "data" / winner.folder.name
    _copy_model_files(winner.folder, data)
    saved = scratch / "model"
    mlflow.pyfunc.save_model(
        str(saved),
        loader_module=LOADER_MODULE,
        data_path=str(data),
        # With a list, even an empty one, the model imports from its folder `code`.
        code_paths=[],
        mlflow_model=mlflow.models.Model(logged.artifact_location, logged.source_run_id, model_id=logged.model_id),
        pip_requirements=serving_requirements(model.requirements) if model.schema else model.requirements,
        signature=signature(model),
        input_example=input_example(model, winner.comparison.data),
    )
    # The model carries its code, so it runs where wauc is not installed.
    user_code = [source for source in user_sources(model.import_paths) if not is_installed(source)]
    copy_code(saved / "code", user_code)
    return saved


def _copy_model_files(folder: Path, destination: Path) -> None:
    """Copies a model's own files, and none that the user keeps beside them."""
    for file in model_files(folder):
        target = destination / file.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


def _register(study: Study, winner: _Winner, model_id: str, run_id: str) -> None:
    """Makes a logged model a version of its registered name, and gives that version the alias if it has earned it."""
    comparison = winner.comparison
    registry = Registry(study)
    name = registered_name(study, comparison)
    number = _ensure_version(registry, name, model_id, run_id)

    # MLflow cannot move an alias on a condition, so its holder is looked up at the last moment.
    reason = why_alias_stays(registry, study, comparison, winner.key)
    if reason:
        stays = f"Version {number} of {name} is registered, and the alias `{ALIAS}` stays where it is"
        is_in_report = any(reason in warning for warning in comparison.data.warnings)
        say(f"{stays}." if is_in_report else f"{stays}: {reason}.")
        return

    registry.client.set_registered_model_alias(name, ALIAS, number)
    moved = f"Version {number} of {name} has the alias `{ALIAS}`"
    if study.named_champion(comparison.dataset) == NONE:
        moved += f", unchecked, as the champion is `{NONE}`"
    say(f"{moved}.")


def _ensure_version(registry: Registry, name: str, model_id: str, run_id: str) -> str:
    """The number of the version that a logged model has under this name. The model is registered if it has none."""
    if registry.aliases(name) is None:
        registry.client.create_registered_model(name)
    source = f"models:/{model_id}"
    for version in registry.versions(name):
        if version.source == source:
            return version.version
    return registry.client.create_model_version(name, source, run_id, model_id=model_id).version
