"""How far predictions lie from labels. A figure that the labels cannot tell is None."""

import numpy as np
import scipy

from fincount.core.arrays import Bools, Floats, Ints

RECALL = 0.95


def mean(values: Floats | Bools) -> float | None:
    return float(np.mean(values)) if len(values) else None


def auc(present: Bools, scores: Floats) -> float | None:
    fish, empty = scores[present], scores[~present]
    if not len(fish) or not len(empty):
        return None
    return float(
        scipy.stats.mannwhitneyu(fish, empty, method="asymptotic").statistic
        / len(fish)
        / len(empty)
    )


def recall_threshold(fish_scores: Floats, recall: float = RECALL) -> float:
    """The highest threshold that at least `recall` of the fish frames reach."""
    return float(np.quantile(fish_scores, 1 - recall, method="lower"))


def skipped_at_recall(present: Bools, scores: Floats) -> float | None:
    return mean(scores[~present] < recall_threshold(scores[present])) if present.any() else None


def correlation(a: Floats, b: Floats) -> float | None:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 2 and a.std() and b.std() else None


def matched_points(truth_xy: Floats, radii: Floats, found_xy: Floats) -> tuple[Ints, Ints]:
    """Rows of each: the most pairs, one to one, within each true fish's radius, and the closest."""
    apart = scipy.spatial.distance.cdist(truth_xy, found_xy) / radii[:, None]
    rows, columns = scipy.optimize.linear_sum_assignment(
        np.where(apart <= 1, apart, len(truth_xy) + 1)
    )
    near = apart[rows, columns] <= 1
    return rows[near], columns[near]


def game(truth_xy: Floats, found_xy: Floats, level: int) -> float:
    """Grid average mean absolute error over 4**level cells. Positions run from 0 to 1."""
    truth, found = (
        np.histogramdd(xy.clip(0, 1), 2**level, [(0, 1), (0, 1)])[0] for xy in (truth_xy, found_xy)
    )
    return float(np.abs(truth - found).sum())
