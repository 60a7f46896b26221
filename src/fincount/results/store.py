"""`results.sqlite`: a survey's raw output, from which everything else in its folder is made.

A survey writes a new one whole. After that only the footage's whereabouts can change in it.
"""

import hashlib
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fincount.core.database import connect, transaction, version_of
from fincount.core.errors import InputError
from fincount.core.observations import Observations
from fincount.core.versioned import refuse_newer
from fincount.labels.store import StaleWrite
from fincount.results.records import Frames, RecordingInfo
from fincount.results.run_info import FORMAT_VERSION, RunInfo

FILE_NAME = "results.sqlite"
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE recordings (number INTEGER PRIMARY KEY, info TEXT);
CREATE TABLE outputs (id TEXT, part TEXT, piece INTEGER, data BLOB, UNIQUE (id, part, piece));
CREATE TABLE windows (key BLOB PRIMARY KEY, id TEXT, first INTEGER, stop INTEGER) WITHOUT ROWID;
"""
_PIECE_BYTES = 1 << 26  # SQLite takes no value over a gigabyte.
_NEXT_FRAMES = """
WITH asked (first) AS (SELECT min(rowid) FROM outputs WHERE id = ? AND part = 'frames')
SELECT id, data FROM asked CROSS JOIN outputs ON outputs.rowid BETWEEN first AND first + 63
WHERE part = 'frames' AND piece = 0 AND length(data) < 250000
"""


class WindowPlace(NamedTuple):
    """The rows of a recording's raw output that one window gave."""

    id: str
    first: int
    stop: int


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        with connect(path) as database:
            refuse_newer(path, version_of(database), FORMAT_VERSION)
        self.id = self.current_id()
        self._read_ahead: dict[str, bytes] = {}
        self.run = RunInfo.from_json(path, self.fact("run") or b"")

    def current_id(self) -> str:
        """It changes when another survey takes this one's place."""
        return (self.fact("id") or b"").decode()

    def recordings(self) -> list[RecordingInfo]:
        decoder = msgspec.json.Decoder(RecordingInfo)
        rows = self._select("SELECT info FROM recordings ORDER BY number")
        return [decoder.decode(text) for (text,) in rows]

    def frames(self, id: str) -> Frames:
        """The model's own counts, before any lesson or correction."""
        # Recordings are mostly asked for in order, and connecting costs more than reading one.
        if id not in self._read_ahead:
            self._read_ahead = dict(self._select(_NEXT_FRAMES, id))
        return Frames.unpack(self._read_ahead.get(id) or self._output(id, "frames"))

    def observations(self, id: str) -> Observations:
        return Observations.unpack(self._output(id, "observations"))

    def windows(self) -> dict[bytes, WindowPlace]:
        return {key: WindowPlace(*place) for key, *place in self._select("SELECT * FROM windows")}

    def fact(self, name: str) -> bytes | None:
        rows = self._select("SELECT value FROM facts WHERE name = ?", name)
        return bytes(rows[0][0]) if rows else None

    def update(self, run: RunInfo, recordings: Mapping[int, RecordingInfo]) -> None:
        rows = [(msgspec.json.encode(info), number + 1) for number, info in recordings.items()]
        with connect(self.path) as database, transaction(database):
            if self.id != self.current_id():
                raise StaleWrite("the survey was run again; open it afresh")
            database.execute("UPDATE facts SET value = ? WHERE name = 'run'", [run.as_json()])
            database.executemany("UPDATE recordings SET info = ? WHERE number = ?", rows)
        self.run = run

    def _output(self, id: str, part: str) -> bytes:
        query = "SELECT data FROM outputs WHERE id = ? AND part = ? ORDER BY piece"
        if not (pieces := self._select(query, id, part)):
            raise StaleWrite("the survey was run again; open it afresh")
        return b"".join(piece for (piece,) in pieces)

    def _select(self, query: str, *values: object) -> list[Any]:
        if not self.path.is_file():
            raise InputError(self.path, "it is missing; run the survey again")
        with connect(self.path) as database:
            return database.execute(query, values).fetchall()


class StoreWriter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add_fact(self, name: str, value: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))

    def add(
        self,
        info: RecordingInfo,
        frames: Frames,
        observations: Observations,
        windows: Mapping[bytes, tuple[int, int]] | None = None,
    ) -> None:
        """Add the next recording. `windows` has the rows of each cached window, by its key."""
        # Every recording's frames are read when a survey opens, and they are a small part of it.
        parts = {"frames": frames.pack(compress=False), "observations": observations.pack()}
        digest = hashlib.sha256(parts["frames"])
        digest.update(parts["observations"])
        id = digest.hexdigest()[:24]
        features = observations.candidates.features
        mean = features.mean(axis=0).round(1).tolist() if features.size else []
        info = replace(info, id=id, mean_features=mean)
        self._database.execute(
            "INSERT INTO recordings (info) VALUES (?)", [msgspec.json.encode(info)]
        )
        pieces = (
            (id, part, start, memoryview(data)[start : start + _PIECE_BYTES])
            for part, data in parts.items()
            for start in range(0, len(data), _PIECE_BYTES)
        )
        self._database.executemany("INSERT OR IGNORE INTO outputs VALUES (?, ?, ?, ?)", pieces)
        rows = ((key, id, *span) for key, span in (windows or {}).items())
        self._database.executemany("INSERT OR IGNORE INTO windows VALUES (?, ?, ?, ?)", rows)


@contextmanager
def writing_store(path: Path, run: RunInfo) -> Iterator[StoreWriter]:
    """Write a store at `path`, which should be a draft: any file there is replaced."""
    for leftover in (path, path.with_name(f"{path.name}-journal")):
        leftover.unlink(missing_ok=True)
    with connect(path) as database:
        database.executescript(_SCHEMA)
        with transaction(database):
            writer = StoreWriter(database)
            writer.add_fact("id", uuid.uuid4().hex.encode())
            writer.add_fact("run", run.as_json())
            yield writer
