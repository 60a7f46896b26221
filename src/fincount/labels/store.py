"""`review.sqlite`: the log of everything that people have said about footage.

It is the one thing in a results folder that cannot be worked out again. Each write is on disk
before it returns, and acts are only ever added: an undo is one more act.
"""

import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from fincount.core.database import connect, transaction, version_of
from fincount.core.errors import FincountError, InputError
from fincount.core.system import path_text, relative_name
from fincount.core.versioned import refuse_newer
from fincount.labels.acts import Act, Entry, Withdrawal
from fincount.labels.replay import FileLabels, replay
from fincount.labels.schema import FORMAT_VERSION, UNIDENTIFIED, bring_up_to_date

FILE_NAME = "review.sqlite"
_DECODER: msgspec.json.Decoder[Act] = msgspec.json.Decoder(Act)
_STATE = "SELECT " + ", ".join(
    f"(SELECT max(rowid) FROM {table})"
    for table in ("acts", "identified", "drawn", "features", "facts")
)


class StaleWrite(FincountError):
    """What was edited has been changed elsewhere since it was loaded."""


class ReviewStore:
    """The log of a results folder. Threads and processes may share it.

    `region` is the part of each frame that is on view. Acts in other regions stay apart, since
    they say nothing of the rest. The file is made at the first write, and is migrated only
    if it is `writable`.
    """

    def __init__(self, folder: Path, region: str = "", writable: bool = True) -> None:
        self.path, self.region, self.writable = folder / FILE_NAME, region, writable
        self._lock = threading.RLock()
        self._migrated: bytes | None = None
        self._state: object = None
        self._noted: dict[str, Path] = {}
        self._last_read, self._identified = 0, dict[str, str]()
        self._entries: dict[tuple[str, str], list[Entry[Act]]] = defaultdict(list)
        self._replayed: dict[tuple[str, str], FileLabels] = {}
        if self.path.is_file():
            self._open()
        self.refresh()

    def refresh(self) -> object:
        """Take in what others have written. The answer changes whenever anything in here does."""
        with self._lock:
            if (state := self._select(_STATE)) == self._state:
                return state
            identified = dict(self._select("SELECT * FROM identified"))
            if identified != self._identified:
                self._last_read, self._identified = 0, identified
                self._entries.clear()
            query = "SELECT id, batch, content, region, act FROM acts WHERE id > ? ORDER BY id"
            for number, batch, content, region, text in self._select(query, self._last_read):
                key = self.identify(content), region
                self._entries[key].append(Entry(number, batch, self._decode(text, key[0])))
                self._replayed.pop(key, None)
                self._last_read = number
            self._state = state
            return state

    def labelled(self) -> list[tuple[str, str]]:
        """(content, region) of every file that has acts."""
        with self._lock:
            return list(self._entries)

    def labels(self, content: str, region: str | None = None) -> FileLabels:
        """What holds for a file, as of the last `refresh`."""
        key = self.identify(content), self.region if region is None else region
        with self._lock:
            if key not in self._replayed:
                self._replayed[key] = replay(self._entries.get(key, []))
            return self._replayed[key]

    def revision(self, content: str) -> int:
        """The number of the last act on a file, or 0."""
        with self._lock:
            entries = self._entries.get((self.identify(content), self.region))
            return entries[-1].id if entries else 0

    def append(self, acts: Sequence[Act], seen: Mapping[str, int] | None = None) -> int:
        """Add acts as one batch, and return its number.

        `seen` has the `revision` at which the person saw each file. If there has been a later act
        on one of them, nothing is added and `StaleWrite` is raised.
        """
        texts = [msgspec.json.encode(act).decode() for act in acts]
        for text in texts:
            try:
                _DECODER.decode(text)  # One act that cannot be read back would block the log.
            except msgspec.DecodeError as error:
                raise FincountError(f"that label cannot be stored ({error})") from error
        with self._writing() as database:
            self.refresh()
            if any(self.revision(content) > at for content, at in (seen or {}).items()):
                raise StaleWrite("this recording was changed in another tab")
            (batch,) = database.execute("SELECT coalesce(max(batch), 0) + 1 FROM acts").fetchone()
            database.executemany(
                "INSERT INTO acts (batch, content, region, act) VALUES (?, ?, ?, ?)",
                [(batch, a.content, self.region, t) for a, t in zip(acts, texts, strict=True)],
            )
        self.refresh()
        return int(batch)

    def withdraw(
        self, batch: int, withdrawn: bool = True, seen: Mapping[str, int] | None = None
    ) -> None:
        """Undo a batch, or redo it."""
        query = "SELECT DISTINCT content FROM acts WHERE batch = ? AND region = ?"
        contents = [content for (content,) in self._select(query, batch, self.region)]
        if not contents:
            raise FincountError("there is no such edit")
        self.append([Withdrawal(content, 0, batch, withdrawn) for content in contents], seen)

    def audits(self) -> list[str]:
        """Each audit's design, oldest first."""
        return [design for (design,) in self._select("SELECT design FROM audits ORDER BY id")]

    def add_audit(self, design: str, drawn: Iterable[tuple[str, int]]) -> None:
        """`drawn` has the (content, frame) of each frame that the audit may ask for."""
        with self._writing() as database:
            database.execute("INSERT INTO audits (design) VALUES (?)", [design])
            database.executemany("INSERT OR IGNORE INTO drawn VALUES (?, ?)", drawn)

    def drawn(self) -> set[tuple[str, int]]:
        """(content, frame) of every frame that an audit has drawn. None of them may teach."""
        return {(self.identify(c), frame) for c, frame in self._select("SELECT * FROM drawn")}

    def setting(self, name: str) -> str | None:
        rows = self._select("SELECT value FROM facts WHERE name = ?", name)
        return str(rows[0][0]) if rows else None

    def set_setting(self, name: str, value: str) -> None:
        with self._writing() as database:
            database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))

    def features(self) -> dict[str, bytes]:
        """What models saw where people marked fish, kept so that lessons need no footage."""
        return dict(self._select("SELECT * FROM features"))

    def add_features(self, features: Mapping[str, bytes]) -> None:
        with self._writing() as database:
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", features.items())

    def places(self) -> dict[str, list[Path]]:
        """Where each file has been seen, the likeliest place first: the latest, and beside the
        results before anywhere else, in case the two were moved together."""
        folder, found = self.path.parent.resolve(), defaultdict[str, list[Path]](list)
        for content, path, beside in self._select("SELECT * FROM places ORDER BY rowid DESC"):
            found[self.identify(content)] += [Path(os.path.normpath(folder / beside)), Path(path)]
        return dict(found)

    def note_places(self, places: Mapping[str, Path]) -> None:
        places = dict(places.items() - self._noted.items())
        folder, known = self.path.parent.resolve(), self.places() if places else {}
        rows = [
            (content, path_text(path), path_text(relative_name(path.resolve(), folder)))
            for content, path in places.items()
            if known.get(content, [])[:2] != [path.resolve(), path]
        ]
        if rows:
            with self._writing() as database:
                database.executemany("INSERT OR REPLACE INTO places VALUES (?, ?, ?)", rows)
        self._noted |= places

    def identify(self, content: str) -> str:
        """A file's fingerprint, if `content` stood in for it in version 1."""
        return self._identified.get(content, content)

    def content_of_v1(self, name: str) -> str:
        """The `content` of the file that version 1 knew by this name."""
        return self.identify(UNIDENTIFIED + name)

    def note_identities(self, contents: Mapping[str, str]) -> None:
        """Tie version 1's names to fingerprints, for good."""
        with self._writing() as database:
            database.executemany("INSERT OR IGNORE INTO identified VALUES (?, ?)", contents.items())
        self.refresh()

    def _open(self) -> None:
        with connect(self.path) as database:
            version = version_of(database)
            refuse_newer(self.path, version, FORMAT_VERSION)
            if version in (0, FORMAT_VERSION):
                return
            if self.writable:
                bring_up_to_date(database)
                return
            with closing(sqlite3.connect(":memory:", autocommit=True)) as copy:
                database.backup(copy)
                bring_up_to_date(copy)
                self._migrated = copy.serialize()

    def _decode(self, text: str, content: str) -> Act:
        try:
            return msgspec.structs.replace(_DECODER.decode(text), content=content)
        except msgspec.DecodeError as error:
            raise InputError(self.path, f"it is damaged ({error})") from error

    def _select(self, query: str, *values: object) -> list[Any]:
        if self._migrated:
            with closing(sqlite3.connect(":memory:")) as copy:
                copy.deserialize(self._migrated)
                return copy.execute(query, values).fetchall()
        if not self.path.is_file():
            return []
        with connect(self.path) as database:
            return database.execute(query, values).fetchall() if version_of(database) else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if not self.writable:
            raise InputError(self.path, "it was opened for reading only")
        with self._lock, connect(self.path) as database:
            if not version_of(database):
                bring_up_to_date(database)
            with transaction(database):
                yield database
