"""Which files each row of a deployments sheet names."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fincount.core.errors import FincountError, InputError
from fincount.core.names import fold
from fincount.formats.deployment_sheet import DeploymentSheet
from fincount.media.stereo import is_right
from fincount.surveying.discover import Footage

type _Names = dict[str, dict[Path, list[Path]]]
"""By name, each place that it may mean, with that place's files."""


class Match(NamedTuple):
    """`place` is a folder, a recording's first file, or the way in which its files' paths begin."""

    place: Path
    files: list[Path]


def match_rows(footage: Footage, sheet: DeploymentSheet) -> dict[int, Match]:
    """By row number. A file goes to the row that names it most closely: its drop, not its day."""
    tables, matches = _tables(footage, sheet.names_samples), dict[int, Match]()
    places = set()
    for row in sheet.rows:
        try:
            if match := _find(footage, tables, row.deployment.name):
                if match.place in places:
                    raise FincountError(f"{footage.name(match.place)} already has a row")
                places.add(match.place)
                matches[row.number] = match
        except FincountError as error:
            raise InputError(sheet.path, f"row {row.number}: {error}") from error
    if not matches:
        first = footage.name(next(iter(footage.kinds)))
        raise InputError(sheet.path, f"no row names footage of this survey, such as {first}")
    widest_first = sorted(matches, key=lambda number: len(str(matches[number].place)))
    owners = {file: number for number in widest_first for file in matches[number].files}
    return {
        number: Match(place, own)
        for number, (place, files) in matches.items()
        if (own := [file for file in files if owners[file] == number])
    }


def _tables(footage: Footage, names_samples: bool) -> list[_Names]:
    """From the most exact kind of name to the least."""
    tables: list[_Names] = [{}, {}, {}, {}, {}]
    paths, stems, folder_paths, folder_names, codes = tables

    def add(table: _Names, name: str, place: Path, files: list[Path]) -> None:
        table.setdefault(fold(name), {}).setdefault(place, []).extend(files)

    for recording in footage.recordings(list(footage.kinds)):
        if not recording.traits.file_is_frame:
            name, files = PurePosixPath(recording.name), recording.paths
            add(paths, str(name), files[0], files)
            for alias in {name.name, name.stem, str(name.parent / name.stem)}:
                add(stems, alias, files[0], files)
    folders: dict[Path, list[Path]] = defaultdict(list)
    for file in footage.kinds:
        for folder in file.parents[: len(file.parts) - len(footage.root.parts)]:
            folders[folder].append(file)
    for folder, files in folders.items():
        add(folder_paths, footage.name(folder), folder, files)
        for depth in range(1, len(folder.parts)):
            add(folder_names, "/".join(folder.parts[-depth:]), folder, files)
    if not names_samples:
        return [paths, stems, folder_paths, folder_names]
    for path in [*folders, *footage.kinds]:
        for end in re.finditer(r"(?<=\w)[ _.-]", path.name) if path != footage.root else ():
            code = path.name[: end.start()]
            add(codes, code, path.with_name(code), folders.get(path, [path]))
    return [paths, folder_paths, folder_names, codes, stems]


def _find(footage: Footage, tables: list[_Names], name: str) -> Match | None:
    key = fold(name.replace("\\", "/")).removeprefix("./").rstrip("/")
    key = key.removeprefix(fold(footage.root.as_posix()) + "/")
    if not (found := next((table[key] for table in tables if key in table), None)):
        return None
    # Several places are one deployment if the first holds the rest, or they are a stereo pair.
    lefts = [place for place in found if not is_right(f"{footage.name(place)}/_", name)] or [*found]
    top = min(lefts, key=lambda place: len(place.parts))
    if not all(place.is_relative_to(top) for place in lefts):
        names = sorted(map(footage.name, lefts))
        raise FincountError(f"{name!r} could be {' or '.join(names[:2])}")
    return Match(top, list(dict.fromkeys(file for files in found.values() for file in files)))
