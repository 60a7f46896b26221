"""What every kind of footage offers: a timeline, and pictures by frame number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Ints, Pixels
from fincount.core.geometry import Layout, View
from fincount.core.types import Picture, Unread


@dataclass(frozen=True)
class Timeline:
    """A source's frames in display order, known without decoding any of them.

    `lost_tail_s` is footage that the header promises beyond `duration_s`.
    `damage` lists footage that is known to be lost; `notes` are oddities that cost nothing.
    """

    times_s: Floats
    duration_s: float
    keyframes: Bools
    independent: bool = False
    started_at: datetime | None = None
    lost_tail_s: float = 0.0
    damage: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def even(cls, frames: int, fps: float, independent: bool) -> Timeline:
        return cls(np.arange(frames) / fps, frames / fps, np.ones(frames, bool), independent)

    def sample(self, fps: float) -> Ints:
        """The frame nearest to each tick of a clock, or the nearest keyframe if they keep up."""
        if self.independent:
            return np.arange(len(self.times_s))
        beats = self.times_s * fps
        ticks = np.floor(beats + 0.5)
        usable = (ticks / fps < self.duration_s - 1e-6) | (ticks == 0)
        keyed_ticks = np.unique(ticks[usable & self.keyframes])
        if len(keyed_ticks) >= 0.9 * len(np.unique(ticks[usable])):
            last_key = np.maximum.accumulate(np.where(self.keyframes, beats, -np.inf))
            usable &= self.keyframes | (beats - last_key > 1.25)
        frames = np.flatnonzero(usable)
        frames = frames[np.lexsort((np.abs(beats - ticks)[frames].round(6), ticks[frames]))]
        return frames[np.unique(ticks[frames], return_index=True)[1]]

    def spans_s(self, samples: Ints) -> Floats:
        """The footage that each sample stands for. Gaps in the recording belong to none."""
        steps = np.diff(self.times_s, append=self.duration_s)
        steps = np.where(are_gaps(steps), typical_step(steps), steps)
        return np.add.reduceat(steps, np.r_[0, samples[1:]])


def typical_step(steps_s: Floats) -> float:
    forward = steps_s[steps_s > 0]
    return float(np.quantile(forward, 0.5, method="lower")) if len(forward) else 0.0


def are_gaps(steps_s: Floats) -> Bools:
    return steps_s > max(1.0, 10 * typical_step(steps_s))


class Source(Protocol):
    """A video, a sonar recording or a list of stills. It can be pickled and holds no open file."""

    timeline: Timeline
    random_access: bool

    def read(self, frames: Sequence[int], view: View) -> Iterator[Picture | Unread]:
        """One item for each frame, in the order asked: ascending, unless `random_access`."""


def resize(pixels: Pixels, size_wh: tuple[int, int]) -> Pixels:
    if pixels.shape[1::-1] == size_wh:
        return pixels
    (height, width), (across, down) = pixels.shape[:2], size_wh
    # Averaging is needed only where interpolation would skip pixels, and is fast only for halves.
    if width <= 1.4 * across:
        return cv2.resize(pixels, size_wh, interpolation=cv2.INTER_LINEAR)
    if width < 2 * across:
        return resize(resize(pixels, (2 * across, 2 * down)), size_wh)
    if width >= 3 * across and height >= 3 * down and not width % 2 and not height % 2:
        return resize(resize(pixels, (width // 2, height // 2)), size_wh)
    return cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)


def laid_out(
    number: int, pixels: Pixels, layout: Layout, taken_at: datetime | None = None
) -> Picture:
    kept = resize(pixels, layout.scaled_wh)[layout.rows, layout.columns]
    return Picture(number, np.ascontiguousarray(kept), layout.placement, taken_at)


def as_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def as_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
