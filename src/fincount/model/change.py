"""Where a frame differs from its scenery. The network need not look elsewhere."""

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame
from fincount.media.motion import scenery_of
from fincount.media.source import as_rgb, resize

# Averaging takes out the grain, and leaves the smallest fish that a network finds.
_BLOCK = 4
_LEAST_CONTRAST = 10


class ChangeFinder:
    def __init__(self, contrast_share: float) -> None:
        self._share, self._scenery = contrast_share, ArrayMemo(_blocks, 4)

    def __call__(self, frame: Frame) -> Bools | None:
        """Which blocks of the picture have changed, or None if it has no scenery."""
        if (scenery := scenery_of(frame)) is None:
            return None
        usual = self._scenery(scenery)
        # The network sees differences against the contrast, so murky water shows fainter ones.
        contrast = float(cv2.meanStdDev(usual)[1].mean()) + _LEAST_CONTRAST
        apart = np.maximum.reduce(cv2.split(cv2.absdiff(_blocks(frame.picture.pixels), usual)))
        return np.asarray(apart > self._share * contrast)


def near_change(changed: Bools, xy: Floats) -> Bools:
    """Whether anything changed at or beside each point, given in shares of the picture."""
    around = cv2.dilate(changed.astype(np.uint8), np.ones((5, 5), np.uint8))
    columns, rows = (xy.clip(0, 0.9999) * changed.shape[::-1]).astype(int).T
    return np.asarray(around[rows, columns] > 0)


def _blocks(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    return as_rgb(resize(pixels, (max(1, width // _BLOCK), max(1, height // _BLOCK))))
