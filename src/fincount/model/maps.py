"""A network's output maps, for pictures of any size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.peaks import local_peaks, without_doubles

Backend = Callable[[Pixels], Floats]
"""From (frames, 8, height, width) to (frames, 4, rows, columns), in the order of `Maps`."""

_WHOLE_UP_TO_PIXELS = 1_200_000
_TILE = 896
_MARGIN = 96
_PEAK_FLOOR = 0.03
_UNMISTAKABLE = (0.6, 0.7)
_DOUBLE_WITHIN_SIZES = 0.3


@dataclass(frozen=True)
class Maps:
    """Per cell: fish, the chance of a fish's centre, a share of the squared uncertainty, and the
    size in cells of the fish that is there."""

    density: Floats
    centres: Floats
    variance: Floats
    sizes: Floats

    def peaks(self) -> Floats:
        peaks = local_peaks(self.centres, _PEAK_FLOOR)
        columns, rows = peaks[:, :2].astype(int).T
        return without_doubles(peaks, _DOUBLE_WITHIN_SIZES * self.sizes[rows, columns])

    def without_scenery(self, background: Maps) -> Maps:
        """Take away what the network also sees in the background alone: leaves, stones, gaps in
        roots. What looks unmistakably like a fish stays, since a fish can hold still."""
        share = np.interp(_spread(background.centres, 3), _UNMISTAKABLE, (1, 0)).astype(np.float32)
        # A leaf sways, so it is discounted a little way around where the background has it.
        return replace(
            self,
            density=np.maximum(self.density - share * _spread(background.density, 1), 0),
            centres=self.centres * (1 - share * _spread(background.centres, 2)),
        )


def _spread(values: Floats, cells: int) -> Floats:
    return np.asarray(cv2.dilate(values, np.ones((2 * cells + 1,) * 2, np.uint8)))


def run_tiled(backend: Backend, stacks: Pixels, stride: int) -> Floats:
    """Large pictures go tile by tile. Only maps are joined, so no fish is counted twice."""
    height, width = stacks.shape[2:]
    if height * width <= _WHOLE_UP_TO_PIXELS:
        return backend(stacks)

    def tile(top: int, left: int) -> Floats:
        above, before = min(top, _MARGIN), min(left, _MARGIN)
        rows = slice(top - above, top + _TILE + _MARGIN)
        columns = slice(left - before, left + _TILE + _MARGIN)
        maps = backend(np.ascontiguousarray(stacks[:, :, rows, columns]))
        cells = _TILE // stride
        return maps[:, :, above // stride :, before // stride :][:, :, :cells, :cells]

    return np.block(
        [[tile(top, left) for left in range(0, width, _TILE)] for top in range(0, height, _TILE)]
    )
