"""Which of a recording's labels teach, and what each says about the raw output.

Blind labels never teach, and nor does anything on a frame that an audit has drawn.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from fincount.analysis.adapt import spread_of
from fincount.analysis.marks import Marks, verdicts
from fincount.core.arrays import Bools, Ints, Texts
from fincount.core.detections import Detections
from fincount.core.observations import Observations
from fincount.labels.acts import FrameLabel
from fincount.results import corrections
from fincount.results.corrections import CONFIRMED, NO_VERDICT, REJECTED, Labels, Verdicts
from fincount.results.learning.crops import crop_keys
from fincount.results.records import Frames, RecordingInfo, frame_order

_MATCH_WITHIN_PIXELS = 16


class MarkedFrame(NamedTuple):
    """A labelled frame's raw output, and a candidate at each marked fish, peak or no peak."""

    observations: Observations
    fish: Detections

    def pack(self) -> bytes:
        return msgspec.msgpack.encode([self.observations.pack(), self.fish.pack()])

    @classmethod
    def unpack(cls, packed: bytes) -> MarkedFrame:
        observations, fish = msgspec.msgpack.decode(packed, type=list[bytes])
        return cls(Observations.unpack(observations), Detections.unpack(fish))


class TaughtFrame(NamedTuple):
    """An accepted frame. Its `MarkedFrame`, if it has one, is stored under `key`."""

    file: int
    label: FrameLabel
    key: str


@dataclass(frozen=True)
class Examples:
    """What one recording has to teach.

    Attributes:
        observations: The raw output of labelled frames, with an item of `marks` for each.
        unseen: Frames that would teach more if the model looked at them again: those between the
            samples, and those with a fish that has no candidate.
        crop_keys: The tracks that a person named, as `taxa`.
    """

    observations: Observations
    marks: list[Marks]
    unseen: list[TaughtFrame]
    crop_keys: Ints
    taxa: Texts


