"""Pairs of pictures that are ranked by their fish without labels (Tarling et al. 2022)."""

from itertools import combinations

import numpy as np

from fincount.core.arrays import Pixels
from fincount.training.augment.scene import Rng

_REMOVED_SHARES = (0.25, 0.5, 0.75)
RANKED_PAIRS = list(combinations((0.0, *_REMOVED_SHARES), 2))


def ranked_pair(stack: Pixels, rng: Rng) -> tuple[Pixels, Pixels]:
    """One of Algorithm 1's six pairs. The second holds no more fish than the first.

    `stack` is (channels, height, width). Crops share the bottom left corner, so they are nested.
    """

    def subregion(removed: float) -> Pixels:
        if not removed:
            return stack
        height, width = stack.shape[1:]
        spare_rows, spare_columns = round(removed * height), round(removed * width)
        crop = stack[:, spare_rows:, : width - spare_columns]
        top, left = rng.integers(spare_rows + 1), rng.integers(spare_columns + 1)
        blank = np.zeros_like(stack)
        target = blank[:, top : top + crop.shape[1], left : left + crop.shape[2]]
        target[:] = crop[:, :, ::-1] if rng.random() < 0.5 else crop
        return blank

    larger, smaller = RANKED_PAIRS[rng.integers(len(RANKED_PAIRS))]
    return subregion(larger), subregion(smaller)
