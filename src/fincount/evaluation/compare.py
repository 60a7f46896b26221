"""Two detectors on the same frames, with intervals from a paired bootstrap."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from fincount.core.arrays import Floats

LEVEL = 0.95
_RESAMPLES = 2000
# The other figures are shares.
_BOUNDS = {"mae": (0, np.inf), "maxn_mae": (0, np.inf), "bias": (-np.inf, np.inf)}


def compare(
    frames: tuple[pd.DataFrame, pd.DataFrame], by_clip: tuple[dict[str, Any], dict[str, Any]]
) -> dict[str, Any]:
    """Each figure for the first detector and the second, and the first less the second.

    Neighbouring frames are alike, so whole clips are drawn, the same for both detectors. Lone
    stills are drawn by site, or one by one if they have none.
    """
    first, second = (_sums(*each) for each in zip(frames, by_clip, strict=True))
    sums = pd.concat([first, second], axis=1).fillna(0)
    names, table = list(first.columns.unique(0)), sums.to_numpy(float)

    def figures(weights: Floats) -> Floats:
        above, below = (weights @ table).reshape(2, len(names), 2).T
        values = np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)
        return np.column_stack([values, values[:, 0] - values[:, 1]])

    rng, units = np.random.default_rng(0), len(table)
    draws = np.array(
        [
            figures(np.bincount(rng.integers(0, units, units), None, units) * 1.0)
            for _ in range(_RESAMPLES)
        ]
    )
    result: dict[str, Any] = {"clips": units, "level": LEVEL, "figures": {}}
    for name, values, drawn in zip(
        names, figures(np.ones(units)), draws.transpose(1, 2, 0), strict=True
    ):
        least, most = own = _BOUNDS.get(name, (0, 1))
        sides = {"first": own, "second": own, "difference": (least - most, most - least)}
        result["figures"][name] = {
            side: _with_interval(value, each, units, sides[side])
            for side, value, each in zip(sides, values, drawn, strict=True)
        }
    return result


def _sums(frames: pd.DataFrame, by_clip: dict[str, Any]) -> pd.DataFrame:
    """Each figure is a ratio of two sums, which are given by unit."""
    clips, sites = frames["clip"].replace("", None), frames["site"].replace("", None)
    unit = clips.fillna(sites if sites.nunique() > 1 else frames["file"]).fillna(frames["file"])
    error, matched = frames["count"] - frames["true_count"], frames["matched"]
    fully = matched.where(frames["found"].notna())
    maxn = {clip: abs(each["maxn"] - each["true_maxn"]) for clip, each in by_clip.items()}
    maxn_error = unit.map(maxn).astype(float).mask(unit.duplicated())
    ratios = {
        "mae": (error.abs(), error.notna()),
        "bias": (frames["expected"] - frames["true_count"], error.notna()),
        "point_precision": (fully, frames["found"]),
        "point_recall": (matched, frames["marked"]),
        "point_f1": (2 * fully, frames["found"] + frames["marked"]),
        "maxn_mae": (maxn_error, maxn_error.notna()),
    }
    parts = {(name, side): pair[side] for name, pair in ratios.items() for side in (0, 1)}
    return pd.DataFrame(parts).groupby(unit).sum()


def _with_interval(
    value: float, drawn: Floats, units: int, bounds: tuple[float, float]
) -> dict[str, float | None]:
    """The draws' percentiles are too close when there are few units to draw from, so they are
    moved out by the factor that takes a normal interval to Student's."""
    if np.isnan(value):
        return dict.fromkeys(["value", "low", "high"])
    if units < 2:
        return {"value": float(value), "low": None, "high": None}
    tails = np.array([1 - LEVEL, 1 + LEVEL]) / 2
    widen = stdtrit(units - 1, tails) / ndtri(tails) * np.sqrt(units / (units - 1))
    low, high = (value + widen * (np.nanquantile(drawn, tails) - value)).clip(*bounds).tolist()
    return {"value": float(value), "low": low, "high": high}
