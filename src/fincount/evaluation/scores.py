"""The figures of an evaluation, from its table of frames."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fincount.analysis import metrics
from fincount.analysis.series import find_events, supported_counts
from fincount.analysis.taxa import taxon_accuracy
from fincount.core.durations import DEFAULT_FPS
from fincount.core.names import fold
from fincount.evaluation.matching import GAME_LEVELS
from fincount.evaluation.predicted import Predicted

_BAND_STARTS = [0, 1, 2, 5, 10, 25, 50, 150]


def score(frames: pd.DataFrame, matches: pd.DataFrame, predicted: Predicted) -> dict[str, Any]:
    threshold = predicted.threshold
    counted = frames.dropna(subset=["true_count", "count"])
    starts = np.array(_BAND_STARTS)
    names = [f"{a}-{b - 1}" if b > a + 1 else f"{a}" for a, b in pairwise(starts)]
    bands = pd.cut(
        counted["true_count"], [*starts, np.inf], right=False, labels=[*names, f"{starts[-1]}+"]
    )
    sites = frames[frames["site"] != ""].groupby("site")
    return {
        **headline(frames, threshold),
        **_positions(frames),
        **_clips(frames[frames["clip"] != ""], threshold, predicted.smooths_maxn),
        "taxon_accuracy": _taxon_accuracy(matches),
        "by_count": {name: _counting(rows) for name, rows in counted.groupby(bands, observed=True)},
        "by_site": {site: headline(rows, threshold) for site, rows in sites},
    }


def headline(frames: pd.DataFrame, threshold: float) -> dict[str, float | None]:
    # An incomplete frame without marks may still hold fish.
    known = frames[frames["present"] | frames.get("complete", True)]
    present, p_fish = known["present"].to_numpy(bool), known["p_fish"].to_numpy(float)
    return {
        **_counting(frames),
        "auc": metrics.auc(present, p_fish),
        "false_positive_rate": metrics.mean(p_fish[~present] >= threshold),
        "false_negative_rate": metrics.mean(p_fish[present] < threshold),
        "skip_at_95": metrics.skipped_at_recall(present, p_fish),
    }


def _counting(frames: pd.DataFrame) -> dict[str, float | None]:
    counted = frames.dropna(subset=["true_count", "count"])
    truth, whole, expected, low, high, uncertainty = (
        counted[name].to_numpy(float)
        for name in ("true_count", "count", "expected", "count_low", "count_high", "uncertainty")
    )
    error, bounded = np.abs(expected - truth), np.isfinite(low)
    return {
        "frames": len(frames),
        "mean_count": metrics.mean(frames["true_count"].dropna().to_numpy()),
        "mae": metrics.mean(np.abs(whole - truth)),
        "mae_unrounded": metrics.mean(error),
        "rmse": float(np.sqrt(np.mean(error**2))) if len(error) else None,
        "bias": metrics.mean(expected - truth),
        "coverage": metrics.mean(((low <= truth) & (truth <= high))[bounded]),
        "interval_width": metrics.mean((high - low)[bounded]),
        "uncertainty_correlation": metrics.correlation(uncertainty[bounded], error[bounded]),
        "count_correlation": metrics.correlation(expected, error),
    }


def _positions(frames: pd.DataFrame) -> dict[str, Any]:
    """Recall counts every marked fish. The rest need frames in which all fish are marked."""
    matched, found, marked = frames.dropna(subset="found")[["matched", "found", "marked"]].sum()

    def share(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    return {
        "point_precision": share(matched, found),
        "point_recall": share(frames["matched"].sum(), frames["marked"].sum()),
        "point_f1": share(2 * matched, marked + found),
        "game": {
            str(n): metrics.mean(frames[f"game_{n}"].dropna().to_numpy()) for n in GAME_LEVELS
        },
    }


def _taxon_accuracy(matches: pd.DataFrame) -> float | None:
    true, given = (matches[name].map(fold) for name in ("taxon", "given_taxon"))
    # A detector with one class, such as "fish", names nothing.
    names = given.nunique() > 1 or given[given != ""].isin(true).any()
    return taxon_accuracy(true, given) if names else None


def _clips(frames: pd.DataFrame, threshold: float, smooths: bool) -> dict[str, Any]:
    """MaxN against the largest true count of each clip, and events in clips that are empty."""
    by_clip, false_events = {}, []
    for name, clip in frames.groupby("clip", sort=False):
        if not clip["present"].any() and clip["complete"].all():
            times = np.arange(len(clip)) / DEFAULT_FPS
            above = clip["p_fish"].to_numpy() >= threshold
            false_events.append(len(find_events(above, times)) > 0)
        elif clip[["true_count", "count"]].notna().all(axis=None):
            counts = clip["count"].to_numpy(float)
            maxn = np.nanmax(supported_counts(counts) if smooths else counts)
            by_clip[name] = {"true_maxn": int(clip["true_count"].max()), "maxn": int(maxn)}
    errors = np.array([clip["maxn"] - clip["true_maxn"] for clip in by_clip.values()], float)
    return {
        "maxn_mae": metrics.mean(np.abs(errors)),
        "maxn_bias": metrics.mean(errors),
        "maxn_within_one": metrics.mean(np.abs(errors) <= 1),
        "false_event_clips": metrics.mean(np.array(false_events)),
        "by_clip": by_clip,
    }
