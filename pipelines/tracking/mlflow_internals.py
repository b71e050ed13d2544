"""What MLflow's client cannot do to a database, done through MLflow's private parts. The tests reach each function."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# How long to wait for another process that is writing to the database.
_LOCK_SECONDS = 30


def create_tables(uri: str, artifacts: Path) -> None:
    """Makes MLflow's tables in a new database, and closes the database.

    A client would keep the file open, and put the default experiment's artifacts in the working directory.
    """
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    store = SqlAlchemyStore(uri, artifacts.as_uri())
    store.engine.dispose()


def move_artifacts(uri: str, old_root: str, new_root: str) -> None:
    """Rewrites every stored path under `old_root`. MLflow stores absolute paths, and has no call that changes them."""
    from mlflow.store.model_registry.dbmodels.models import SqlModelVersion
    from mlflow.store.tracking.dbmodels.models import SqlExperiment, SqlLoggedModel, SqlRun
    from sqlalchemy import NullPool, create_engine, func, update

    columns: list[Any] = [
        SqlExperiment.artifact_location,
        SqlRun.artifact_uri,
        SqlLoggedModel.artifact_location,
        SqlModelVersion.storage_location,
    ]
    engine = create_engine(uri, poolclass=NullPool, connect_args={"timeout": _LOCK_SECONDS})
    with engine.begin() as connection:
        for column in columns:
            is_under_old_root = column.startswith(old_root, autoescape=True)
            new_path = func.replace(column, old_root, new_root)
            connection.execute(update(column.class_).where(is_under_old_root).values({column: new_path}))


def copy_datasets(uri: str, from_run: str, to_runs: Iterable[str]) -> None:
    """Gives runs the datasets that another has as inputs, in one transaction. MLflow's client needs one for each."""
    from mlflow.store.tracking.dbmodels.models import SqlInput
    from sqlalchemy import NullPool, create_engine, insert, select

    engine = create_engine(uri, poolclass=NullPool, connect_args={"timeout": _LOCK_SECONDS})
    with engine.begin() as connection:
        query = select(SqlInput).filter_by(source_type="DATASET", destination_type="RUN", destination_id=from_run)
        inputs = connection.execute(query).mappings().all()
        copies = [{**row, "input_uuid": uuid.uuid4().hex, "destination_id": run} for run in to_runs for row in inputs]
        connection.execute(insert(SqlInput), copies)


@contextmanager
def unchecked_requirements() -> Iterator[None]:
    """A context in which MLflow saves a model without comparing its requirements with what is installed.

    Ours are the installed versions, and to find that out MLflow would look at every file of every package.
    """
    from mlflow.utils import environment

    check = environment.warn_dependency_requirement_mismatches
    environment.warn_dependency_requirement_mismatches = lambda model_requirements: None
    try:
        yield
    finally:
        environment.warn_dependency_requirement_mismatches = check


def one_connection_attempt() -> None:
    """Has MLflow try a database only once. By default a dead one is tried for minutes, and no setting changes that."""
    from mlflow.store.db import utils

    assert hasattr(utils, "MAX_RETRY_COUNT")
    utils.MAX_RETRY_COUNT = 1
