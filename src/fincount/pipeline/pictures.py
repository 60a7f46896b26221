"""`pictures.sqlite`: each frame's heatmap, and each recording's figures for the report."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from fincount.core.errors import FincountError
from fincount.core.system import replacing
from fincount.pipeline.recording import Counted
from fincount.pipeline.results import FORMAT_VERSION, PICTURES, Results
from fincount.pipeline.summary import Summary
from fincount.report.charts import count_chart, range_strip
from fincount.report.page import Exhibit

_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
PRAGMA journal_mode = OFF;
CREATE TABLE heatmaps (file TEXT, frame INTEGER, png BLOB, PRIMARY KEY (file, frame));
CREATE TABLE exhibits (recording TEXT PRIMARY KEY, chart TEXT, strip TEXT, jpeg BLOB, caption TEXT);
"""
_MANY_RECORDINGS = 150


def make_exhibit(counted: Counted, summary: Summary, recordings: int) -> Exhibit | None:
    series, best = summary.series, summary.best
    if series is None or best is None:
        return None
    strip = ""
    if counted.recording.kind == "sonar":
        found = [(row.time_s, np.hypot(*row.sample.points.T[:2])) for row in counted.rows]
        times = np.concatenate([np.full(len(ranges), time_s) for time_s, ranges in found])
        strip = range_strip(times, np.concatenate([r for _, r in found]), series.extent, len(found))
    try:
        jpeg = best.draw(400 if recordings > _MANY_RECORDINGS else 720)
    except FincountError:
        jpeg = b""  # The counts stand without their picture.
    frame = "" if counted.recording.kind == "still" else f", frame {best.frame}"
    return Exhibit(count_chart(series), strip, jpeg, f"{Path(best.file).name}{frame}")


@contextmanager
def writing_pictures(folder: Path) -> Iterator[sqlite3.Connection]:
    with replacing(folder / PICTURES) as draft:
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(draft)) as database, database:
            database.executescript(_SCHEMA)
            yield database


def add_pictures(database: sqlite3.Connection, counted: Counted, exhibit: Exhibit | None) -> None:
    heat = ((row.file, row.frame, row.sample.heat) for row in counted.rows if row.sample.heat)
    database.executemany("INSERT INTO heatmaps VALUES (?, ?, ?)", heat)
    if exhibit:
        database.execute("INSERT INTO exhibits VALUES (?, ?, ?, ?, ?)", (counted.recording.name, *exhibit))


def read_exhibits(results: Results) -> dict[str, Exhibit]:
    with results.pictures() as database:
        return {name: Exhibit(*rest) for name, *rest in database.execute("SELECT * FROM exhibits")}


def read_heat(database: sqlite3.Connection, file: str, frame: int) -> bytes | None:
    query = "SELECT png FROM heatmaps WHERE file = ? AND frame = ?"
    return next((png for (png,) in database.execute(query, (file, frame))), None)
