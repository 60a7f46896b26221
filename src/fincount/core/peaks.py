"""Points from maps. Positions are in cells: the centre of cell i is i + 0.5."""

import numpy as np

from fincount.core.arrays import Floats, Ints

_STEPS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
_AT_ONCE = 64
_CREDIBLE_SCORE, _CREDIBLE_MASS = 0.2, 0.2


def local_peaks(heat: Floats, floor: float) -> Floats:
    """Rows (x, y, height) for the 3x3 maxima above `floor`, strongest first."""
    padded = np.zeros(np.add(heat.shape, 2), heat.dtype)
    padded[1:-1, 1:-1] = heat
    # Most cells lose to the one beside them, which is quick to see.
    ridge = (heat > floor) & (heat >= padded[1:-1, :-2]) & (heat >= padded[1:-1, 2:])
    rows, columns = np.divmod(np.flatnonzero(ridge), heat.shape[1])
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


def without_doubles(peaks: Floats, radii: Floats) -> Floats:
    """Drop each peak that lies within the ellipse of a stronger one: a large fish has several.

    `radii` has a row for each peak, with one radius or with one across and one down.
    """
    keep, radii = np.ones(len(peaks), bool), radii.astype(np.float32)
    x, y = peaks[:, :2].T.astype(np.float32, order="C")
    wide = np.flatnonzero((radii > 1).any(axis=1))
    for start in range(0, len(wide), _AT_ONCE):
        rows = wide[start : start + _AT_ONCE]
        across, down = (x - x[rows, None]) / radii[rows, :1], (y - y[rows, None]) / radii[rows, -1:]
        covered = (across * across + down * down <= 1) & (np.arange(len(x)) > rows[:, None])
        for n in np.flatnonzero(covered.any(axis=1)).tolist():
            if keep[rows[n]]:
                keep[covered[n]] = False
    return peaks[keep]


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
