"""The results tables: their columns, and each recording's rows from the corrected view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fincount.core.arrays import Floats, Texts
from fincount.core.clocks import iso_texts, timestamps
from fincount.core.detections import NO_TRACK
from fincount.results.maxn_queue import maxn_checked
from fincount.results.passage import DIRECTIONS
from fincount.results.summary import Record

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView

type Block = dict[str, NDArray[Any]]
"""Rows, as an array for each column. NaN, None and a column that is left out are empty."""

WHOLE_NUMBERS = frozenset(
    "frame count count_low count_high frames maxn maxn_raw maxn_confirmed maxn_frame checked "
    "track upstream downstream net".split()
)
TEXTS = frozenset(
    "recording file status message timestamp maxn_file maxn_checked taxon direction method".split()
)
DECIMALS = {"p_fish": 6, "x": 1, "y": 1, "score": 3, "taxon_score": 3, "x_m": 3, "y_m": 3}
DECIMALS |= {"width": 1, "height": 1, "width_m": 3, "height_m": 3, "length_m": 3, "range_m": 3}
USUAL_DECIMALS = 4


@dataclass(frozen=True)
class Table:
    """`sonar` are the columns that a survey has only if a recording is `in_metres`. A table that
    `needs` one, by name, has no file while that has no rows."""

    header: str
    rows: Callable[[RecordingView], Block]
    sonar: str = ""
    carries_deployment: bool = False
    needs: str = ""
    in_metres: Callable[[RecordingView], object] = lambda recording: recording.info.traits.in_metres

    def columns(self, recordings: Sequence[RecordingView]) -> list[str]:
        sonar = any(map(self.in_metres, recordings))
        own = own_columns(recordings) if self.carries_deployment else []
        return [*self.header.split(), *(self.sonar.split() if sonar else []), *own]

    def block(self, recording: RecordingView) -> Block:
        if not (block := self.rows(recording)):
            return {}
        shared = {"recording": recording.name}
        if self.carries_deployment:
            shared |= recording.info.deployment.columns
        rows = len(next(iter(block.values())))
        return {
            n: np.broadcast_to(np.array(text, object), rows) for n, text in shared.items()
        } | block


def own_columns(recordings: Sequence[RecordingView]) -> list[str]:
    """The titles of the columns that come from the deployments table."""
    return list(dict.fromkeys(t for each in recordings for t in each.info.deployment.columns))


def block_of(records: Sequence[Record]) -> Block:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: np.array([record.get(name) for record in records], object) for name in names}


def _frames(recording: RecordingView) -> Block:
    frames = recording.frames
    return frames.columns() | {
        "file": _file_names(recording)[frames.file],
        "timestamp": _frame_timestamps(recording, slice(None)),
        "checked": np.where(frames.read, frames.checked, np.nan),
        "fish_per_m2": frames.expected / np.where(frames.area_m2 > 0, frames.area_m2, np.nan),
    }


def _points(recording: RecordingView) -> Block:
    fish, rows, frames = recording.fish, recording.frame_of, recording.frames
    unit = "_m" if recording.info.traits.in_metres else ""
    boxes = zip(["x", "y", "width", "height"], [*fish.xy.T, *fish.wh.T], strict=True)
    return {name + unit: values for name, values in boxes} | {
        "file": _file_names(recording)[frames.file[rows]],
        "frame": frames.frame[rows],
        "score": fish.score,
        "track": fish.track,
        "taxon": fish.taxon,
        "taxon_score": fish.taxon_score,
        "checked": fish.checked,
    }


def _tracks(recording: RecordingView) -> Block:
    tracks, passage = recording.tracks, recording.passage
    return tracks.columns() | {
        "timestamp": _frame_timestamps(recording, tracks.first),
        "direction": DIRECTIONS[passage.direction],
        "length_m": passage.length_m,
        "range_m": passage.range_m,
    }


def _passage(recording: RecordingView) -> Block:
    if not recording.passage.gate:
        return {}
    tally = recording.passage.bins(recording.survey.run.settings.bin_s)
    up, down = tally.upstream.round(), tally.downstream.round()
    return tally.columns() | {"upstream": up, "downstream": down, "net": up - down}


def _crossings(recording: RecordingView) -> Block:
    passage, frames = recording.passage, recording.frames
    if not len(crossings := passage.crossings):
        return {}
    rows = crossings.sample
    return {
        "file": _file_names(recording)[frames.file[rows]],
        "frame": frames.frame[rows],
        "time_s": frames.time_s[rows],
        "timestamp": _frame_timestamps(recording, rows),
        "track": np.where(crossings.track == NO_TRACK, np.nan, crossings.track),
        "direction": DIRECTIONS[crossings.direction],
        "range_m": passage.ranges_m(crossings.xy),
        "length_m": passage.crossing_length_m,
        "checked": crossings.checked,
    }


def _stamped(recording: RecordingView, records: list[Record]) -> Block:
    block = block_of(records)
    return block and block | {"timestamp": _timestamps(recording, block["start_s"].astype(float))}


def _file_names(recording: RecordingView) -> Texts:
    return np.array([file.name for file in recording.info.files], object)


def _timestamps(recording: RecordingView, times_s: Floats) -> Texts:
    clock = recording.info.clock
    return iso_texts(timestamps(clock, times_s)) if clock else np.full(len(times_s), None)


def _frame_timestamps(recording: RecordingView, rows: Any) -> Texts:
    taken_at = recording.frames.taken_at[rows]
    if np.isnat(taken_at).all():
        return _timestamps(recording, recording.frames.time_s[rows])
    return iso_texts(recording.info.deployment.still_times(taken_at))


TABLES = {
    "recordings": Table(
        "recording status message duration_s analysed_s frames maxn maxn_time_s maxn_raw "
        "maxn_confirmed mean_count first_fish_s fish_fraction maxn_file maxn_frame maxn_checked",
        lambda recording: block_of([recording.summary | {"maxn_checked": maxn_checked(recording)}]),
        carries_deployment=True,
    ),
    "frames": Table(
        "recording file frame time_s timestamp count expected count_low count_high uncertainty "
        "p_fish checked model_count",
        _frames,
        sonar="area_m2 fish_per_m2",
        in_metres=lambda recording: recording.passage.metres_per_unit,
    ),
    "bins": Table(
        "recording start_s timestamp analysed_s mean_count maxn",
        lambda recording: block_of(recording.bins),
        carries_deployment=True,
    ),
    "events": Table(
        "recording start_s end_s maxn maxn_time_s timestamp",
        lambda recording: _stamped(recording, recording.events),
        carries_deployment=True,
    ),
    "points": Table(
        "recording file frame x y score width height track taxon taxon_score checked",
        _points,
        sonar="x_m y_m width_m height_m",
    ),
    "tracks": Table(
        "recording track start_s end_s timestamp frames score taxon taxon_score direction "
        "length_m range_m checked",
        _tracks,
    ),
    "taxa": Table(
        "recording taxon maxn_confirmed file frame maxn maxn_time_s first_s",
        lambda recording: block_of(recording.taxon_rows),
        carries_deployment=True,
        needs="taxa",
    ),
    "passage": Table(
        "recording start_s timestamp analysed_s upstream downstream net method",
        _passage,
        needs="passage",
    ),
    "crossings": Table(
        "recording file frame time_s timestamp track direction range_m length_m checked",
        _crossings,
        needs="passage",
    ),
}
RESERVED = frozenset(
    name for table in TABLES.values() if table.carries_deployment for name in table.header.split()
)
"""The columns that a deployments table cannot have, since they would stand beside ours."""
