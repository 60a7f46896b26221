"""The deployments sheet: our own layout, and GlobalArchive's and CheckEM's metadata."""

import logging
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fincount.core.clocks import parse_zone
from fincount.core.deployment import Deployment
from fincount.core.durations import parse_duration
from fincount.core.errors import FincountError, InputError
from fincount.core.names import one_spelling, some_of
from fincount.formats.dates import has_time_of_day, parse_moments
from fincount.formats.sheets import Sheet

_log = logging.getLogger("fincount")

_KEYS = ("recording", "opcode", "op_code", "sample", "deployment", "folder", "filename", "file")
# Each in order of preference.
_STARTS = ("start", "soak_start", "start_time")
_ENDS = ("end", "soak_end", "end_time", "stop", "soak_stop", "stop_time")
_DURATIONS = ("duration", "soak_duration")
_MOMENTS = ("date_time", "datetime", "date_time_local", "timestamp")
_ZONES = ("time_zone", "timezone", "utc_offset")
_NOT_COPIED = {"recording", "file", "start", "start_s", "end", "end_s", "time_zone", "timezone"}
_NOT_COPIED |= {"clock_offset", "clock_offset_s"}
_UNITS = dict.fromkeys(["s", "sec", "secs", "seconds"], "s")
_UNITS |= dict.fromkeys(["min", "mins", "minutes", "mm:ss", "m:ss"], "min")
_UNITS |= dict.fromkeys(["h", "hr", "hrs", "hours", "hh:mm", "h:mm", "hh:mm:ss", "h:mm:ss"], "h")
_TWO_PARTS = re.compile(r"\d+:[0-5]\d")
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")
# No soak window starts four hours into a video, so these are times of day.
_TIME_OF_DAY = re.compile(r"(0?[4-9]|1\d|2[0-3]):\d\d:\d\d|.*\d ?[AP]M", re.IGNORECASE)
_MOSTLY = 0.8

type _Window = tuple[float, float | None]


class _Column(NamedTuple):
    """A column of times. Its title may give their `unit`."""

    name: str
    title: str
    unit: str

    def seconds(self, cell: str) -> float:
        if _NUMBER.fullmatch(cell):
            return parse_duration(cell + self.unit)
        return parse_duration(cell) * (60 if self.unit == "h" and _TWO_PARTS.fullmatch(cell) else 1)

    def is_doubtful(self, cell: str) -> bool:
        """Whether it may be meant in a unit 60 times as large. `start` and `end` are documented
        to take plain numbers as seconds."""
        plain = self.name not in ("start", "end") and _NUMBER.fullmatch(cell)
        return not self.unit and bool(plain or _TWO_PARTS.fullmatch(cell))


@dataclass(frozen=True)
class Row:
    """`other_windows` are what the `doubtful` cells would give if they were read another way."""

    number: int
    deployment: Deployment
    other_windows: tuple[_Window, ...] = ()
    doubtful: str = ""

    def check_window(self, duration_s: float) -> None:
        """Raise if two readings both fit footage of this length."""

        def fits(start_s: float, end_s: float | None) -> bool:
            # A camera that stops a little early still leaves most of its window.
            return start_s + _MOSTLY * ((end_s or start_s) - start_s) < duration_s

        if self.deployment.start_s < duration_s and any(fits(*w) for w in self.other_windows):
            raise FincountError(self.doubtful)


@dataclass(frozen=True)
class DeploymentSheet:
    """With `names_samples`, a row holds a sample's code, with which its files' names may begin.
    `titles` are those of the columns that are copied to the results."""

    path: Path
    rows: list[Row]
    titles: list[str]
    names_samples: bool


def read_deployment_sheet(
    source: Path | pd.DataFrame, default: Deployment, reserved: Collection[str] = ()
) -> DeploymentSheet:
    """Empty cells take the `default`. A column with a `reserved` name is copied under another."""
    sheet = Sheet(source, *_KEYS)
    copied = {
        f"deployment_{name}" if name in reserved else title: sheet.text(name)
        for name, title in sheet.titles.items()
        if name not in _NOT_COPIED
    }
    if site := sheet.titles.get("site"):
        copied[site] = copied[site].map(one_spelling(copied[site]))
    start, end = _find(sheet, _STARTS), _find(sheet, _ENDS)
    starts_at, ends_at = _clock_times(sheet, start, end)
    if ends_at is not None:
        start = None
    duration = None if end else _find(sheet, _DURATIONS)
    offset = _find(sheet, ["clock_offset"])
    zones = sheet.known(next((name for name in _ZONES if name in sheet.titles), _ZONES[0]))
    cells = {c: sheet.known(c.name).to_dict() for c in (start, end, duration, offset) if c}

    rows = []
    for number, name in sheet.text(sheet.key).items():
        filled = {column: cell for column, each in cells.items() if (cell := each[number])}
        try:
            base = replace(
                default,
                name=name,
                columns={title: each[number] for title, each in copied.items()},
                stated_start=starts_at.get(number),
                clock_offset_s=offset.seconds(filled.pop(offset)) if offset in filled else 0.0,
                time_zone=zones[number] or None,
            )
            if base.time_zone:
                parse_zone(base.time_zone)
            if ends_at is not None and end in filled:
                del filled[end]
                base = replace(base, end_s=_between(base.stated_start, ends_at.get(number)))
            dated = "date" in sheet.titles and number not in starts_at
            rows.append(_with_window(number, base, filled, start, duration, dated))
        except FincountError as error:
            raise InputError(sheet.path, f"row {number}: {error}") from error
    used = " and ".join(column.title for column in (start, end, duration) if column)
    _log.warning(
        "%s: %s",
        sheet.path.name,
        f"the soak window is set by {used}" if used else "no column sets a soak window",
    )
    return DeploymentSheet(sheet.path, rows, list(copied), sheet.key in _KEYS[1:5])


