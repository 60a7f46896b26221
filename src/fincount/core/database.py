"""SQLite files, opened for one step at a time so that a folder can be moved in between."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fincount.core.errors import InputError


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Each statement stands alone, unless it is inside a `transaction`."""
    try:
        with closing(sqlite3.connect(path, timeout=30, autocommit=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise InputError(path, error) from error


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """All of the writes are on disk when it ends, or none is. Other writers wait."""
    database.execute("BEGIN IMMEDIATE")
    try:
        yield database
        database.execute("COMMIT")
    finally:
        if database.in_transaction:
            database.execute("ROLLBACK")


def version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
