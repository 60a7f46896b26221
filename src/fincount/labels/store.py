"""`review.sqlite`: everything that people have entered on the review page.

Each write is one transaction, on disk before it returns. Nothing is deleted: a frame's label is its
latest revision.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from fincount.core.errors import FincountError, InputError
from fincount.core.system import relative_name
from fincount.core.versioned import refuse_newer

FILE_NAME = "review.sqlite"
FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS revisions (
    file TEXT, frame INTEGER, region TEXT, revision INTEGER, label TEXT,
    saved_at TEXT DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (file, frame, region, revision));
CREATE TABLE IF NOT EXISTS stretches (
    batch INTEGER, file TEXT, frame INTEGER, frame_end INTEGER, region TEXT, present INTEGER,
    withdrawn INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS audits (id INTEGER PRIMARY KEY, design TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

Coordinate = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    x: Coordinate
    y: Coordinate
    width: Coordinate | None = None
    height: Coordinate | None = None
    kind: Literal["fish", "noise"] = "fish"
    taxon: Annotated[str, msgspec.Meta(max_length=200)] = ""


class Label(msgspec.Struct, frozen=True):
    """It is a label only once `accepted`. `queues` are those that it was accepted in."""

    marks: Annotated[list[Mark], msgspec.Meta(max_length=20_000)]
    accepted: bool = False
    queues: tuple[str, ...] = ()
    revision: int = 0

    @property
    def fish(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind == "fish"]


class Stretch(msgspec.Struct, frozen=True):
    batch: int
    file: str
    frame: int
    frame_end: int
    region: str
    present: int


class StaleWrite(FincountError):
    """The frame was changed elsewhere since it was loaded."""


class ReviewStore:
    """`region` is the part of each frame that is on view; labels of other regions stay apart."""

    def __init__(self, folder: Path, region: str = "") -> None:
        self.path, self.region = folder / FILE_NAME, region
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_newer(self.path, version, FORMAT_VERSION)
            if not version:
                database.executescript(_SCHEMA)

    def label(self, file: str, frame: int) -> Label | None:
        return self._labels("file = ? AND frame = ? AND region = ?", file, frame, self.region).get(
            (file, frame, self.region)
        )

    def accepted(self) -> dict[tuple[str, int], Label]:
        labels = self._labels("region = ?", self.region)
        return {
            (file, frame): label for (file, frame, _), label in labels.items() if label.accepted
        }

    def accepted_in_any_region(self) -> dict[tuple[str, int, str], Label]:
        return {key: label for key, label in self._labels("1").items() if label.accepted}

    def save(self, file: str, frame: int, label: Label) -> Label:
        """`label.revision` is the one that the edit was made on."""
        saved = msgspec.structs.replace(label, revision=label.revision + 1)
        row = (file, frame, self.region, saved.revision, msgspec.json.encode(saved).decode())
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            query = (
                "SELECT max(revision) FROM revisions WHERE file = ? AND frame = ? AND region = ?"
            )
            if (database.execute(query, row[:3]).fetchone()[0] or 0) != label.revision:
                raise StaleWrite("this frame was changed in another tab")
            database.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, CURRENT_TIMESTAMP)", row)
        return saved

    def stretches(self) -> list[Stretch]:
        """Oldest first. Where two overlap, the later one holds."""
        columns = ", ".join(Stretch.__struct_fields__)
        with self._transaction() as database:
            query = f"SELECT {columns} FROM stretches WHERE NOT withdrawn ORDER BY rowid"
            return [Stretch(*row) for row in database.execute(query)]

    def add_stretch(self, pieces: Iterable[tuple[str, int, int]], present: bool) -> None:
        """One stretch, as (file, first frame, last frame) for each file that it runs through."""
        with self._transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            (batch,) = database.execute(
                "SELECT coalesce(max(batch), 0) + 1 FROM stretches"
            ).fetchone()
            rows = ((batch, *piece, self.region, present) for piece in pieces)
            database.executemany("INSERT INTO stretches VALUES (?, ?, ?, ?, ?, ?, 0)", rows)

    def withdraw_stretch(self, batch: int) -> None:
        with self._transaction() as database:
            database.execute("UPDATE stretches SET withdrawn = 1 WHERE batch = ?", [batch])

    def latest_audit(self) -> str | None:
        with self._transaction() as database:
            row = database.execute("SELECT design FROM audits ORDER BY id DESC").fetchone()
        return row and str(row[0])

    def add_audit(self, design: str) -> None:
        with self._transaction() as database:
            database.execute("INSERT INTO audits (design) VALUES (?)", [design])

    def fact(self, name: str) -> str | None:
        with self._transaction() as database:
            row = database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return row and str(row[0])

    def set_facts(self, facts: dict[str, str]) -> None:
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())

    @property
    def footage(self) -> Path | None:
        """What file names are relative to: beside the results, if the two moved together."""
        original, beside = self.fact("footage"), self.fact("footage_from_results")
        if original is None or beside is None:
            return None
        moved = (self.path.parent / beside).resolve()
        return moved if any((moved / name).exists() for name in self._files()) else Path(original)

    def follow_footage(self, root: Path) -> None:
        """Keep each label on its file when the footage has moved, or a survey starts higher up."""
        old, here = self.footage, self.path.parent.resolve()
        root = root.resolve()
        renames = [
            (relative_name(old / name, root), name)
            for name in self._files()
            if old and old != root and (old / name).exists()
            # A copy of the footage has the same names and sizes, and takes the labels with it.
            if not (
                (root / name).exists()
                and (root / name).stat().st_size == (old / name).stat().st_size
            )
        ]
        beside = relative_name(root, here)
        with self._transaction() as database:
            for table in ("revisions", "stretches"):
                # In two steps, since a new name can be another file's old one.
                database.executemany(
                    f"UPDATE {table} SET file = char(1) || ? WHERE file = ?", renames
                )
                database.execute(
                    f"UPDATE {table} SET file = substr(file, 2) WHERE unicode(file) = 1"
                )
            places = [("footage", str(root)), ("footage_from_results", beside)]
            database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", places)

    def _files(self) -> list[str]:
        with self._transaction() as database:
            query = "SELECT file FROM revisions UNION SELECT file FROM stretches"
            return [name for (name,) in database.execute(query)]

    def _labels(self, where: str, *values: object) -> dict[tuple[str, int, str], Label]:
        # SQLite takes the other columns from the row that holds the maximum.
        query = f"SELECT file, frame, region, label, max(revision) FROM revisions WHERE {where}"
        with self._transaction() as database:
            rows = database.execute(f"{query} GROUP BY file, frame, region", values).fetchall()
        return {
            (f, n, region): msgspec.json.decode(text, type=Label) for f, n, region, text, _ in rows
        }

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(self.path, error) from error
