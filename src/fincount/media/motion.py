"""Choose the context that helps a frame, by what has moved: the camera, the scene or nothing."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.types import Frame, Picture
from fincount.media.source import as_grey, resize

_SIZE_WH, _DETAIL_SIZE_WH = (256, 144), (128, 72)
_SAME_VIEW = 0.5
_CORNERS, _FEWEST_CORNERS = 60, 8
_RIGID_SHARE = 0.45
_SHIFT_PIXELS = 2
# A hand that pauses or turns back has not become a tripod.
_PAUSE_S = 1.5
# Compression moves a frozen picture by this much. Water in which nothing swims moves by more.
_FROZEN_SIZE_WH, _FROZEN_LEVELS = (128, 72), 4


def with_context_that_helps(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Each frame with its `scenery`, where that can tell fish from stones, and without context
    where that would mislead."""
    for frame in _as_stills_while_moving(frames):
        yield replace(frame, scenery=None if frame.frozen else scenery_of(frame))


def scenery_of(frame: Frame) -> Pixels | None:
    """The view without its fish, even if it is not to be discounted."""
    return frame.background if frame.scenery is None else frame.scenery


def are_frozen(pictures: Iterable[Pixels], median: Pixels) -> bool:
    """Whether every picture is its median, as in a video that was made from a still."""
    usual = resize(median, _FROZEN_SIZE_WH)
    apart = (cv2.norm(resize(each, _FROZEN_SIZE_WH), usual, cv2.NORM_INF) for each in pictures)
    return all(levels <= _FROZEN_LEVELS for levels in apart)


def _as_stills_while_moving(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Take the context from frames whose camera has moved, or every stone would seem to swim.

    Such a frame does not fit its background. Nor does seagrass, but no one change of view explains
    how that sways.
    """
    for _, window in groupby(frames, lambda frame: frame.window):
        moved_at_s, scene = -math.inf, None
        for frame in window:
            if frame.background is None:
                yield frame
                continue
            pixels = frame.picture.pixels
            scene = _detail(frame.background) if scene is None else scene
            if _fits(_detail(pixels), scene):
                yield frame
                continue
            if _view_changed(pixels, frame.background, frame.previous, frame.following):
                moved_at_s = frame.time_s
            moving = frame.time_s - moved_at_s < _PAUSE_S
            yield (
                replace(frame, background=None, previous=None, following=None) if moving else frame
            )


def _fits(detail: Floats, scene: Floats) -> bool:
    # In open water a lone fish is all the detail that there is, and it moves as a whole too.
    if np.median(cv2.resize(detail**2, (16, 9), interpolation=cv2.INTER_AREA)) < 0.25:
        return True
    return bool(np.vdot(detail, scene) >= _SAME_VIEW * cv2.norm(detail) * cv2.norm(scene))


def _view_changed(picture: Pixels, background: Pixels, *neighbours: Picture | None) -> bool:
    small, others = _small(picture), [*(each.pixels for each in neighbours if each), background]
    corners = cv2.goodFeaturesToTrack(small, _CORNERS, 0.01, 16)
    return corners is not None and any(
        _moved_as_one(small, np.asarray(corners, np.float32), _small(other)) for other in others
    )


def _small(pixels: Pixels) -> Pixels:
    return cv2.resize(as_grey(pixels), _SIZE_WH, interpolation=cv2.INTER_AREA)


def _detail(pixels: Pixels) -> Floats:
    grey = resize(as_grey(pixels), _DETAIL_SIZE_WH).astype(np.float32)
    return np.asarray(grey - cv2.blur(grey, (5, 5)))


def _moved_as_one(picture: Pixels, corners: Floats, other: Pixels) -> bool:
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        picture, other, corners, corners.copy(), winSize=(17, 17)
    )
    starts, ends = corners[found > 0], ends[found > 0]
    if len(starts) < _FEWEST_CORNERS:
        return False
    _, agree = cv2.findHomography(starts, ends, cv2.RANSAC, 1.5, maxIters=100)
    shifts = np.hypot(*(ends - starts)[agree.ravel() > 0].T)
    return len(shifts) > _RIGID_SHARE * len(corners) and bool(np.median(shifts) > _SHIFT_PIXELS)
