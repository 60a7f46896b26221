"""`details.sqlite`: samples, points, heatmaps and figures, in a form that is quick to look up."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fincount.core.arrays import Floats, Ints
from fincount.core.errors import InputError
from fincount.core.system import replacing
from fincount.results.report.page import Exhibit
from fincount.surveying.jobs import Figures, unpack_points
from fincount.surveying.recording import Counted

FILE_NAME = "details.sqlite"
_SCHEMA = """
PRAGMA user_version = 1;
PRAGMA journal_mode = OFF;
CREATE TABLE frames (file TEXT, frame INTEGER, points BLOB, png BLOB, PRIMARY KEY (file, frame));
CREATE TABLE tracks (recording TEXT PRIMARY KEY, files TEXT, samples BLOB);
CREATE TABLE exhibits (recording TEXT PRIMARY KEY, chart TEXT, strip TEXT, jpeg BLOB, caption TEXT);
"""
_SAMPLE = np.dtype(
    [
        ("file", "<u4"),
        ("frame", "<u4"),
        ("time_s", "<f8"),
        *((name, "<f4") for name in Figures._fields),
    ]
)


@dataclass(frozen=True)
class Track:
    """A recording's rows of frames.csv. `file` indexes `files`, and what is empty there is NaN."""

    recording: str
    files: list[str]
    samples: NDArray[np.void]

    @property
    def timed(self) -> bool:
        return bool(len(self.samples) and np.isfinite(self.samples["time_s"][0]))

    def key(self, sample: int) -> tuple[str, int]:
        return self.files[self.samples["file"][sample]], int(self.samples["frame"][sample])

    def between(self, file: int, first: int, last: int) -> slice:
        """The samples of one file from frame `first` to `last`."""
        low, high = np.searchsorted(self._order, np.add(file << 32, [first, last + 1]))
        return slice(int(low), int(high))

    @cached_property
    def _order(self) -> Ints:
        # Searching a field of `samples` would copy all of it each time.
        return np.asarray((self.samples["file"].astype(np.int64) << 32) + self.samples["frame"])


class Details:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME

    def tracks(self) -> list[Track]:
        rows = self._query("SELECT * FROM tracks ORDER BY rowid")
        return [
            Track(name, json.loads(files), np.frombuffer(data, _SAMPLE))
            for name, files, data in rows
        ]

    def exhibits(self) -> dict[str, Exhibit]:
        return {name: Exhibit(*rest) for name, *rest in self._query("SELECT * FROM exhibits")}

    def frame(self, file: str, frame: int) -> tuple[Floats, bytes]:
        """The model's points as rows (x, y, score), and its packed heatmap."""
        rows = self._query(
            "SELECT points, png FROM frames WHERE file = ? AND frame = ?", file, frame
        )
        points, png = rows[0] if rows else (b"", b"")
        return unpack_points(points), png

    def points(self, file: str) -> dict[int, Floats]:
        rows = self._query("SELECT frame, points FROM frames WHERE file = ?", file)
        return {frame: unpack_points(points) for frame, points in rows}

    def _query(self, query: str, *values: object) -> list[Any]:
        if not self._path.is_file():
            raise InputError(self._path, "it is missing; run the survey again")
        try:
            with closing(sqlite3.connect(self._path)) as database:
                return database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise InputError(self._path, error) from error


@contextmanager
def writing_details(folder: Path) -> Iterator[sqlite3.Connection]:
    with replacing(folder / FILE_NAME) as draft:
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(draft)) as database, database:
            database.executescript(_SCHEMA)
            yield database


def add_details(database: sqlite3.Connection, counted: Counted, exhibit: Exhibit | None) -> None:
    name, rows = counted.recording.name, counted.rows
    files = [file for part in counted.recording.parts for file in part.names]
    place, blank = {file: i for i, file in enumerate(files)}, (None,) * len(Figures._fields)
    samples = np.array(
        [(place[row.file], row.frame, row.time_s, *(row.sample.figures or blank)) for row in rows],
        _SAMPLE,
    )
    database.execute(
        "INSERT INTO tracks VALUES (?, ?, ?)", (name, json.dumps(files), samples.tobytes())
    )
    seen = ((r.file, r.frame, r.sample.packed_points, r.sample.heat) for r in rows if r.sample.heat)
    database.executemany("INSERT INTO frames VALUES (?, ?, ?, ?)", seen)
    if exhibit:
        database.execute("INSERT INTO exhibits VALUES (?, ?, ?, ?, ?)", (name, *exhibit))
