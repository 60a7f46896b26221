"""Any frame of a survey, sampled or not. It is named by its place, never by a path."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fincount.core.arrays import Floats, Ints
from fincount.media.source import Source
from fincount.results.corrected import RecordingView
from fincount.results.records import frame_order
from fincount.review.frames import FrameServer

# Fewer pictures a second than this no longer look like motion.
_SLOWEST_FPS = 5


class Place(NamedTuple):
    recording: int
    file: int
    frame: int

    @classmethod
    def of_row(cls, recording: RecordingView, row: int) -> Place:
        frames = recording.frames
        return cls(recording.number, int(frames.file[row]), int(frames.frame[row]))


@dataclass(frozen=True)
class Footage:
    """A recording as one run of frames along an axis: seconds, or the numbers of stills."""

    recording: RecordingView
    server: FrameServer

    @cached_property
    def axis(self) -> Floats:
        """Where each row lies."""
        frames = self.recording.frames
        return frames.time_s if self.recording.timed else np.arange(len(frames), dtype=float)

    def source(self, file: int) -> Source:
        return self.server.source(self.recording.path(file))

    def position(self, place: Place) -> float:
        row = self.recording.row(place.file, place.frame)
        return float(self._positions(place.file)[place.frame] if row is None else self.axis[row])

    def resolve(self, file: int, frame: int) -> Place:
        """The nearest frame that was surveyed. A step off a file's end leads into the next."""
        recording, own = self.recording, self.recording.between(file)
        if recording.row(file, frame) is not None:
            return Place(recording.number, file, frame)
        if own.stop > own.start and self._has_frames_between_samples:
            positions = self._positions(file)
            if 0 <= frame < len(positions) and recording.info.deployment.covers(positions[frame]):
                return Place(recording.number, file, frame)
        following = int(np.searchsorted(recording.frames.order(), frame_order(file, max(frame, 0))))
        row = min(max(following - (frame < 0), 0), len(self.axis) - 1)
        place = Place.of_row(recording, row)
        if place.file < file and self._has_frames_between_samples:
            return place._replace(frame=len(self._positions(place.file)) - 1)
        return place

    def keyframe_near(self, place: Place) -> int:
        keyframes = np.flatnonzero(self.source(place.file).timeline.keyframes)
        return int(keyframes[np.abs(keyframes - place.frame).argmin()])

    def between(
        self, first: float, last: float, speed: float, fps: float
    ) -> Iterator[tuple[int, Ints, Floats]]:
        """(file, frames, their positions), to show at most `fps` a second at a `speed`."""
        frames = self.recording.frames
        last = min(last, self.recording.extent[1])
        first = max(first, self.recording.extent[0]) - 1e-6
        start, stop = np.searchsorted(self.axis, [first, last], "right")
        for file in np.unique(frames.file[max(start - 1, 0) : stop + 1]).tolist():
            rows = self.recording.between(file)
            numbers, positions = frames.frame[rows], self.axis[rows]
            if self._has_frames_between_samples:
                timeline = self.source(file).timeline
                numbers, keyframes = (
                    timeline.sample(fps / speed),
                    np.flatnonzero(timeline.keyframes),
                )
                # Fast playing cannot wait for every frame to be decoded.
                if speed > 2 and _SLOWEST_FPS <= speed * len(keyframes) / timeline.duration_s < fps:
                    numbers = keyframes
                positions = self._positions(file)[numbers]
            if (within := (first <= positions) & (positions <= last)).any():
                yield file, numbers[within], positions[within]

    @property
    def _has_frames_between_samples(self) -> bool:
        return self.recording.timed and not self.recording.info.traits.file_is_frame

    def _positions(self, file: int) -> Floats:
        """Of all a file's frames."""
        times_s, row = self.source(file).timeline.times_s, self.recording.between(file).start
        frame = int(self.recording.frames.frame[row])
        return times_s + (float(self.axis[row]) - float(times_s[frame]))
