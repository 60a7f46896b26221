"""Which files continue one another, and how long they last together."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fincount.core.errors import InputError
from fincount.core.names import fold
from fincount.media.files import natural_order
from fincount.media.sonar.formats import read_headers
from fincount.media.stereo import GOPRO, is_right
from fincount.media.stills import times_taken

if TYPE_CHECKING:
    from fincount.media.packets import Header

_GOPRO_LOOP = re.compile(r"(G[HX][A-Z]{2})(\d{4})(?!\d)", re.IGNORECASE)
# Formats whose time stamps run on from one chapter into the next.
_STREAMS = (".mts", ".m2ts", ".m2t", ".ts", ".mod", ".tod", ".vob")
_STREAM_SLACK_S = 0.5
_SONAR_PAUSE_S = 10.0
_LONGEST_RECORDING = timedelta(hours=12)


class Chapter(NamedTuple):
    path: Path
    missing_before: int = 0


type Series = list[Chapter]


def video_series(paths: list[Path]) -> list[Series]:
    """Each recording's files in order, from `paths` in natural order."""
    cards: dict[tuple[str, ...], list[_Numbered]] = defaultdict(list)
    streams, series = [], []
    for path in paths:
        if numbered := _numbered(path):
            cards[numbered.recording].append(numbered)
        elif path.suffix.lower() in _STREAMS:
            streams.append(path)
        else:
            series.append([Chapter(path)])
    for files in cards.values():
        series += map(_with_gaps, _gopro_series(files))
    return sorted(series + _stream_series(streams), key=lambda each: natural_order(each[0].path))


def video_span_s(paths: list[Path]) -> float:
    return sum(header.duration_s for header in map(header_of, paths) if header)


def header_of(path: Path) -> Header | None:
    from fincount.media.packets import read_header  # Stills need no PyAV.

    with suppress(InputError):  # It fails again, with its cause, when it is surveyed.
        return read_header(path) if path.is_file() else None
    return None


@dataclass(frozen=True)
class _Numbered:
    """A GoPro file. `added` is what a person put before and after its name."""

    path: Path
    recording: tuple[str, ...]
    chapter: int
    added: tuple[str, str]
    loops: bool = False


def _numbered(path: Path) -> _Numbered | None:
    stem, suffix = fold(path.stem), path.suffix.lower()
    if match := GOPRO.search(stem):
        family = match[1] or "gp"
        # Older cameras name the first file GOPR and the second GP01.
        recording, chapter = (family, match[3], suffix), int(match[2] or 0) - (family != "gp")
    elif match := _GOPRO_LOOP.search(stem):
        recording, chapter = (match[1], "", suffix), int(match[2])
    else:
        return None
    added = stem[: match.start()], stem[match.end() :]
    return _Numbered(path, recording, chapter, added, loops=not recording[1])


def _gopro_series(files: list[_Numbered]) -> list[list[_Numbered]]:
    """Files of one recording number, which two cameras or two days may share."""
    alike: dict[object, dict[int, _Numbered]] = defaultdict(dict)
    for file in files:
        key = file.path.parent, file.added
        alike[file.path if file.chapter in alike.get(key, ()) else key][file.chapter] = file
    pieces = [[chapters[n] for n in sorted(chapters)] for chapters in alike.values()]
    series: list[list[_Numbered]] = []
    # Later chapters may lie in another folder, or have been renamed in another way.
    for piece in sorted(pieces, key=lambda piece: piece[0].chapter):
        before = [each for each in series if _may_continue(each[-1], piece[0])]
        likeness = [_likeness(each[-1], piece[0]) for each in before]
        best = [each for each, n in zip(before, likeness, strict=True) if n == max(likeness)]
        if len(best) == 1:
            best[0] += piece
        else:
            series.append(piece)
    return series


def _may_continue(a: _Numbered, b: _Numbered) -> bool:
    if a.chapter + 1 != b.chapter or is_right(a.path.as_posix()) != is_right(b.path.as_posix()):
        return False
    headers = filter(None, map(header_of, (a.path, b.path)))
    starts = [header.started_at.replace(tzinfo=None) for header in headers if header.started_at]
    return len(starts) < 2 or abs(starts[1] - starts[0]) < _LONGEST_RECORDING


def _likeness(a: _Numbered, b: _Numbered) -> tuple[int, int]:
    """How much of their names, and of their folders, is the same."""
    folders = zip(a.path.parent.parts, b.path.parent.parts, strict=False)
    return sum(x == y for x, y in zip(a.added, b.added, strict=True)), sum(
        x == y for x, y in folders
    )


def _with_gaps(files: list[_Numbered]) -> Series:
    # A looping camera deletes its own oldest files.
    before = [files[0].chapter - 1 if files[0].loops else -1, *(file.chapter for file in files)]
    return [
        Chapter(file.path, max(0, file.chapter - last - 1))
        for file, last in zip(files, before, strict=False)
    ]


def _stream_series(paths: list[Path]) -> list[Series]:
    """A camcorder numbers chapters and recordings alike, but a recording restarts its stamps."""
    series: list[Series] = []
    last = None
    for path in paths:
        header = header_of(path) if len(paths) > 1 else None
        continues = (
            header
            and last
            and path.parent == series[-1][-1].path.parent
            and header.first_stamp_s > last.first_stamp_s + _STREAM_SLACK_S
            and abs(last.first_stamp_s + last.duration_s - header.first_stamp_s) <= _STREAM_SLACK_S
        )
        if continues:
            series[-1].append(Chapter(path))
        else:
            series.append([Chapter(path)])
        last = header
    return series


class _SonarFile(NamedTuple):
    sonar: tuple[object, ...]
    start_s: float
    end_s: float
    path: Path


def sonar_series(paths: list[Path], pause_s: float = _SONAR_PAUSE_S) -> list[Series]:
    """Files that one sonar wrote, with no longer pause between them than `pause_s`."""
    timed = {path: _sonar_file(path) for path in paths}
    series = [[Chapter(path)] for path, file in timed.items() if file is None]
    last = None
    for file in sorted(filter(None, timed.values())):
        if last and file.sonar == last.sonar and 0 < file.start_s - last.end_s <= pause_s:
            series[-1].append(Chapter(file.path))
        else:
            series.append([Chapter(file.path)])
        last = file
    return series


def sonar_series_by_folder(paths: list[Path]) -> list[Series]:
    return [series for files in _by_folder(paths) for series in sonar_series(files)]


def sonar_span_s(paths: list[Path]) -> float:
    first, last = _sonar_file(paths[0]), _sonar_file(paths[-1])
    return last.end_s - first.start_s if first and last else 0.0


def _sonar_file(path: Path) -> _SonarFile | None:
    with suppress(InputError):  # It fails again, with its cause, when it is surveyed.
        if path.is_file() and (headers := read_headers(path, ends_only=True)).time_us.all():
            start_s, end_s = (headers.time_us / 1e6).tolist()
            return _SonarFile((headers.lens, headers.serial), start_s, end_s, path)
    return None


def still_series(paths: list[Path]) -> list[Series]:
    return [list(map(Chapter, files)) for files in _by_folder(paths)]


def stills_span_s(paths: list[Path]) -> float:
    times = [time.replace(tzinfo=None) for time in times_taken(paths).values()]
    return (max(times) - min(times)).total_seconds() if times else 0.0


def _by_folder(paths: list[Path]) -> list[list[Path]]:
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent].append(path)
    return list(folders.values())
