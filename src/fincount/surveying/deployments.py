"""From inputs and a deployments sheet to recordings, each with its window and its clock."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from fincount.core.clocks import time_in_name
from fincount.core.deployment import Deployment
from fincount.core.errors import FincountError, InputError
from fincount.core.names import some_of
from fincount.core.system import PathName
from fincount.media.files import natural_order
from fincount.media.stereo import stereo_pairs
from fincount.surveying.discover import Footage, Recording, find_footage
from fincount.surveying.joining import join_files
from fincount.surveying.timelapse import timed_stills

if TYPE_CHECKING:
    import pandas as pd

    from fincount.formats.deployment_sheet import Row

_log = logging.getLogger("fincount")

type Planned = tuple[Recording, Deployment]


def plan_recordings(
    inputs: Sequence[Path],
    sheet: PathName | pd.DataFrame | None,
    default: Deployment,
    sequence: bool = False,
    reserved: Collection[str] = (),
) -> tuple[Path, list[Planned]]:
    """The folder that names are relative to, and the recordings in natural order.

    `default` holds for recordings without a row, and for empty cells. A column of the sheet with
    a `reserved` name is copied under another.
    """
    footage = find_footage(inputs)
    if sheet is None:
        planned = [(each, default) for each in footage.recordings(list(footage.kinds))]
    else:
        source = Path(sheet) if isinstance(sheet, str | PathLike) else sheet
        planned = _by_sheet(footage, source, default, reserved)
    planned = _without_right_cameras(planned)
    planned = [timed for each in planned if (timed := _with_clock(*each, sequence))]
    if not planned:
        raise FincountError("no still was taken between the start and the end")
    return footage.root, sorted(planned, key=lambda each: natural_order(each[0].name))


def _by_sheet(
    footage: Footage, source: Path | pd.DataFrame, default: Deployment, reserved: Collection[str]
) -> list[Planned]:
    # These need pandas, which is slow to load.
    from fincount.formats.deployment_sheet import read_deployment_sheet
    from fincount.surveying.matching import match_rows

    sheet = read_deployment_sheet(source, default, reserved)
    matches, planned, idle = match_rows(footage, sheet), list[Planned](), []
    rest = dict.fromkeys(footage.kinds)
    for row in sheet.rows:
        if row.number not in matches:
            idle.append(row.deployment.name or f"row {row.number}")
            continue
        try:
            planned += _of_row(footage, row, *matches[row.number], rest)
        except FincountError as error:
            raise InputError(sheet.path, f"row {row.number}: {error}") from error
    if idle:
        _log.warning("%s: no footage matches %s", sheet.path.name, some_of(idle, 50))
    unlisted = replace(default, columns=dict.fromkeys(sheet.titles, ""))
    unlisted, taken = unlisted.noting(f"not in {sheet.path.name}"), {r.name for r, _ in planned}
    for each in footage.recordings(list(rest)):
        # Photos in a drop's folder are no part of its video, which has the folder's name.
        name = f"{each.name} (stills)" if each.name in taken else each.name
        planned.append((replace(each, name=name), unlisted))
    return planned


def _of_row(
    footage: Footage, row: Row, place: Path, files: list[Path], rest: dict[Path, None]
) -> Iterator[Planned]:
    """A row's recordings, whose files are taken out of the `rest`."""
    recordings, second = join_files(footage, files, row.deployment.name)
    for path in [*second, *(path for each in recordings for path in each.paths)]:
        del rest[path]
    for number, recording in enumerate(recordings):
        if row.other_windows:
            row.check_window(recording.duration_s)
        if not number and (place.is_dir() or recording.traits.file_is_frame):
            recording = replace(recording, name=footage.name(place))
        names = [] if number else list(map(footage.name, second))
        yield _noting_second_camera(recording, row.deployment, names)


def _without_right_cameras(planned: list[Planned]) -> list[Planned]:
    """A right camera that has a row of its own stays."""
    named = {each[0].name: each for each in planned}
    for left, right in stereo_pairs([r.name for r, _ in planned if r.traits.paired_by_name]):
        if not named[right][1].name:
            named[left] = _noting_second_camera(*named[left], [named.pop(right)[0].name])
    return list(named.values())


def _noting_second_camera(
    recording: Recording, deployment: Deployment, names: list[str]
) -> Planned:
    if not names:
        return recording, deployment
    note = f"the second camera of the pair was not counted ({some_of(names)})"
    _log.warning("%s: %s", recording.name, note)
    return recording, deployment.noting(note)


def _with_clock(recording: Recording, deployment: Deployment, sequence: bool) -> Planned | None:
    if recording.traits.file_is_frame:
        return timed_stills(recording, deployment, sequence)
    named = time_in_name(recording.paths[0].name) if recording.traits.timed_by_name else None
    return recording, replace(deployment, recorded_start=named)
