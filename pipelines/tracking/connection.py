"""Opens a study's tracking store."""

import importlib
import logging
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from wauc.common.files import PARTIAL
from wauc.settings.section import bad_setting

from ..common.privacy import switch_off_telemetry
from ..study.credentials import refuse_credentials
from ..study.outputs import require_outside_outputs
from ..study.study import Study
from .mlflow_internals import create_tables, move_artifacts, one_connection_attempt

_SQLITE = "sqlite:///"
_EMPTY_DATABASE_BYTES = 4096
HOME_TAG = "wauc.artifact_root"
# Some versions of the UI choose their view by this.
_KIND = {"mlflow.experimentKind": "custom_model_development"}
_RETRIES, _USUAL_RETRIES = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4"


def tracking_uri(study: Study) -> str:
    """The URI of the study's tracking store. It refuses a password in the settings, and a file of the user's."""
    refuse_credentials(study.params)
    uri = study.params.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    if uri.startswith(_SQLITE):
        # The study's own folder may not exist yet.
        database = Path(os.path.normpath(study.home / uri.removeprefix(_SQLITE)))
        require_outside_outputs(study, "tracking.uri", database)
        if _is_foreign(database):
            raise bad_setting("tracking.uri", f"{database} is not a database of MLflow's. Move it, or name another")
        return _sqlite_uri(database)
    if (":" not in uri and uri != "databricks") or uri.startswith("file:"):
        raise bad_setting("tracking.uri", "MLflow has retired folder stores. Use sqlite:///FILE, or a server's URL")
    return uri


def database_file(study: Study) -> Path | None:
    uri = tracking_uri(study)
    return Path(unquote(uri.removeprefix(_SQLITE))) if uri.startswith(_SQLITE) else None


def artifact_root(study: Study) -> Path:
    database = database_file(study)
    return (database.parent if database else study.home) / "mlartifacts"


def is_empty(study: Study) -> bool:
    database = database_file(study)
    return database is not None and not _has_tables(database)


def is_server(uri: str) -> bool:
    return urlsplit(uri).scheme in ("http", "https")


def _configure() -> None:
    switch_off_telemetry()
    os.environ.setdefault(_RETRIES, _USUAL_RETRIES)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # The import sets the level of its logger.
    importlib.import_module("mlflow")
    for name in ("mlflow", "alembic"):
        # Their messages can quote the URI, password and all.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    one_connection_attempt()


def new_client(uri: str) -> Any:
    _configure()
    from mlflow import MlflowClient

    return MlflowClient(uri)


def connect(study: Study) -> tuple[Any, str]:
    """A client, and the id of the study's experiment."""
    _configure()
    uri, database, name = tracking_uri(study), database_file(study), study.params.study.name
    if database and not _has_tables(database):
        _create(database)
    client, root = new_client(uri), artifact_root(study).as_uri()
    with one_retry():
        experiment = client.get_experiment_by_name(name)
    if experiment is None:
        local = urlsplit(uri).scheme.split("+")[0] in ("sqlite", "postgresql", "mysql", "mssql")
        tags = _KIND | ({HOME_TAG: root} if database else {})
        return client, client.create_experiment(name, root if local else None, tags)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    for tag in _KIND.keys() - experiment.tags:
        client.set_experiment_tag(experiment.experiment_id, tag, _KIND[tag])
    if database and (old := experiment.tags.get(HOME_TAG, root)) != root:
        move_artifacts(uri, old, root)
        client.set_experiment_tag(experiment.experiment_id, HOME_TAG, root)
    return client, experiment.experiment_id


@contextmanager
def one_retry() -> Iterator[None]:
    """For a first request: no work is at stake, so a dead server is better tried again later than waited for."""
    retries, os.environ[_RETRIES] = os.environ.get(_RETRIES, _USUAL_RETRIES), "1"
    try:
        yield
    finally:
        os.environ[_RETRIES] = retries


def _sqlite_uri(path: Path) -> str:
    return _SQLITE + str(path).replace("%", "%25").replace("?", "%3F")


def _is_foreign(database: Path) -> bool:
    """Whether the file holds something other than MLflow's tables."""
    if not database.is_file():
        return False
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True, timeout=0)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.DatabaseError as error:
        # Logging reports a store that is busy or damaged, and training goes on.
        return error.sqlite_errorcode == sqlite3.SQLITE_NOTADB
    return bool(tables) and "experiments" not in tables


def _has_tables(database: Path) -> bool:
    return database.exists() and database.stat().st_size > _EMPTY_DATABASE_BYTES


def _create(database: Path) -> None:
    """MLflow cannot open a database whose set-up was interrupted, so it is built aside."""
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f"{database.name}.lock")):
        if _has_tables(database):
            return
        with tempfile.TemporaryDirectory(PARTIAL, ".mlflow", database.parent) as folder:
            partial = Path(folder, database.name)
            create_tables(_sqlite_uri(partial), database.parent / "mlartifacts")
            database.with_name(f"{database.name}-journal").unlink(missing_ok=True)
            partial.replace(database)
