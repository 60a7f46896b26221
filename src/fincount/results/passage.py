"""One recording's passage and lengths, with people's corrections applied."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fincount.analysis.lengths import track_lengths
from fincount.analysis.passage import Crossings, find_crossings, find_flow
from fincount.analysis.tracks import Members, body_lengths
from fincount.core.arrays import Floats, Ints, Texts
from fincount.core.bins import bin_edges
from fincount.core.clocks import iso_texts, timestamps
from fincount.core.columns import Columns
from fincount.core.detections import NO_TRACK
from fincount.core.gate import Gate
from fincount.labels.acts import Crossing, Length

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView

DIRECTIONS = np.array(["", "upstream", "downstream"], object)
"""Indexed by a direction of 0, 1 or -1."""
_METHODS = np.array(["", "tracks", "flow", "tracks+flow"], object)


@dataclass(frozen=True, eq=False)
class Tally(Columns):
    """Passage by span of time. It is NaN where nothing was read, and fractional from a flow."""

    start_s: Floats
    timestamp: Texts
    analysed_s: Floats
    upstream: Floats
    downstream: Floats
    method: Texts


class Passage:
    """Arrays by track are in the order of the recording's `tracks`."""

    def __init__(self, recording: RecordingView) -> None:
        self._recording, self._settings = recording, recording.survey.run.settings
        self.metres_per_unit = 1.0 if recording.info.traits.in_metres else self._settings.scale_m
        self.has_ranges = recording.info.traits.in_metres or bool(
            recording.info.fan and self.metres_per_unit
        )

    @cached_property
    def gate(self) -> Gate | None:
        """None unless passage is counted in this recording."""
        recording, upstream = self._recording, self._settings.upstream
        if not upstream or not np.isfinite(recording.modelled.count).any():
            return None
        return Gate.of(upstream, self._settings.line, self._corners)

    @property
    def line(self) -> list[list[float]] | None:
        """The ends of the counting line within the picture."""
        ends = self.gate.ends(self._corners) if self.gate else None
        return None if ends is None else ends.tolist()

    @cached_property
    def crossings(self) -> Crossings:
        """In time order. `sample` is a row of the recording's frames.

        A person's crossing takes the place of that of the track under it, or else stands alone.
        """
        if not self.gate:
            return Crossings.none()
        fish, frame_of = self._recording.fish, self._recording.frame_of
        found = find_crossings(fish, frame_of, self._sizes(), self.gate, sonar_xy=self._sonar_xy)
        found = found[~np.isin(found.sample, self._flow[0])]
        marked: dict[object, Crossings] = {}
        for row, act in self._acts(Crossing):
            xy: Floats = np.array([[act.x, act.y]])
            track = self._track_at(row, xy[0])
            own = found[found.track == track]
            sample, xy = (own.sample, own.xy) if len(own) else (np.array([row]), xy)
            key = (row, act.x, act.y) if track == NO_TRACK else track
            marked[key] = Crossings(
                np.array([track]), sample, xy, np.array([act.direction]), np.array([True])
            )
        kept = found[~np.isin(found.track, [each.track[0] for each in marked.values()])]
        every = Crossings.concatenate([kept, *marked.values()])
        every = every[every.direction != 0]
        return every[np.argsort(every.sample, kind="stable")]

    @cached_property
    def direction(self) -> Ints:
        """By track: 1 upstream, -1 downstream, or 0 if it did not cross."""
        tracks, crossings = self._recording.tracks.track, self.crossings
        crossings = crossings[crossings.track != NO_TRACK]
        direction = np.zeros(len(tracks), np.int8)
        direction[np.searchsorted(tracks, crossings.track)] = crossings.direction
        return direction

    @cached_property
    def length_m(self) -> Floats:
        """By track. The mean of a person's measurements takes the place of the model's."""
        tracks = self._recording.tracks.track
        if not self.metres_per_unit:
            return np.full(len(tracks), np.nan)
        lengths, measured = track_lengths(self._recording.fish), dict[int, list[float]]()
        for row, act in self._acts(Length):
            ends = np.array([(act.x, act.y), (act.x_end, act.y_end)])
            own = measured.setdefault(self._track_at(row, ends.mean(axis=0)), [])
            own.append(float(np.linalg.norm(ends[1] - ends[0])))
        for track in measured.keys() - {NO_TRACK}:
            lengths[np.searchsorted(tracks, track)] = np.mean(measured[track])
        return lengths * self.metres_per_unit

    @cached_property
    def range_m(self) -> Floats:
        """By track, its median distance from the sonar."""
        if not self.has_ranges:
            return np.full(len(self._recording.tracks), np.nan)
        fish = self._recording.fish
        return Members.of(fish.track).median(self.ranges_m(fish.xy))

    @property
    def crossing_length_m(self) -> Floats:
        """By crossing. One that a person added on no track has none."""
        track, tracks = self.crossings.track, self._recording.tracks.track
        place = np.where(track == NO_TRACK, len(tracks), np.searchsorted(tracks, track))
        return np.asarray(np.append(self.length_m, np.nan)[place])

    def ranges_m(self, xy: Floats) -> Floats:
        """NaN for a camera, and for rendered sonar without a scale or a fan."""
        away = xy - (np.nan if self._sonar_xy is None else self._sonar_xy)
        distance: Floats = np.linalg.norm(away, axis=1)
        return distance * (self.metres_per_unit or np.nan)

    @property
    def flow_s(self) -> float:
        """The time in which a school was counted by its flow."""
        return float(self._recording.frames.span_s[self._flow[0]].sum())

    def bins(self, bin_s: float) -> Tally:
        """Passage in bins that lie on the clock, as those of bins.csv do."""
        return self.tally(bin_edges(*self._recording.extent, bin_s, self._recording.info.clock))

    def tally(self, edges_s: Floats) -> Tally:
        recording, (dense, flow) = self._recording, self._flow
        frames, crossings, clock = recording.frames, self.crossings, recording.info.clock

        def total(rows: Ints, weights: Floats | None = None) -> Floats:
            return np.histogram(frames.time_s[rows], edges_s - 1e-6, weights=weights)[0] + 0.0

        analysed_s, carried = recording.analysed(edges_s), flow * frames.span_s[dense]
        read = analysed_s > 0
        up, down = (
            total(crossings.sample[crossings.direction == way])
            + total(dense, (way * carried).clip(0))
            for way in (1, -1)
        )
        by_flow = total(dense)
        by_tracks = total(np.flatnonzero(frames.read & (frames.span_s > 0))) > by_flow
        return Tally(
            edges_s[:-1].clip(recording.extent[0]),
            iso_texts(timestamps(clock, edges_s[:-1])),
            analysed_s,
            np.where(read | (up > 0), up, np.nan),
            np.where(read | (down > 0), down, np.nan),
            _METHODS[np.where(by_flow > 0, 2 + by_tracks, read)],
        )

    @cached_property
    def _flow(self) -> tuple[Ints, Floats]:
        """The rows in which a school is too dense to track, and its flow in each."""
        recording, frames = self._recording, self._recording.frames
        if not self.gate:
            return np.empty(0, int), np.empty(0)
        located = recording.fish, recording.frame_of, self._sizes()
        flow = find_flow(*located, self.gate, frames.time_s, frames.expected)
        dense = np.flatnonzero(np.isfinite(flow))
        return dense, flow[dense]

    @property
    def _sonar_xy(self) -> Floats | None:
        info = self._recording.info
        if info.traits.in_metres:
            return np.zeros(2)
        return np.array(info.fan.apex) if info.fan else None

    @cached_property
    def _corners(self) -> Floats:
        outputs = self._recording.observations.frames
        row = int(outputs.read.argmax())
        return outputs.placement(row).corners(outputs.size_wh[row])

    def _sizes(self, rows: slice = slice(None)) -> Floats:
        recording = self._recording
        samples = recording.frames.sample[recording.frame_of[rows]].clip(0)
        return body_lengths(recording.fish[rows], samples, recording.observations.frames)

    def _acts[A: (Crossing, Length)](self, kind: type[A]) -> Iterator[tuple[int, A]]:
        """Oldest first, each with the row of its frame or else of the one before."""
        recording = self._recording
        entries = [(e, file) for file, own in recording.labels.items() for e in own.others]
        for entry, file in sorted(entries, key=lambda each: each[0].id):
            if isinstance(act := entry.act, kind):
                own, before = recording.info.files[file], recording.between(file, 0, act.frame)
                time_s = own.offset_s + own.duration_s * act.frame / max(own.frames, 1)
                if before.stop > before.start and recording.info.deployment.covers(time_s):
                    yield before.stop - 1, act

    def _track_at(self, row: int, xy: Floats) -> int:
        """The track of the fish under a point, in a row or the next."""
        recording = self._recording
        rows = slice(*np.searchsorted(recording.frame_of, [row, row + 2]).tolist())
        fish = recording.fish[rows]
        apart = np.linalg.norm(fish.xy - xy, axis=1) / self._sizes(rows)
        return int(fish.track[apart.argmin()]) if apart.min(initial=1) < 0.5 else NO_TRACK
