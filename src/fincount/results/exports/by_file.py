"""The corrected view file by file, as the exports take it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.detections import NO_TRACK, Detections
from fincount.core.errors import InputError
from fincount.core.geometry import Placement, View
from fincount.core.types import Picture, Unread
from fincount.formats.base import LEAST_CONFIDENCE, UNNAMED, Shape
from fincount.media.files import open_source
from fincount.media.kinds import Traits
from fincount.media.size import picture_size
from fincount.results.corrected import RecordingView

# The side of the box of a fish that is only a point, as a share of the picture's width.
_POINT_BOX = 0.03


@dataclass(frozen=True)
class FrameResult:
    """One frame that was read. `row` is its place in its recording's `frames`.

    `count` is NaN from a model that only detects, and may be more than the `fish` that were placed.
    """

    row: int
    frame: int
    time_s: float
    has_fish: bool
    p_fish: float
    count: float
    fish: Detections
    reviewed: bool

    def boxes(self, size_wh: tuple[int, int], placement: Placement | None = None) -> list[Shape]:
        """Its fish in the pixels of a picture, inside it. By default that is the source's own."""
        placement, size, fish = placement or Placement(), np.array(size_wh), self.fish
        centres: Floats = placement.to_working(fish.xy).clip(0.5, size - 0.5)
        sides: Floats = fish.wh / placement.scale_xy
        halves: Floats = np.abs(sides) / 2
        halves[np.isnan(halves)] = _POINT_BOX * size_wh[0] / 2
        halves = halves.clip(0.5).round(1)
        # Smaller at an edge, so that the box stays inside and keeps its centre.
        for room in (centres, size - centres):
            halves = np.minimum(halves, room)
        return [
            Shape(taxon or UNNAMED, x, y, w, h, score=score, track=str(track) * (track != NO_TRACK))
            for taxon, (x, y, w, h), score, track in zip(
                fish.taxon,
                np.hstack([centres, 2 * halves]).tolist(),
                confidence(fish.score).tolist(),
                fish.track.tolist(),
                strict=True,
            )
        ]


def confidence(score: Floats) -> Floats:
    """Scores in the same order, but all above the threshold at which viewers hide a detection."""
    least = LEAST_CONFIDENCE + 0.01
    return np.asarray((least + (1 - least) * score.astype(float)).round(3))


@dataclass(frozen=True)
class FileResult:
    view: RecordingView
    number: int
    frames: list[FrameResult]

    @property
    def name(self) -> str:
        return self.view.info.files[self.number].name

    @property
    def traits(self) -> Traits:
        return self.view.info.traits

    @property
    def path(self) -> Path:
        """It raises unless the file is the one that was surveyed."""
        return self.view.path(self.number)

    def size_wh(self) -> tuple[int, int]:
        return picture_size(self.path, self.frames[0].frame)

    def pictures(self, frames: list[FrameResult], view: View) -> Iterator[Picture]:
        numbers = [each.frame for each in frames]
        for picture in open_source(self.path).read(numbers, view) if numbers else ():
            if isinstance(picture, Unread):
                raise InputError(self.path, f"frame {picture.number}: {picture.cause}")
            yield picture


def results_by_file(recording: RecordingView) -> list[FileResult]:
    files = [FileResult(recording, n, []) for n in range(len(recording.info.files))]
    frames, fish = recording.frames, recording.fish
    starts = np.searchsorted(recording.frame_of, np.arange(len(frames) + 1)).tolist()
    for row in np.flatnonzero(frames.read).tolist():
        p_fish = float(frames.p_fish[row])
        files[frames.file[row]].frames.append(
            FrameResult(
                row,
                int(frames.frame[row]),
                float(frames.time_s[row]),
                p_fish >= recording.threshold,
                p_fish,
                float(frames.count[row]),
                fish[starts[row] : starts[row + 1]],
                bool(frames.checked[row]),
            )
        )
    return files
