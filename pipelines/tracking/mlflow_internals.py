"""What MLflow's client cannot do to a database. The tests reach each."""

from pathlib import Path
from typing import Any


def create_tables(uri: str, artifacts: Path) -> None:
    """A client would keep the file open, and put the default experiment's artifacts in the working directory."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(uri, artifacts.as_uri()).engine.dispose()


def move_artifacts(uri: str, old: str, new: str) -> None:
    """MLflow stores absolute paths to artifacts, and has no call that changes them."""
    from mlflow.store.model_registry.dbmodels.models import SqlModelVersion
    from mlflow.store.tracking.dbmodels.models import SqlExperiment, SqlLoggedModel, SqlRun
    from sqlalchemy import NullPool, create_engine, func, update

    columns: list[Any] = [SqlExperiment.artifact_location, SqlRun.artifact_uri, SqlLoggedModel.artifact_location]
    columns.append(SqlModelVersion.storage_location)
    with create_engine(uri, poolclass=NullPool, connect_args={"timeout": 30}).begin() as connection:
        for column in columns:
            moved = update(column.class_).where(column.startswith(old, autoescape=True))
            connection.execute(moved.values({column: func.replace(column, old, new)}))


def one_connection_attempt() -> None:
    """By default a dead database is tried for minutes, and no setting changes that."""
    from mlflow.store.db import utils

    assert hasattr(utils, "MAX_RETRY_COUNT")
    utils.MAX_RETRY_COUNT = 1
