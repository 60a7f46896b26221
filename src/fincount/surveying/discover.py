"""Sort input paths into recordings."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fincount.core.errors import FincountError, InputError
from fincount.core.system import path_text
from fincount.media.files import Kind, footage_under, kind_of, natural_order
from fincount.media.sonar.formats import read_headers
from fincount.results.results import is_results_folder

_GOPRO = re.compile(r"(.*?)(?:GOPR|(G[PHXS])(\d\d))(\d{4})", re.IGNORECASE)
_GOPRO_LOOP = re.compile(r"(.*?G[HX][A-Z]{2})(\d{4})", re.IGNORECASE)
_SONAR_PAUSE_S = 10.0


@dataclass(frozen=True)
class Part:
    """One video or sonar file, or a folder's stills. `names` are as the tables show them."""

    paths: tuple[Path, ...]
    names: tuple[str, ...]
    chapters_missing_before: int = 0


@dataclass(frozen=True)
class Recording:
    name: str
    kind: Kind
    parts: tuple[Part, ...]


def discover(inputs: Sequence[Path]) -> tuple[Path, list[Recording]]:
    """The folder that names are relative to, and the recordings in natural order."""
    inputs = [Path(os.path.normpath(path.absolute())) for path in inputs]
    files: dict[Path, None] = {}

    def unreadable(error: OSError) -> None:
        # It stands as a recording that fails, so that what it may hold is not taken for absent.
        files[Path(error.filename)] = None

    for path in inputs:
        if not path.exists():
            raise InputError(path, "no such file or folder")
        found = footage_under(path, is_results_folder, unreadable) if path.is_dir() else [path]
        files.update(dict.fromkeys(found))
    if not files:
        raise FincountError(
            f"no video, stills or sonar were found in {', '.join(map(str, inputs))}"
        )
    if len({path.anchor for path in inputs}) > 1:
        raise FincountError("the inputs are on several drives; survey each drive by itself")
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in inputs]))

    def name(path: Path) -> str:
        return path_text(path.relative_to(root).as_posix() if path != root else root.name)

    groups: dict[tuple[Path, Kind], list[Path]] = defaultdict(list)
    for path in sorted(files, key=natural_order):
        groups[path.parent, kind_of(path) or "video"].append(path)
    recordings = []
    for (folder, kind), paths in groups.items():
        if kind == "still":
            part = Part(tuple(paths), tuple(map(name, paths)))
            # The top folder's own name could also be that of a folder inside it.
            taken = folder == root and (root / root.name).exists()
            recordings.append(Recording("." if taken else name(folder), kind, (part,)))
            continue
        for series in _sonar_series(paths) if kind == "sonar" else _chapters(paths):
            parts = tuple(Part((path,), (name(path),), missing) for path, missing in series)
            recordings.append(Recording(parts[0].names[0], kind, parts))
    return root, sorted(recordings, key=lambda recording: natural_order(recording.name))


def _chapters(paths: list[Path]) -> Iterator[list[tuple[Path, int]]]:
    """GoPro chapters in order, each with the number that are missing just before it."""
    groups: dict[object, dict[int, Path]] = defaultdict(dict)
    for path in paths:
        key: object = path
        chapter = 0
        if match := _GOPRO.fullmatch(path.stem):
            prefix, family = match[1], (match[2] or "GP").upper()
            # Older cameras name the first file GOPR and the second GP01.
            chapter = int(match[3] or 0) - (family != "GP")
            key = (prefix.lower(), family, match[4], path.suffix.lower())
        elif match := _GOPRO_LOOP.fullmatch(path.stem):
            key, chapter = ("loop", match[1].lower(), path.suffix.lower()), int(match[2])
        groups[key if chapter not in groups.get(key, ()) else path][chapter] = path
    for key, chapters in groups.items():
        numbers = sorted(chapters)
        # A looping camera deletes its own oldest files.
        loops = isinstance(key, tuple) and key[0] == "loop"
        before = [numbers[0] - 1 if loops else -1, *numbers]
        yield [
            (chapters[n], max(0, n - last - 1)) for n, last in zip(numbers, before, strict=False)
        ]


def _sonar_series(paths: list[Path]) -> list[list[tuple[Path, int]]]:
    """Files that one sonar wrote back to back."""
    series, timed = [], []
    for path in paths:
        try:
            headers = read_headers(path, ends_only=True) if path.is_file() else None
        except InputError:
            headers = None  # It fails again, with its cause, when it is surveyed.
        if headers and headers.time_us.all():
            start, end = (headers.time_us / 1e6).tolist()
            timed.append(((headers.lens, headers.serial), start, end, path))
        else:
            series.append([(path, 0)])
    last_sonar, last_end = None, 0.0
    for sonar, start, end, path in sorted(timed):
        if sonar == last_sonar and 0 < start - last_end <= _SONAR_PAUSE_S:
            series[-1].append((path, 0))
        else:
            series.append([(path, 0)])
        last_sonar, last_end = sonar, end
    return series
