"""The SQLite file that holds a study's runs, unless they go to a server."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from wauc.common.files import PARTIAL

from .mlflow_internals import create_tables

# What the URI of such a file starts with.
SQLITE = "sqlite:///"
# The folder, beside the database, that holds the logged reports and models.
ARTIFACTS = "mlartifacts"
# One page of SQLite's, which is the most that a database without tables has.
_EMPTY_DATABASE_BYTES = 4096


def uri_of(database: Path) -> str:
    """The URI of a database file, with the two characters escaped that SQLAlchemy would interpret."""
    return SQLITE + str(database).replace("%", "%25").replace("?", "%3F")


def file_of(uri: str) -> Path | None:
    """The database file that a URI names, or None for any other kind of store."""
    if not uri.startswith(SQLITE):
        return None
    return Path(unquote(uri.removeprefix(SQLITE)))


def has_tables(database: Path) -> bool:
    """Whether the file exists and is more than an empty database."""
    return database.exists() and database.stat().st_size > _EMPTY_DATABASE_BYTES


def is_foreign(database: Path) -> bool:
    """Whether the file holds something other than MLflow's tables."""
    if not database.is_file():
        return False
    read_only = f"{database.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(read_only, uri=True, timeout=0)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.DatabaseError as error:
        # A store that is only busy or damaged is reported when logging fails, and training goes on.
        return error.sqlite_errorcode == sqlite3.SQLITE_NOTADB
    return bool(tables) and "experiments" not in tables


def create_database(database: Path) -> None:
    """Makes a database with MLflow's tables, unless another process has just done so.

    MLflow cannot open a database whose set-up was interrupted, so the file is built aside and then moved.
    """
    folder = database.parent
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{database.name}.lock"):
        if has_tables(database):
            return
        with tempfile.TemporaryDirectory(suffix=PARTIAL, prefix=".mlflow", dir=folder) as scratch:
            unfinished = Path(scratch, database.name)
            create_tables(uri_of(unfinished), folder / ARTIFACTS)
            (folder / f"{database.name}-journal").unlink(missing_ok=True)
            unfinished.replace(database)