def _find(sheet: Sheet, stems: Iterable[str]) -> _Column | None:
    for stem in stems:
        for suffix, unit in {"": "", **_UNITS}.items():
            if (name := f"{stem}_{suffix}".rstrip("_")) in sheet.titles:
                return _Column(name, sheet.titles[name], unit)
    return None


def _clock_times(
    sheet: Sheet, start: _Column | None, end: _Column | None
) -> tuple[dict[int, datetime], dict[int, datetime] | None]:
    """When each recording began and, if the start column holds times of day, when it ended."""
    if name := next((name for name in _MOMENTS if name in sheet.titles), None):
        return _moments(sheet, name), None
    if {"date", "time"} <= sheet.titles.keys():
        return _moments(sheet, "date", "time"), None
    if start and start.name != "start":
        cells = sheet.known(start.name)
        whole = cells.str.contains(r"\d[-/.]\w+[-/.]\d+[ T]").any()
        if whole or ("date" in sheet.titles and cells.str.fullmatch(_TIME_OF_DAY).any()):
            date = [] if whole else ["date"]
            ends_at = _moments(sheet, *date, end.name) if end else {}
            return _moments(sheet, *date, start.name), ends_at
    dates = sheet.known("date")
    return (_moments(sheet, "date") if any(map(has_time_of_day, dates)) else {}), None


def _moments(sheet: Sheet, *names: str) -> dict[int, datetime]:
    """A date that is unclear costs only the clock, for which the footage has its own."""
    cells = pd.DataFrame({name: sheet.known(name) for name in names})
    cells = cells[(cells != "").all(axis=1)]
    texts = {number: tuple(row) for number, *row in cells.itertuples()}
    moments = parse_moments(texts.values())
    if unclear := [f"row {n} ({' '.join(t)})" for n, t in texts.items() if t not in moments]:
        _log.warning(
            "%s: %s did not set the clock in %s; write it like 2024-03-02 09:30",
            *(
                sheet.path.name,
                " and ".join(map(sheet.titles.__getitem__, names)),
                some_of(unclear),
            ),
        )
    return {number: moments[text] for number, text in texts.items() if text in moments}


def _between(start: datetime | None, end: datetime | None) -> float:
    if not (start and end):
        raise FincountError("its start and end are not both clear times of day")
    span = end.replace(tzinfo=None) - start.replace(tzinfo=None)
    return (span if span > timedelta() else span + timedelta(days=1)).total_seconds()


def _with_window(
    number: int,
    base: Deployment,
    cells: dict[_Column, str],
    start: _Column | None,
    duration: _Column | None,
    dated: bool,
) -> Row:
    def window(larger: bool) -> _Window:
        start_s, end_s = base.start_s, base.end_s
        for column, cell in cells.items():
            seconds = column.seconds(cell) * (60 if larger and column.is_doubtful(cell) else 1)
            if column == start:
                start_s = seconds
            else:
                end_s = seconds + start_s * (column == duration)
        return start_s, end_s

    (start_s, end_s), (later_s, last_s) = window(False), window(True)
    deployment = replace(base, start_s=start_s, end_s=end_s)
    doubtful = [(c, cell) for c, cell in cells.items() if c.is_doubtful(cell) and c.seconds(cell)]
    if not doubtful:
        return Row(number, deployment)
    others = [(later_s, last_s)] if last_s is None or later_s < last_s else []
    message = "; ".join(_both_spellings(column, cell) for column, cell in doubtful)
    timed = start and start.name == "start_time" and ":" in cells.get(start, "")
    if timed and others and 1 <= later_s / 3600 < 24 and (dated or last_s):
        others.append((0, last_s and last_s - later_s))
        message += "; for a time of day, name the column Time"
    return Row(number, deployment, tuple(others), f"two readings fit the footage: {message}")


def _both_spellings(column: _Column, cell: str) -> str:
    if ":" in cell:
        minutes, seconds = divmod(round(column.seconds(cell)), 60)
        short = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        return f"{column.title} {cell} may be minutes (write {short}) or hours (write {cell}:00)"
    return f"{column.title} {cell} may be seconds (write {cell}s) or minutes (write {cell}min)"