@dataclass(frozen=True)
class Teaching:
    """`drawn` has the audits' frames by content. `marked` has each stored `MarkedFrame` by key, and
    `setting` stands for the model and all else that those depend on."""

    info: RecordingInfo
    labels: Labels
    drawn: Mapping[str, Set[int]]
    marked: Mapping[str, bytes]
    setting: str

    @cached_property
    def key(self) -> str | None:
        """It changes only when the examples could. None if there is nothing to learn from."""
        frames = [(each.label.marks, each.key, each.key in self.marked) for each in self._frames()]
        others = [
            (file, [e[1:] for e in (*own.stretches, *own.tracks)], sorted(self._taken(file)))
            for file, own in sorted(self.labels.items())
            if own.tracks or any(not entry.act.present for entry in own.stretches)
        ]
        return _digest(self.info.id, frames, others) if frames or others else None

    @cached_property
    def has_names(self) -> bool:
        marks = (mark for each in self._frames() for mark in each.label.fish)
        tracks = (entry.act for own in self.labels.values() for entry in own.tracks)
        return any(mark.taxon for mark in marks) or any(track.taxon for track in tracks)

    def examples(self, observations: Observations, samples: Frames, fps: float) -> Examples:
        order = samples.order()
        free = ~_are_among(order, {file: self._taken(file) for file in self.labels})
        by_row = self._of_stretches(order, free)
        free &= corrections.counts_after_labels(samples, self.info, self._stretches).stretch != 0
        said = corrections.verdicts_on(observations, samples, self.labels, fps)
        by_row |= _of_tracks(observations, said, free)
        between, unseen = [], []
        for taught in self._frames():
            packed, place = (
                self.marked.get(taught.key),
                frame_order(taught.file, taught.label.frame),
            )
            again = MarkedFrame.unpack(packed) if packed else None
            marks, row = _marks_of(taught.label, again), int(np.searchsorted(order, place))
            if sampled := row < len(order) and order[row] == place:
                by_row[row] = marks
            elif again:
                between.append((again.observations, marks))
            if not again and (not sampled or _has_missed_fish(observations, row, marks)):
                unseen.append(taught)
        rows = sorted(by_row)
        return Examples(
            Observations.concatenate([observations[np.array(rows, int)], *(o for o, _ in between)]),
            [by_row[row] for row in rows] + [marks for _, marks in between],
            unseen,
            *self._named(observations, samples, said),
        )

    def _frames(self) -> Iterator[TaughtFrame]:
        for file, own in sorted(self.labels.items()):
            for frame, label in sorted(own.accepted.items()):
                if not label.blind and frame not in self.drawn.get(label.content, ()):
                    spots = [(mark.x, mark.y) for mark in label.fish]
                    yield TaughtFrame(
                        file, label, _digest(self.setting, label.content, frame, spots)
                    )

    def _taken(self, file: int) -> set[int]:
        """The frames on which stretches and tracks have no say."""
        return {*self.labels[file].accepted, *self._drawn(file)}

    def _drawn(self, file: int) -> Set[int]:
        return self.drawn.get(self.info.files[file].content, set())

    @property
    def _stretches(self) -> Labels:
        return {file: replace(own, accepted={}) for file, own in self.labels.items()}

    def _of_stretches(self, order: Ints, free: Bools) -> dict[int, Marks]:
        empty: dict[int, list[int]] = defaultdict(list)
        for file, own in sorted(self.labels.items()):
            for _, batch, stretch in (each for each in own.stretches if not each.act.present):
                ends = frame_order(file, np.array([stretch.frame, stretch.frame_end + 1]))
                inside = np.arange(*np.searchsorted(order, ends).tolist())
                empty[batch] += inside[free[inside]].tolist()
        return {
            row: Marks(group=batch)
            for batch, rows in empty.items()
            if rows
            for row in spread_of(rows)
        }

    def _named(self, seen: Observations, samples: Frames, said: Verdicts) -> tuple[Ints, Texts]:
        if not self.has_names:
            return np.empty(0, int), np.empty(0, object)
        frames = corrections.counts_after_labels(samples, self.info, self.labels)
        none = np.zeros(len(seen.candidates), bool)
        fish, rows = corrections.corrected_fish(seen, none, said, frames, self.labels)
        blind = [
            row for row, label in corrections.accepted_rows(frames, self.labels) if label.blind
        ]
        given = (fish.taxon_score == 1) & ~np.isin(rows, blind)
        given &= ~_are_among(frames.order()[rows], {f: self._drawn(f) for f in self.labels})
        keys, first = np.unique(
            crop_keys(fish[given], frames[rows[given]], seen), return_index=True
        )
        return keys, fish.taxon[given][first]


def _are_among(order: Ints, frames: Mapping[int, Set[int]]) -> Bools:
    """`frames` are by file."""
    return np.isin(order, [frame_order(file, n) for file, own in frames.items() for n in own])


def _of_tracks(observations: Observations, said: Verdicts, free: Bools) -> dict[int, Marks]:
    """A verdict on a track says nothing of the other candidates in its frames."""
    judged, marks = (said.verdict != NO_VERDICT) & free[observations.frame_of], {}
    for batch in np.unique(said.batch[judged]).tolist():
        rows = np.unique(observations.frame_of[judged & (said.batch == batch)])
        for row in spread_of(rows.tolist()):
            span = observations.span(row)
            found, verdict = observations.candidates[span], said.verdict[span]
            rejected = found.xy[verdict == REJECTED]
            boxes = np.column_stack([rejected, np.full_like(rejected, np.nan)])
            marks[row] = Marks(found[verdict == CONFIRMED], boxes, complete=False, group=batch)
    return marks


def _marks_of(label: FrameLabel, again: MarkedFrame | None) -> Marks:
    noise = corrections.detections_of([mark for mark in label.marks if mark.kind == "noise"])
    fish = corrections.detections_of(label.fish)
    if again:
        fish = replace(again.fish, xy=fish.xy, wh=fish.wh)
    return Marks(fish, np.column_stack([noise.xy, noise.wh]))


def _has_missed_fish(observations: Observations, row: int, marks: Marks) -> bool:
    reach = _MATCH_WITHIN_PIXELS * abs(float(observations.frames.scale_xy[row, 0]))
    return bool(verdicts(observations.candidates[observations.span(row)], marks, reach)[1].any())


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:24]
