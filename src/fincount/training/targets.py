"""The maps that the default network should draw for a set of fish."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels


def target_maps(fish: Floats, size_wh: tuple[int, int], stride: int) -> Floats:
    """(3, rows, columns): density that sums to the count, centres, and log sizes at the centres."""
    columns, rows = (-(-side // stride) for side in size_wh)
    maps = np.zeros((3, rows, columns), np.float32)
    if not len(fish):
        return maps
    centres, sizes = fish[:, :2] / stride, fish[:, 2:] / stride
    # The centre of a large fish is less well defined.
    spread = np.nan_to_num(sizes / 6, nan=stride / 6).clip(0.8, 3.5)

    def bells(axis: int, cells: int, middle: Floats) -> Floats:
        offsets = np.arange(cells) + 0.5 - middle[:, axis, None]
        return np.asarray(np.exp(-0.5 * (offsets / spread[:, axis, None]) ** 2), np.float32)

    across, down = bells(0, columns, centres), bells(1, rows, centres)
    maps[0] = (down / down.sum(1, keepdims=True)).T @ (across / across.sum(1, keepdims=True))

    cells = np.minimum(centres.astype(int), (columns - 1, rows - 1))
    across, down = bells(0, columns, cells + 0.5), bells(1, rows, cells + 0.5)
    for row, reach, vertical, horizontal in zip(
        cells[:, 1], 3 * spread[:, 1], down, across, strict=True
    ):
        near = slice(max(0, row - int(reach)), row + int(reach) + 1)
        np.maximum(maps[1, near], vertical[near, None] * horizontal, out=maps[1, near])
    maps[2, cells[:, 1], cells[:, 0]] = np.log(np.fmax(np.sqrt(sizes.prod(axis=1)), 1))
    return maps


def motion_map(image: Pixels, background: Pixels, stride: int) -> Floats:
    """By cell, and always above 0: how much a picture differs from its background."""
    cells = [-(-side // stride) for side in image.shape[1::-1]]
    change = cv2.subtract(image, background, dtype=cv2.CV_32F)
    change = cv2.resize(change, cells, interpolation=cv2.INTER_AREA)
    # Against its surroundings, so that a change of light is not motion.
    change = np.atleast_3d(np.abs(change - cv2.blur(change, (15, 15)))).mean(axis=2)
    return np.asarray(cv2.blur(change, (3, 3)) + 0.5, np.float32)


def paper_density(xy: Floats, size_wh: tuple[int, int]) -> Floats:
    """Tarling's true density map: a Gaussian of size 4 and sigma 1 at each fish.

    Only its sum, the count, enters the paper's losses.
    """
    density = np.zeros(size_wh[::-1], np.float32)
    bell = np.exp(-0.5 * (np.arange(4) - 1.5) ** 2)
    kernel = np.outer(bell, bell) / bell.sum() ** 2
    for left, top in np.clip(np.round(xy - 2).astype(int), 0, np.subtract(size_wh, 4)):
        density[top : top + 4, left : left + 4] += kernel
    return density
