"""The deployments table: a row for each recording."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta, timezone, tzinfo
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fincount.core.durations import parse_duration
from fincount.core.errors import FincountError, InputError
from fincount.formats.sheets import Sheet
from fincount.results.settings import Deployment
from fincount.results.tables import COLUMNS
from fincount.surveying.discover import Recording

_TIMES = {"start": "start_s", "start_s": "start_s", "end": "end_s", "end_s": "end_s"}
_TIMES |= {"clock_offset": "clock_offset_s", "clock_offset_s": "clock_offset_s"}
_ZONES = ("time_zone", "timezone")


def read_deployments(
    path: Path, recordings: list[Recording], default: Deployment
) -> dict[str, Deployment]:
    """Rows name a recording by path, or by a file name or stem that is unique. A table may cover
    more recordings than this survey. Empty cells take the survey's own start and end."""
    sheet = Sheet(path, "recording")
    own = {
        n: title for n, title in sheet.titles.items() if n not in {"recording", *_TIMES, *_ZONES}
    }
    if clash := own.keys() & {name for names in COLUMNS.values() for name in names}:
        raise InputError(
            path, f"the column {min(clash)!r} is also a column of the results; rename it"
        )
    by_alias = _aliases(recordings)
    found: dict[str, Deployment] = {}
    for row, cells in _rows(sheet):
        try:
            matches = by_alias.get(
                cells["recording"].replace("\\", "/").removeprefix("./").lower(), set()
            )
            if len(matches) > 1:
                raise FincountError(
                    f"{cells['recording']!r} could be {' or '.join(sorted(matches)[:2])}"
                )
            if matches & found.keys():
                raise FincountError(f"{min(matches)} already has a row")
            times = {field: parse_duration(cells[n]) for n, field in _TIMES.items() if cells.get(n)}
            zone = next((_time_zone(cells[n]) for n in _ZONES if cells.get(n)), None)
            columns = {title: cells[name] for name, title in own.items()}
            deployment = replace(default, time_zone=zone, columns=columns, **times)  # type: ignore[arg-type]
        except FincountError as error:
            raise InputError(path, f"row {row}: {error}") from error
        found |= dict.fromkeys(matches, deployment)
    if not found:
        raise InputError(
            path, f"no row names a recording of this survey, such as {recordings[0].name}"
        )
    unlisted = replace(default, columns=dict.fromkeys(own.values(), ""), note=f"not in {path.name}")
    return {recording.name: found.get(recording.name, unlisted) for recording in recordings}


def _rows(sheet: Sheet) -> list[tuple[int, dict[str, str]]]:
    cells = sheet.cells.assign(**{name: sheet.text(name) for name in sheet.titles})
    return list(cells.to_dict("index").items())


def _aliases(recordings: list[Recording]) -> dict[str, set[str]]:
    aliases: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        path = PurePosixPath(recording.name.lower())
        for alias in (path.name, path.stem, str(path.parent / path.stem)):
            aliases[alias].add(recording.name)
    return aliases | {recording.name.lower(): {recording.name} for recording in recordings}


def _time_zone(text: str) -> tzinfo:
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([+-]?)(0?\d|1[0-4])(?::?([0-5]\d))?", text.upper()):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    try:
        return ZoneInfo(text)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise FincountError(f"{text!r} is not a time zone such as Europe/Oslo or +10:00") from None
