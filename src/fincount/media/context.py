"""Temporal context: each frame's background and neighbours, for training and surveying alike.

Windows lie on a fixed grid from the start of a file, so a frame's context does not depend on how
the work is divided.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fincount.core.arrays import Ints, Pixels
from fincount.core.geometry import View
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame, Picture, Unread
from fincount.media.exposure import Exposure, relit, usual_exposure, why_blinded
from fincount.media.motion import are_frozen
from fincount.media.source import Source, Timeline
from fincount.media.views import shared_views

WINDOW_S = 20.0
BACKGROUND_FRAMES = 11
MIN_BACKGROUND_FRAMES = 3
NEIGHBOUR_S = (0.16, 2.6)
STILLS_COMPARED = 16
_CACHED_BYTES = 1_000_000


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
    if not context:
        return [Window((Shot(frame),)) for frame in frames.tolist()]
    if timeline.independent:
        return _windows_of_stills(frames, len(samples))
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


def _windows_of_stills(frames: Ints, stills: int) -> list[Window]:
    """Stills in blocks, within which those of one fixed camera can be compared."""
    blocks = max(1, round(stills / STILLS_COMPARED))
    edges = [*range(0, blocks * STILLS_COMPARED, STILLS_COMPARED), stills]
    return [
        Window(tuple(map(Shot, members.tolist())), tuple(range(start, stop)))
        for start, stop, members in zip(
            edges, edges[1:], np.split(frames, np.searchsorted(frames, edges[1:-1])), strict=False
        )
        if len(members)
    ]


def read_frames(
    source: Source,
    windows: Sequence[Window],
    view: View,
    *,
    screen: bool = False,
    scenery: bool = False,
) -> Iterator[Frame | Unread]:
    """Each shot of the windows with its context. Every picture is decoded once.

    With `screen`, a frame that shows nothing is unread, and is no other frame's context. With
    `scenery`, independent stills get the median of those that share their view.
    """
    if source.timeline.independent and not scenery:
        windows = [Window(window.shots) for window in windows]
    shelf = _Shelf(source, windows, view)
    for window in windows:
        pool = [p for p in map(shelf.take, window.background) if isinstance(p, Picture)]
        if source.timeline.independent:
            yield from _stills(window, pool, shelf, _Screen([], screen))
        else:
            yield from _frames(window, pool, shelf, _Screen(pool, screen), source.timeline)


def _frames(
    window: Window, pool: list[Picture], shelf: _Shelf, screen: _Screen, timeline: Timeline
) -> Iterator[Frame | Unread]:
    backgrounds = _backgrounds([screen.check(picture) for picture in pool])
    for shot in window.shots:
        picture, *neighbours = (None if n is None else screen.check(shelf.take(n)) for n in shot)
        if not isinstance(picture, Picture):
            assert picture is not None
            yield picture
            continue
        previous, following = (
            replace(other, pixels=screen.relit(other.pixels, picture))
            if isinstance(other, Picture) and other.scene == picture.scene
            else None
            for other in neighbours
        )
        (background, frozen), key = backgrounds.get(picture.scene, (None, False)), None
        if background is not None:
            background, key = screen.relit(background, picture), (window.background, picture.scene)
        time_s = float(timeline.times_s[shot.frame])
        yield Frame(picture, background, previous, following, time_s, key, frozen=frozen)


def _stills(
    window: Window, pool: list[Picture], shelf: _Shelf, screen: _Screen
) -> Iterator[Frame | Unread]:
    sceneries: dict[int, tuple[Pixels, bool]] = {}
    for group in shared_views([picture.pixels for picture in pool]):
        shared = _in_common([pool[n].pixels for n in group])
        sceneries |= {pool[n].number: shared for n in group}
    for shot in window.shots:
        still = screen.check(shelf.take(shot.frame))
        scenery, frozen = sceneries.get(shot.frame, (None, False))
        yield still if isinstance(still, Unread) else Frame(still, scenery=scenery, frozen=frozen)


class _Screen:
    """Judges the light of a window's pictures against that of the pictures in its `pool`."""

    def __init__(self, pool: list[Picture], active: bool) -> None:
        self._active = active
        self._exposure = ArrayMemo(Exposure.of, 2 * BACKGROUND_FRAMES)
        self._usual = {
            scene: usual_exposure([self._exposure(p.pixels) for p in pool if p.scene == scene])
            for scene in {picture.scene for picture in pool if active}
        }

    def check(self, picture: Picture | Unread) -> Picture | Unread:
        # Raw sonar has no lens to cover, and is nearly black by nature.
        if isinstance(picture, Unread) or not self._active or picture.area_m2 is not None:
            return picture
        cause = why_blinded(self._exposure(picture.pixels), self._usual.get(picture.scene))
        return Unread(picture.number, cause, blinded=True) if cause else picture

    def relit(self, context: Pixels, picture: Picture) -> Pixels:
        if not self._active or picture.area_m2 is not None:
            return context
        return relit(context, self._exposure(context), self._exposure(picture.pixels))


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


def _backgrounds(pictures: list[Picture | Unread]) -> dict[object, tuple[Pixels, bool]]:
    scenes: dict[object, list[Pixels]] = {}
    for picture in pictures:
        if isinstance(picture, Picture):
            scenes.setdefault(picture.scene, []).append(picture.pixels)
    return {
        scene: _in_common(stack)
        for scene, stack in scenes.items()
        if len(stack) >= MIN_BACKGROUND_FRAMES
    }


def _in_common(pictures: list[Pixels]) -> tuple[Pixels, bool]:
    """Their median, and whether they are frozen."""
    middle = median(pictures)
    return middle, are_frozen(pictures, middle)


def median(pictures: Sequence[Pixels]) -> Pixels:
    """The per-pixel lower median. Half a bubble sort is 20 times faster than np.median here."""
    middle = np.empty(pictures[0].shape, pictures[0].dtype)
    rows = max(1, _CACHED_BYTES // (len(pictures) * middle[0].nbytes))
    for top in range(0, len(middle), rows):
        rest = [picture[top : top + rows] for picture in pictures]
        for _ in range((len(pictures) + 1) // 2):
            least = rest.pop()
            for i, other in enumerate(rest):
                least, rest[i] = np.minimum(least, other), np.maximum(least, other)
        middle[top : top + rows] = least
    return middle
