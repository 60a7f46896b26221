"""Finished pieces of work, kept under a key made of everything that they depend on."""

import hashlib
import sqlite3
import threading
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import msgspec

from fincount.core.version import __version__

# A new release of any of these can change a picture or a score, as in interlaced video.
_LIBRARIES = ("av", "onnxruntime", "opencv-python-headless", "pillow")


@cache
def _versions() -> list[str]:
    found = (each for name in _LIBRARIES for each in distributions(name=name))
    return [__version__, *(each.version for each in found)]


def key_of(*ingredients: object) -> bytes:
    return hashlib.sha256(repr((_versions(), ingredients)).encode()).digest()[:16]


def identity(path: Path) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class Cache:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.execute("CREATE TABLE IF NOT EXISTS work (key BLOB PRIMARY KEY, value BLOB)")

    def get[T](self, key: bytes, kind: type[T]) -> T | None:
        with self._lock:
            row = self._database.execute("SELECT value FROM work WHERE key = ?", [key]).fetchone()
        return None if row is None else msgspec.msgpack.decode(row[0], type=kind)

    def put(self, values: dict[bytes, Any]) -> None:
        rows = [(key, msgspec.msgpack.encode(value)) for key, value in values.items()]
        with self._lock, self._database:
            self._database.executemany("INSERT OR REPLACE INTO work VALUES (?, ?)", rows)

    def close(self) -> None:
        with self._lock:
            self._database.close()
