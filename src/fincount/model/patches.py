"""The parts of a picture that the network is given, when it need not see the whole."""

import cv2
import numpy as np

from fincount.core.arrays import Bools

type Patch = tuple[slice, slice]
"""Rows and columns of a picture."""

# A backbone's coarsest stride. A patch that starts on it has the cells of the whole picture.
_GRID = 32
_WORTH_CUTTING = 0.85
# What it costs to start the network once more.
_CALL_PIXELS = 6000


def whole(shape: tuple[int, ...]) -> Patch:
    return slice(0, shape[0]), slice(0, shape[1])


def patch_around(marked: Bools, shape: tuple[int, ...], margin: int, least: int) -> list[Patch]:
    """One patch that holds all that is marked, or none. `marked` covers the picture coarsely."""
    if not marked.any():
        return []
    rows = _span(marked.any(axis=1), shape[0], margin, least)
    return _if_cheaper([(rows, _span(marked.any(axis=0), shape[1], margin, least))], shape)


def patches_around(marked: Bools, shape: tuple[int, ...], margin: int) -> list[Patch]:
    """Patches that do not overlap. `marked` covers the picture coarsely."""
    height, width = shape[:2]
    wanted = np.zeros((-(-height // _GRID), -(-width // _GRID)), np.uint8)
    centres = (np.argwhere(marked) + 0.5) * np.divide((height, width), marked.shape)
    boxes = np.hstack([(centres - margin).clip(0) // _GRID, (centres + margin) // _GRID + 1])
    # The rectangle around boxes that touch may take in further ones.
    while True:
        for top, left, bottom, right in boxes.astype(int).tolist():
            wanted[top:bottom, left:right] = 1
        stats = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:]
        left, top, across, down, area = stats.T
        boxes = np.column_stack([top, left, top + down, left + across])
        if (area == across * down).all():
            break
    edges = np.minimum(boxes * _GRID, (height, width) * 2).tolist()
    return _if_cheaper([(slice(e[0], e[2]), slice(e[1], e[3])) for e in edges], shape)


def _span(marked: Bools, length: int, margin: int, least: int) -> slice:
    first, stop = (np.flatnonzero(marked)[[0, -1]] + (0, 1)) * length / len(marked)
    start = max(0, int(min(first - margin, (first + stop - least) / 2, length - least)))
    start -= start % _GRID
    end = max(int(stop) + margin, start + least)
    return slice(start, min(length, end + -end % (_GRID // 2)))


def _if_cheaper(patches: list[Patch], shape: tuple[int, ...]) -> list[Patch]:
    pixels = sum((rows.stop - rows.start) * (cols.stop - cols.start) for rows, cols in patches)
    cost = pixels + _CALL_PIXELS * (len(patches) - 1)
    return patches if cost < _WORTH_CUTTING * shape[0] * shape[1] else [whole(shape)]
