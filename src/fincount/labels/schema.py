"""The tables of `review.sqlite`, and the way to them from version 1."""

import os
import sqlite3
from itertools import count
from pathlib import PurePosixPath

import msgspec

from fincount.core.database import transaction, version_of
from fincount.labels.acts import AUDIT_QUEUE, Act, FrameLabel, Mark, Stretch, Withdrawal

FORMAT_VERSION = 2
UNIDENTIFIED = "v1:"
"""Version 1 knew files by name. Until a file is found, its `content` is this and its name."""

_APPEND_ONLY = "BEGIN SELECT RAISE(ABORT, 'acts are only ever added'); END"
_TABLES = f"""
CREATE TABLE acts (
    id INTEGER PRIMARY KEY, batch INTEGER, content TEXT, region TEXT, act TEXT,
    saved_at TEXT DEFAULT CURRENT_TIMESTAMP);
CREATE TRIGGER never_changed BEFORE UPDATE ON acts {_APPEND_ONLY};
CREATE TRIGGER never_deleted BEFORE DELETE ON acts {_APPEND_ONLY};
CREATE INDEX acts_by_batch ON acts (batch);
CREATE TABLE places (content TEXT, path TEXT, beside TEXT, UNIQUE (content, path, beside));
CREATE TABLE identified (placeholder TEXT PRIMARY KEY, content TEXT);
CREATE TABLE drawn (content TEXT, frame INTEGER, UNIQUE (content, frame));
CREATE TABLE features (key TEXT PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS audits (id INTEGER PRIMARY KEY, design TEXT);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT_VERSION};
"""


def bring_up_to_date(database: sqlite3.Connection) -> None:
    """One transaction, so an interrupted migration leaves version 1 as it was. Version 1's own
    tables stay in the file."""
    with transaction(database):
        version = version_of(database)
        if version < FORMAT_VERSION:
            database.executescript(_TABLES)
        if version == 1:
            _from_version_1(database)


class _Label(msgspec.Struct):
    marks: list[Mark]
    accepted: bool = False
    queues: tuple[str, ...] = ()


class _Draw(msgspec.Struct):
    file: str
    frame: int


class _Audit(msgspec.Struct):
    draws: list[_Draw]


def _from_version_1(database: sqlite3.Connection) -> None:
    def add(batch: int, region: str, act: Act, saved_at: str | None = None) -> None:
        row = batch, act.content, region, msgspec.json.encode(act).decode(), saved_at
        database.execute("INSERT INTO acts VALUES (NULL, ?, ?, ?, ?, ?)", row)

    # Stretches come first, since in version 1 a frame's label always won.
    stretches = database.execute("SELECT * FROM stretches ORDER BY rowid").fetchall()
    batches = count(1 + max((row[0] for row in stretches), default=0))
    for batch, file, frame, frame_end, region, present, withdrawn in stretches:
        add(batch, region, Stretch(UNIDENTIFIED + file, frame, frame_end, bool(present)))
        if withdrawn:
            add(next(batches), region, Withdrawal(UNIDENTIFIED + file, frame, batch, True))
    revisions = "SELECT file, frame, region, label, saved_at FROM revisions ORDER BY revision"
    for file, frame, region, text, saved_at in database.execute(revisions).fetchall():
        old = msgspec.json.decode(text, type=_Label)
        blind = AUDIT_QUEUE in old.queues or ("audit-draft" in old.queues and not old.accepted)
        label = FrameLabel(UNIDENTIFIED + file, frame, old.marks, old.accepted, old.queues, blind)
        add(next(batches), region, label, saved_at)
    for (design,) in database.execute("SELECT design FROM audits").fetchall():
        draws = msgspec.json.decode(design, type=_Audit).draws
        rows = [(UNIDENTIFIED + draw.file, draw.frame) for draw in draws]
        database.executemany("INSERT OR IGNORE INTO drawn VALUES (?, ?)", rows)
    facts = dict(database.execute("SELECT name, value FROM facts"))
    roots = facts.get("footage", ""), facts.get("footage_from_results", "")
    named = "SELECT content FROM acts UNION SELECT content FROM drawn"
    for (content,) in database.execute(named).fetchall():
        name = content.removeprefix(UNIDENTIFIED)
        path, beside = os.path.normpath(f"{roots[0]}/{name}"), str(PurePosixPath(roots[1], name))
        database.execute("INSERT INTO places VALUES (?, ?, ?)", (content, path, beside))
