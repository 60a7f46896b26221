"""Points from maps. Positions are in cells: the centre of cell i is i + 0.5."""

import numpy as np

from fincount.core.arrays import Floats, Ints

_STEPS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
_CREDIBLE_SCORE, _CREDIBLE_MASS = 0.2, 0.2


def local_peaks(heat: Floats, floor: float) -> Floats:
    """Rows (x, y, height) for the 3x3 maxima above `floor`, strongest first."""
    rows, columns = np.nonzero(heat > floor)
    padded = np.pad(heat, 1)
    around = padded.take(_cells_around(rows, columns, padded))
    # argmax takes the first of equal cells, so a flat top gives one peak.
    is_peak = around.argmax(axis=0) == _STEPS.index((0, 0))
    around = around[:, is_peak]
    down, right = np.transpose(_STEPS) @ around / around.sum(axis=0)
    peaks = np.column_stack(
        [columns[is_peak] + 0.5 + right, rows[is_peak] + 0.5 + down, around.max(axis=0)]
    )
    return peaks[np.argsort(-peaks[:, 2], kind="stable")]


def _cells_around(rows: Ints, columns: Ints, padded: Floats) -> Ints:
    """(9, cells): flat places in a map that has been padded by one cell."""
    width = padded.shape[1]
    return np.asarray(np.add.outer(np.dot(_STEPS, (width, 1)), (rows + 1) * width + columns + 1))


def without_doubles(peaks: Floats, radii: Floats, most: int | None = None) -> Floats:
    """Drop each peak that lies within the ellipse of a stronger one: a large fish has several.

    `radii` has a row for each peak, with one radius or with one across and one down. Only the
    `most` strongest of those that are left are worked out.
    """
    keep = np.ones(len(peaks), bool)
    x, y, radii = *np.ascontiguousarray(peaks[:, :2].T), np.broadcast_to(radii, (len(peaks), 2))
    for i in np.flatnonzero((radii > 1).any(axis=1)).tolist():
        if most is not None and i >= most and np.count_nonzero(keep[:i]) >= most:
            break
        if keep[i]:
            across, down = (x[i + 1 :] - x[i]) / radii[i, 0], (y[i + 1 :] - y[i]) / radii[i, 1]
            keep[i + 1 :] &= across * across + down * down > 1
    return peaks[keep][:most]


def exactly(count: int, peaks: Floats, density: Floats) -> Floats:
    """The strongest `count` peaks.

    Fish that overlap share a peak. When credible peaks run out, the rest are spread over the cells
    whose density the peaks explain least, with a score of 0.
    """
    unexplained = np.pad(density.astype(float), 1)
    columns, rows = peaks[:, :2].astype(int).T
    around = _cells_around(rows, columns, unexplained)
    mass = unexplained.take(around).sum(axis=0)
    credible = (peaks[:, 2] >= _CREDIBLE_SCORE) | (mass >= _CREDIBLE_MASS)
    if (missing := count - int(credible.sum())) <= 0:
        return np.asarray(peaks[credible][:count])
    explained = np.unravel_index(around[:, credible], unexplained.shape)
    np.subtract.at(unexplained, explained, 1 / len(_STEPS))
    left = unexplained[1:-1, 1:-1].ravel().clip(1e-12)
    running = np.cumsum(left * (left >= 0.3 * left.max()))
    cells = np.searchsorted(running, (np.arange(missing) + 0.5) / missing * running[-1])
    rows, columns = np.unravel_index(cells, density.shape)
    extra = np.column_stack([columns + 0.5, rows + 0.5, np.zeros(missing)])
    return np.vstack([peaks[credible], extra])
