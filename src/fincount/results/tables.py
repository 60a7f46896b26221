"""Write the results tables, a recording at a time."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fincount.core.cells import csv_encoding, escape_cell
from fincount.core.clocks import iso_texts, timestamps
from fincount.core.system import replacing
from fincount.results.summary import Record, Summary
from fincount.surveying.recording import Counted

_HEADERS = {
    "frames": "recording file frame time_s timestamp count expected count_low count_high "
    "uncertainty p_fish",
    "recordings": "recording status message duration_s analysed_s frames maxn maxn_time_s maxn_raw "
    "maxn_confirmed mean_count first_fish_s fish_fraction maxn_file maxn_frame",
    "bins": "recording start_s timestamp analysed_s mean_count maxn",
    "events": "recording start_s end_s maxn maxn_time_s",
    "points": "recording file frame x y score",
}
COLUMNS = {table: header.split() for table, header in _HEADERS.items()}
_SONAR_COLUMNS = {"frames": ["area_m2", "fish_per_m2"], "points": ["x_m", "y_m"]}
_CARRY_DEPLOYMENT = ("recordings", "bins", "events")


class Tables:
    def __init__(self, files: dict[str, Any], sonar: bool, own_columns: list[str]) -> None:
        self._sonar = sonar
        self._columns = {
            name: names
            + (_SONAR_COLUMNS.get(name, []) if sonar else [])
            + (own_columns if name in _CARRY_DEPLOYMENT else [])
            for name, names in COLUMNS.items()
        }
        self._writers = {
            name: csv.writer(file, lineterminator="\n") for name, file in files.items()
        }
        for name, writer in self._writers.items():
            writer.writerow(map(escape_cell, self._columns[name]))

    def add(self, counted: Counted, summary: Summary) -> None:
        shared = {"recording": counted.recording.name, **counted.deployment.columns}
        for name, records in [
            ("recordings", [summary.recording]),
            ("bins", summary.bins),
            ("events", summary.events),
            ("frames", _frame_records(counted)),
        ]:
            self._write(name, (shared | record for record in records))
        self._writers["points"].writerows(self._point_rows(counted))

    def _write(self, table: str, records: Iterable[Record]) -> None:
        columns = self._columns[table]
        self._writers[table].writerows([_cell(r.get(name)) for name in columns] for r in records)

    def _point_rows(self, counted: Counted) -> Iterator[list[object]]:
        recording, in_metres = (
            escape_cell(counted.recording.name),
            counted.recording.kind == "sonar",
        )
        blank = [None, None] if self._sonar else []
        for row in counted.rows:
            place = [recording, escape_cell(row.file), row.frame]
            for x, y, score in row.sample.points.round(3).tolist():
                if in_metres:
                    yield [*place, None, None, score, x, y]
                else:
                    yield [*place, round(x, 1), round(y, 1), score, *blank]


@contextmanager
def writing_tables(
    folder: Path, encoding: str, sonar: bool, own_columns: list[str]
) -> Iterator[Tables]:
    """Earlier tables stay in place until all the new ones are complete."""
    with ExitStack() as stack:
        drafts = {name: stack.enter_context(replacing(folder / f"{name}.csv")) for name in COLUMNS}
        files = {
            name: stack.enter_context(
                draft.open("w", encoding=encoding, errors="backslashreplace", newline="")
            )
            for name, draft in drafts.items()
        }
        yield Tables(files, sonar, own_columns)


def write_records(path: Path, records: list[Record], header: list[str] | None = None) -> None:
    """A small table, whole. With neither records nor a header there is no file."""
    if not (records or header):
        path.unlink(missing_ok=True)
        return
    with (
        replacing(path) as draft,
        draft.open("w", encoding=csv_encoding(str(records)), newline="") as file,
    ):
        rows = [header or list(records[0]), *(record.values() for record in records)]
        csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _frame_records(counted: Counted) -> Iterator[Record]:
    rows, deployment = counted.rows, counted.deployment
    if counted.recording.kind == "still":
        times = deployment.still_times(np.array([row.clock for row in rows], "datetime64[us]"))
    else:
        seconds = np.array([row.time_s for row in rows], float)
        times = timestamps(deployment.clock(counted.started_at), seconds)
    for row, text in zip(rows, iso_texts(times), strict=True):
        record = {"file": row.file, "frame": row.frame, "time_s": row.time_s, "timestamp": text}
        if figures := row.sample.figures:
            record |= figures._asdict() | {"p_fish": f"{figures.p_fish:.6f}"}
            if area := row.sample.area_m2:
                density = None if figures.expected is None else figures.expected / area
                record |= {"area_m2": area, "fish_per_m2": density}
        yield record


def _cell(value: object) -> object:
    if isinstance(value, str):
        return escape_cell(value)
    return round(float(value), 4) if isinstance(value, float) else value
