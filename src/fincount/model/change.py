"""The cheap look: where a frame differs from its scenery. The network need not look elsewhere."""

from dataclasses import dataclass

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame
from fincount.media.source import as_rgb, resize
from fincount.model.card import CheapLook

type Patch = tuple[slice, slice]
"""Rows and columns of a picture."""

# Averaging takes out the grain, and leaves the smallest fish that a network finds.
_BLOCK = 4
# A backbone's coarsest stride. A patch that starts on it has the cells of the whole picture.
_GRID = 32
_WORTH_CUTTING = 0.85
_LEAST_CONTRAST = 10


@dataclass(frozen=True)
class Change:
    """Which blocks of a picture have changed. They cover it, at whatever zoom it is drawn."""

    blocks: Bools
    rule: CheapLook

    def patch(self, shape: tuple[int, ...]) -> Patch | None:
        """The part of a picture of this shape that holds every change, or None if there is none."""
        if not self.blocks.any():
            return None
        height, width = shape[:2]
        rows = self._span(self.blocks.any(axis=1), height)
        columns = self._span(self.blocks.any(axis=0), width)
        area = (rows.stop - rows.start) * (columns.stop - columns.start)
        return (rows, columns) if area < _WORTH_CUTTING * height * width else whole(shape)

    def near(self, xy: Floats) -> Bools:
        """Whether anything changed at or beside each point, given in shares of the picture."""
        around = cv2.dilate(self.blocks.astype(np.uint8), np.ones((5, 5), np.uint8))
        columns, rows = (xy.clip(0, 0.9999) * self.blocks.shape[::-1]).astype(int).T
        return np.asarray(around[rows, columns] > 0)

    def _span(self, changed: Bools, length: int) -> slice:
        first, stop = (np.flatnonzero(changed)[[0, -1]] + (0, 1)) * length / len(changed)
        margin, least = self.rule.margin_pixels, self.rule.least_pixels
        start = max(0, int(min(first - margin, (first + stop - least) / 2, length - least)))
        start -= start % _GRID
        end = max(int(stop) + margin, start + least)
        return slice(start, min(length, end + -end % (_GRID // 2)))


def whole(shape: tuple[int, ...]) -> Patch:
    return slice(0, shape[0]), slice(0, shape[1])


def scenery_of(frame: Frame) -> Pixels | None:
    """The view without its fish, even if it is not to be discounted."""
    return frame.background if frame.scenery is None else frame.scenery


class ChangeFinder:
    def __init__(self, rule: CheapLook) -> None:
        self._rule, self._scenery = rule, ArrayMemo(_blocks, 4)

    def __call__(self, frame: Frame) -> Change | None:
        """None if the frame has no scenery to be compared with."""
        if (scenery := scenery_of(frame)) is None:
            return None
        usual = self._scenery(scenery)
        # The network sees differences against the contrast, so murky water shows fainter ones.
        contrast = float(cv2.meanStdDev(usual)[1].mean()) + _LEAST_CONTRAST
        apart = np.maximum.reduce(cv2.split(cv2.absdiff(_blocks(frame.picture.pixels), usual)))
        return Change(apart > self._rule.contrast_share * contrast, self._rule)


def _blocks(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    return as_rgb(resize(pixels, (max(1, width // _BLOCK), max(1, height // _BLOCK))))
