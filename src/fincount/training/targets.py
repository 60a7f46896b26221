"""The maps that the default network should draw for a set of fish."""

import numpy as np

from fincount.core.arrays import Floats

KNOWN, UNKNOWN, CROWDED = 1, 0, -1


def target_maps(fish: Floats, size_wh: tuple[int, int], stride: int) -> Floats:
    """(5, rows, columns): density that sums to the count; centres; and near each boxed fish's
    centre, its log width and log height in cells, with weights that add up to one a fish."""
    columns, rows = (-(-side // stride) for side in size_wh)
    maps = np.zeros((5, rows, columns), np.float32)
    if not len(fish):
        return maps
    centres, sizes = fish[:, :2] / stride, fish[:, 2:] / stride
    # The centre of a large fish is less well defined.
    spread = np.nan_to_num(sizes / 6, nan=stride / 6).clip(0.8, 6)

    def bells(middle: Floats) -> Floats:
        """(fish, rows, columns)"""
        across, down = (
            np.exp(-0.5 * ((np.arange(cells) + 0.5 - middle[:, [n]]) / spread[:, [n]]) ** 2)
            for n, cells in enumerate((columns, rows))
        )
        return np.asarray(down.astype("f4")[:, :, None] * across.astype("f4")[:, None])

    mass = bells(centres)
    maps[0] = np.tensordot(1 / mass.sum(axis=(1, 2)), mass, 1)
    peaks = bells(np.minimum(centres.astype(int), (columns - 1, rows - 1)) + 0.5)
    maps[1], nearest = peaks.max(axis=0), peaks.argmax(axis=0)
    maps[2:4] = np.log(np.fmax(sizes, 0.25)).T[:, nearest]
    weights = maps[1] ** 2 * (maps[1] > 0.4) * (sizes > 0).all(axis=1)[nearest]
    maps[4] = weights / np.maximum(np.bincount(nearest.ravel(), weights.ravel())[nearest], 1)
    return maps


def knowledge_map(
    marked: Floats, crowds: Floats, complete: bool, size_wh: tuple[int, int], stride: int
) -> Floats:
    """Which cells the labels speak for. In an incomplete frame that is only the `marked` boxes."""
    columns, rows = (-(-side // stride) for side in size_wh)
    known = np.full((rows, columns), KNOWN if complete else UNKNOWN, np.float32)
    for boxes, value in ((crowds, CROWDED), (marked, KNOWN)):
        centres, halves = boxes[:, :2] / stride, np.fmax(boxes[:, 2:] / stride / 2, 1)
        for left, top, right, bottom in np.hstack([centres - halves, centres + halves]).clip(0):
            known[int(top) : int(bottom) + 1, int(left) : int(right) + 1] = value
    return known
