"""Opens a study's tracking store."""

import logging
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from wauc.common.files import PARTIAL
from wauc.settings.section import bad_setting

from ..common.privacy import switch_off_telemetry
from ..config.study import Study

_SQLITE = "sqlite:///"
_EMPTY_DATABASE_BYTES = 4096
_HOME_TAG = "wauc.artifact_root"
_LOCATIONS = {"experiments": "artifact_location", "runs": "artifact_uri", "logged_models": "artifact_location"}


def tracking_uri(study: Study) -> str:
    uri = study.params.tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    if uri.startswith(_SQLITE):
        return _sqlite_uri(study.home / uri.removeprefix(_SQLITE))
    if (":" not in uri and uri != "databricks") or uri.startswith("file:"):
        raise bad_setting("tracking.uri", "MLflow has retired folder stores. Use sqlite:///FILE, or a server's URL")
    return uri


def database_file(study: Study) -> Path | None:
    uri = tracking_uri(study)
    return Path(unquote(uri.removeprefix(_SQLITE))) if uri.startswith(_SQLITE) else None


def artifact_root(study: Study) -> Path:
    database = database_file(study)
    return (database.parent if database else study.home) / "mlartifacts"


def is_server(uri: str) -> bool:
    return urlsplit(uri).scheme in ("http", "https")


def connect(study: Study) -> tuple[Any, str]:
    """A client, and the id of the study's experiment."""
    switch_off_telemetry()
    # The records are safe, so a dead server is better tried again later than waited for.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    from mlflow import MlflowClient
    from mlflow.store.db import utils as database_utils

    for name in ("mlflow", "alembic"):
        # Their messages can quote the URI, password and all.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    database_utils.MAX_RETRY_COUNT = 1
    uri, database, name = tracking_uri(study), database_file(study), study.params.study.name
    if database and not _has_tables(database):
        _create(database)
    client = MlflowClient(uri)
    root = artifact_root(study).as_uri()
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        local = urlsplit(uri).scheme.split("+")[0] in ("sqlite", "postgresql", "mysql", "mssql")
        tags = {"mlflow.experimentKind": "custom_model_development"} | ({_HOME_TAG: root} if database else {})
        return client, client.create_experiment(name, root if local else None, tags)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    if database and (old := experiment.tags.get(_HOME_TAG, root)) != root:
        _follow_move(database, old, root)
        client.set_experiment_tag(experiment.experiment_id, _HOME_TAG, root)
    return client, experiment.experiment_id


def _sqlite_uri(path: Path) -> str:
    return _SQLITE + str(path).replace("%", "%25").replace("?", "%3F")


def _has_tables(database: Path) -> bool:
    return database.exists() and database.stat().st_size > _EMPTY_DATABASE_BYTES


def _create(database: Path) -> None:
    """MLflow cannot open a database whose set-up was interrupted, so it is built aside."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f"{database.name}.lock")):
        if _has_tables(database):
            return
        with tempfile.TemporaryDirectory(PARTIAL, ".mlflow", database.parent) as folder:
            partial = Path(folder, database.name)
            SqlAlchemyStore(_sqlite_uri(partial), (database.parent / "mlartifacts").as_uri()).engine.dispose()
            database.with_name(f"{database.name}-journal").unlink(missing_ok=True)
            partial.replace(database)


def _follow_move(database: Path, old: str, new: str) -> None:
    """MLflow stores absolute paths to artifacts, and has no call that changes them."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for table, column in _LOCATIONS.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE instr({column}, :old) = 1",
                {"old": old, "new": new},
            )
