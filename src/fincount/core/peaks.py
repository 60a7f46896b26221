"""Points from maps. Positions are in cells: the centre of cell i is i + 0.5."""

import numpy as np

from fincount.core.arrays import Floats

_STEPS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]


def local_peaks(heat: Floats, floor: float) -> Floats:
    """Rows (x, y, height) for the 3x3 maxima above `floor`, strongest first."""
    rows, columns = np.nonzero(heat > floor)
    padded = np.pad(heat, 1)
    around = np.stack([padded[rows + 1 + down, columns + 1 + right] for down, right in _STEPS])
    # argmax takes the first of equal cells, so a flat top gives one peak.
    is_peak = around.argmax(axis=0) == _STEPS.index((0, 0))
    around = around[:, is_peak]
    down, right = np.transpose(_STEPS) @ around / around.sum(axis=0)
    peaks = np.column_stack(
        [columns[is_peak] + 0.5 + right, rows[is_peak] + 0.5 + down, around.max(axis=0)]
    )
    return peaks[np.argsort(-peaks[:, 2], kind="stable")]


def without_doubles(peaks: Floats, radii: Floats) -> Floats:
    """Drop each peak that lies within the radius of a stronger one: a large fish has several."""
    keep = np.ones(len(peaks), bool)
    for i in np.flatnonzero(radii > 1):
        if keep[i]:
            keep[i + 1 :] &= np.hypot(*(peaks[i + 1 :, :2] - peaks[i, :2]).T) > radii[i]
    return peaks[keep]


def exactly(count: int, peaks: Floats, density: Floats) -> Floats:
    """The strongest `count` peaks.

    Fish that overlap share a peak. When peaks run out, the rest go to the cells whose density the
    peaks explain least, with a score of 0.
    """
    if count <= len(peaks):
        return peaks[:count]
    unexplained = np.pad(density.astype(float), 1)
    columns, rows = peaks[:, :2].astype(int).T
    for down, right in _STEPS:
        np.subtract.at(unexplained, (rows + 1 + down, columns + 1 + right), 1 / len(_STEPS))
    cells = np.argsort(-unexplained[1:-1, 1:-1], axis=None, kind="stable")
    rows, columns = np.unravel_index(np.resize(cells, count - len(peaks)), density.shape)
    return np.vstack([peaks, np.column_stack([columns + 0.5, rows + 0.5, np.zeros(len(rows))])])
