"""Finds and opens a study's tracking store."""

import importlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wauc.settings.section import bad_setting

from ..common.privacy import switch_off_telemetry
from ..study.credentials import refuse_credentials
from ..study.outputs import require_outside_outputs
from ..study.study import Study
from . import tags
from .database import ARTIFACTS, SQLITE, create_database, file_of, has_tables, is_foreign, uri_of
from .mlflow_internals import move_artifacts, one_connection_attempt

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

# The tag of an experiment by which some versions of the UI choose their view.
_EXPERIMENT_KIND = "mlflow.experimentKind"
# The kind that is shown as model training, and not as GenAI.
_MODEL_TRAINING = "custom_model_development"
# The stores that the client writes to itself. With no server to keep artifacts, those go to the study's folder.
_DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")
# The environment variable that says how often MLflow repeats a failed request.
_RETRIES = "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
# Enough for a busy server. MLflow's own seven would wait minutes for a dead one.
_USUAL_RETRIES = "4"


def tracking_uri(study: Study) -> str:
    """The URI of the study's tracking store. A password in the settings is refused, and so is a file of the user's."""
    refuse_credentials(study.params)
    uri = study.params.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    if uri.startswith(SQLITE):
        # Not resolved, as the study's own folder may not exist yet.
        database = Path(os.path.normpath(study.home / uri.removeprefix(SQLITE)))
        require_outside_outputs(study, "tracking.uri", database)
        if is_foreign(database):
            raise bad_setting("tracking.uri", f"{database} is not a database of MLflow's. Move it, or name another")
        return uri_of(database)
    is_plain_path = ":" not in uri and uri != "databricks"
    if is_plain_path or uri.startswith("file:"):
        raise bad_setting("tracking.uri", "MLflow has retired folder stores. Use sqlite:///FILE, or a server's URL")
    return uri


def database_file(study: Study) -> Path | None:
    """The study's SQLite file, or None if its runs go elsewhere."""
    return file_of(tracking_uri(study))


def artifact_root(study: Study) -> Path:
    """The folder for logged reports and models: beside the SQLite file, or else in the study."""
    database = database_file(study)
    folder = study.home if database is None else database.parent
    return folder / ARTIFACTS


def is_empty(study: Study) -> bool:
    """Whether the study's store is an SQLite file that has yet to be made."""
    database = database_file(study)
    return database is not None and not has_tables(database)


def is_server(uri: str) -> bool:
    """Whether the URI is that of an MLflow server, and not of a database."""
    return urlsplit(uri).scheme in ("http", "https")


def new_client(uri: str) -> "MlflowClient":
    """A client that sends no telemetry, prints nothing and soon gives up on a dead store."""
    _configure_mlflow()
    from mlflow import MlflowClient

    return MlflowClient(uri)


def connect(study: Study) -> tuple["MlflowClient", str]:
    """A client, and the id of the study's experiment. The database and the experiment are made if they are missing."""
    _configure_mlflow()
    uri = tracking_uri(study)
    database = file_of(uri)
    if database is not None and not has_tables(database):
        create_database(database)
    client = new_client(uri)
    with one_retry():
        experiment = client.get_experiment_by_name(study.params.study.name)
    if experiment is None:
        return client, _create_experiment(client, study)
    _update_experiment(client, study, experiment)
    return client, experiment.experiment_id


@contextmanager
def one_retry() -> Iterator[None]:
    """A context in which a failed request is repeated only once.

    This suits a first request: no work is at stake, so a dead server is better tried again later than waited for.
    """
    retries = os.environ.get(_RETRIES, _USUAL_RETRIES)
    os.environ[_RETRIES] = "1"
    try:
        yield
    finally:
        os.environ[_RETRIES] = retries


def _configure_mlflow() -> None:
    switch_off_telemetry()
    os.environ.setdefault(_RETRIES, _USUAL_RETRIES)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # The import sets the level of MLflow's logger, so it must come before our own setting.
    importlib.import_module("mlflow")
    for name in ("mlflow", "alembic"):
        # Their messages can quote the URI, password and all.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    one_connection_attempt()


def _create_experiment(client: "MlflowClient", study: Study) -> str:
    """Makes the study's experiment, and returns its id."""
    uri = tracking_uri(study)
    root = artifact_root(study).as_uri()
    experiment_tags = {_EXPERIMENT_KIND: _MODEL_TRAINING}
    if uri.startswith(SQLITE):
        experiment_tags[tags.ARTIFACT_ROOT] = root
    # A scheme may name a driver too, as in postgresql+psycopg2.
    scheme, _, _ = urlsplit(uri).scheme.partition("+")
    artifact_location = root if scheme in _DATABASE_SCHEMES else None
    return client.create_experiment(study.params.study.name, artifact_location, experiment_tags)


def _update_experiment(client: "MlflowClient", study: Study, experiment: "Experiment") -> None:
    """Mends an experiment that was deleted, that lacks its kind, or whose database has moved with its artifacts."""
    experiment_id = experiment.experiment_id
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment_id)
    if _EXPERIMENT_KIND not in experiment.tags:
        client.set_experiment_tag(experiment_id, _EXPERIMENT_KIND, _MODEL_TRAINING)
    uri = tracking_uri(study)
    root = artifact_root(study).as_uri()
    stored_root = experiment.tags.get(tags.ARTIFACT_ROOT, root)
    if uri.startswith(SQLITE) and stored_root != root:
        move_artifacts(uri, stored_root, root)
        client.set_experiment_tag(experiment_id, tags.ARTIFACT_ROOT, root)
