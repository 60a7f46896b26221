"""Temporal context: each frame's background and neighbours, for training and surveying alike.

Windows lie on a fixed grid from the start of a file, so a frame's context does not depend on how
the work is divided.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fincount.core.arrays import Ints, Pixels
from fincount.core.geometry import View
from fincount.core.types import Frame, Picture, Unread
from fincount.media.source import Source, Timeline

WINDOW_S = 20.0
BACKGROUND_FRAMES = 11
MIN_BACKGROUND_FRAMES = 3
NEIGHBOUR_S = (0.16, 2.6)


class Shot(NamedTuple):
    frame: int
    previous: int | None = None
    following: int | None = None


@dataclass(frozen=True)
class Window:
    """Frames that share a background, and the frames whose median it is."""

    shots: tuple[Shot, ...]
    background: tuple[int, ...] = ()


def plan_windows(
    timeline: Timeline, fps: float, frames: Ints | None = None, context: bool = True
) -> list[Window]:
    """Windows for ascending `frames`, by default the samples. Context comes from the samples."""
    samples = timeline.sample(fps)
    frames = samples if frames is None else frames
    if timeline.independent or not context:
        return [Window((Shot(frame),)) for frame in frames.tolist()]
    times, sample_times = timeline.times_s[frames], timeline.times_s[samples]
    nearest, furthest = NEIGHBOUR_S
    before = np.searchsorted(sample_times, times - nearest, "right") - 1
    after = np.searchsorted(sample_times, times + nearest)

    def neighbour(position: int, time_s: float) -> int | None:
        in_reach = 0 <= position < len(samples) and abs(sample_times[position] - time_s) <= furthest
        return int(samples[position]) if in_reach else None

    # A short remainder joins the window before it.
    last = max(0, round(timeline.times_s[-1] / WINDOW_S) - 1)
    sample_slots = np.minimum(sample_times // WINDOW_S, last)
    slots, starts = np.unique(np.minimum(times // WINDOW_S, last), return_index=True)
    windows = []
    for slot, members in zip(slots, np.split(np.arange(len(frames)), starts[1:]), strict=False):
        pool = samples[slice(*np.searchsorted(sample_slots, [slot, slot + 1]))]
        picks = np.linspace(0, len(pool) - 1, min(len(pool), BACKGROUND_FRAMES)).round()
        shots = (
            Shot(int(frames[i]), neighbour(before[i], times[i]), neighbour(after[i], times[i]))
            for i in members
        )
        windows.append(Window(tuple(shots), tuple(pool[picks.astype(int)].tolist())))
    return windows


def read_frames(source: Source, windows: Sequence[Window], view: View) -> Iterator[Frame | Unread]:
    """Each shot of the windows with its context. Every picture is decoded once."""
    shelf = _Shelf(source, windows, view)
    for window in windows:
        backgrounds = _backgrounds([shelf.take(frame) for frame in window.background])
        for shot in window.shots:
            picture = shelf.take(shot.frame)
            neighbours = [None if frame is None else shelf.take(frame) for frame in shot[1:]]
            if isinstance(picture, Unread):
                yield picture
                continue
            previous, following = (
                other if isinstance(other, Picture) and other.scene == picture.scene else None
                for other in neighbours
            )
            background, time_s = backgrounds.get(picture.scene), source.timeline.times_s[shot.frame]
            key = None if background is None else (window.background, picture.scene)
            yield Frame(picture, background, previous, following, float(time_s), key)


class _Shelf:
    """Holds each picture from its decoding until its last use."""

    def __init__(self, source: Source, windows: Sequence[Window], view: View) -> None:
        self._uses = Counter(
            frame
            for window in windows
            for group in (window.background, *window.shots)
            for frame in group
            if frame is not None
        )
        order = list(self._uses) if source.random_access else sorted(self._uses)
        self._incoming = source.read(order, view)
        self._held: dict[int, Picture | Unread] = {}

    def take(self, frame: int) -> Picture | Unread:
        while frame not in self._held:
            arrived = next(self._incoming)
            self._held[arrived.number] = arrived
        self._uses[frame] -= 1
        return self._held[frame] if self._uses[frame] else self._held.pop(frame)


def _backgrounds(pictures: list[Picture | Unread]) -> dict[object, Pixels]:
    scenes: dict[object, list[Pixels]] = {}
    for picture in pictures:
        if isinstance(picture, Picture):
            scenes.setdefault(picture.scene, []).append(picture.pixels)
    return {
        scene: median(stack)
        for scene, stack in scenes.items()
        if len(stack) >= MIN_BACKGROUND_FRAMES
    }


def median(pictures: Sequence[Pixels]) -> Pixels:
    """The per-pixel lower median. Half a bubble sort is 20 times faster than np.median here."""
    rest = list(pictures)
    for _ in range((len(pictures) + 1) // 2):
        least = rest.pop()
        for i, other in enumerate(rest):
            least, rest[i] = np.minimum(least, other), np.maximum(least, other)
    return least
