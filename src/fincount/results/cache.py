"""`cache.sqlite`: work that can be done again, under keys made of everything that it depends on."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from fincount.core.database import connect, transaction
from fincount.core.errors import InputError
from fincount.core.version import __version__

FILE_NAME = "cache.sqlite"
# A new release of any of these can change a picture or a score, as in interlaced video.
_LIBRARIES = ("av", "onnxruntime", "opencv-python-headless", "pillow")
# The table `work` is from results format 1, and nothing in it can be used.
_SCHEMA = """
DROP TABLE IF EXISTS work;
PRAGMA auto_vacuum = FULL;
VACUUM;
CREATE TABLE IF NOT EXISTS latest (slot TEXT PRIMARY KEY, key BLOB, value BLOB);
CREATE TABLE IF NOT EXISTS finished (key BLOB PRIMARY KEY, value BLOB);
"""


@cache
def _versions() -> list[str]:
    found = (each for name in _LIBRARIES for each in distributions(name=name))
    return [__version__, *(each.version for each in found)]


def key_of(*ingredients: object) -> bytes:
    return hashlib.sha256(repr((_versions(), ingredients)).encode()).digest()[:16]


class Cache:
    """It may be deleted at any time. Unless it is `writable`, it keeps nothing new."""

    def __init__(self, folder: Path, writable: bool = True) -> None:
        self._path, self._writable = folder / FILE_NAME, writable

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values that there are."""
        query = "SELECT key, value FROM finished WHERE key = ?"
        return dict(self._select(query, [(key,) for key in keys]))

    def put(self, values: Mapping[bytes, bytes]) -> None:
        if values and self._writable:
            with self._writing() as database:
                database.executemany(
                    "INSERT OR REPLACE INTO finished VALUES (?, ?)", values.items()
                )

    def forget(self, keys: Iterable[bytes]) -> None:
        with self._writing() as database:
            database.executemany("DELETE FROM finished WHERE key = ?", ([key] for key in keys))

    def latest(self, slot: str, key: bytes, compute: Callable[[], bytes]) -> bytes:
        """The value for `key`, computed if need be. A slot keeps only its latest value, which
        suits what changes with every click. Nothing is kept if it is empty."""
        if found := self.peek(slot, key):
            return found
        if value := compute():
            self.keep(slot, key, value)
        return value

    def keep(self, slot: str, key: bytes, value: bytes) -> bool:
        """Whether there was room to keep it. The caller can go on either way."""
        if not self._writable:
            return False
        try:
            with self._writing() as database:
                database.execute(
                    "INSERT OR REPLACE INTO latest VALUES (?, ?, ?)", (slot, key, value)
                )
        except InputError:
            return False
        return True

    def peek(self, slot: str, key: bytes) -> bytes | None:
        query = "SELECT key, value FROM latest WHERE slot = ? AND key = ?"
        return dict(self._select(query, [(slot, key)])).get(key)

    def _select(self, query: str, values: list[tuple[object, ...]]) -> list[tuple[bytes, bytes]]:
        if self._path.is_file():
            with suppress(InputError), connect(self._path) as database:
                return [row for each in values for row in database.execute(query, each)]
        return []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with connect(self._path) as database:
            if not database.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'finished'"
            ).fetchall():
                database.executescript(_SCHEMA)
            with transaction(database):
                yield database
