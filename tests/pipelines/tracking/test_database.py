"""The SQLite file that wauc makes for MLflow."""

import sqlite3
from contextlib import closing

from sqlalchemy import NullPool, create_engine, inspect

from wauc_pipelines.tracking.connection import new_client
from wauc_pipelines.tracking.database import create_database, uri_of


def contents(database):
    """Each table's columns, keys, indexes, constraints and number of rows; the triggers; and the revision."""
    inspector = inspect(create_engine(uri_of(database), poolclass=NullPool))
    parts = ("columns", "foreign_keys", "indexes", "unique_constraints", "check_constraints")
    with closing(sqlite3.connect(database)) as connection:
        found = {
            "triggers": connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall(),
            "revision": connection.execute("SELECT * FROM alembic_version").fetchall(),
        }
        for table in inspector.get_table_names():
            found[table, "rows"] = connection.execute(f"SELECT count(*) FROM {table}").fetchone()
            for part in parts:
                found[table, part] = sorted(map(str, getattr(inspector, f"get_{part}")(table)))
    return found


def test_a_new_database_is_what_mlflows_own_migrations_make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_database(tmp_path / "ours.db")
    new_client(uri_of(tmp_path / "migrated.db")).search_experiments()
    assert contents(tmp_path / "ours.db") == contents(tmp_path / "migrated.db")
