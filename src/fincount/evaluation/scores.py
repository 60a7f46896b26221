"""The figures of an evaluation, from its table of frames."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fincount.analysis import metrics
from fincount.analysis.series import find_events, supported_counts
from fincount.core.durations import DEFAULT_FPS

GAME_LEVELS = (1, 2, 3)
_BAND_STARTS = [0, 1, 2, 5, 10, 25, 50, 150]


def score(frames: pd.DataFrame, threshold: float) -> dict[str, Any]:
    counted = frames.dropna(subset=["true_count", "count"])
    starts = np.array(_BAND_STARTS)
    names = [f"{a}-{b - 1}" if b > a + 1 else f"{a}" for a, b in pairwise(starts)]
    bands = pd.cut(
        counted["true_count"], [*starts, np.inf], right=False, labels=[*names, f"{starts[-1]}+"]
    )
    sites = frames[frames["site"] != ""].groupby("site")
    return {
        **headline(frames, threshold),
        **_positions(counted.dropna(subset="matched")),
        **_clips(frames[frames["clip"] != ""], threshold),
        "by_count": {name: _counting(rows) for name, rows in counted.groupby(bands, observed=True)},
        "by_site": {site: headline(rows, threshold) for site, rows in sites},
    }


def headline(frames: pd.DataFrame, threshold: float) -> dict[str, float | None]:
    present, p_fish = frames["present"].to_numpy(bool), frames["p_fish"].to_numpy(float)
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
    error = np.abs(expected - truth)
    return {
        "frames": len(frames),
        "mean_count": metrics.mean(frames["true_count"].dropna().to_numpy()),
        "mae": metrics.mean(np.abs(whole - truth)),
        "mae_unrounded": metrics.mean(error),
        "rmse": float(np.sqrt(np.mean(error**2))) if len(error) else None,
        "bias": metrics.mean(expected - truth),
        "coverage": metrics.mean((low <= truth) & (truth <= high)),
        "interval_width": metrics.mean(high - low),
        "uncertainty_correlation": metrics.correlation(uncertainty, error),
        "count_correlation": metrics.correlation(expected, error),
    }


def _positions(located: pd.DataFrame) -> dict[str, Any]:
    points = located["true_count"].sum() + located["found"].sum()
    return {
        "point_f1": float(2 * located["matched"].sum() / points) if points else None,
        "game": {str(n): metrics.mean(located[f"game_{n}"].to_numpy()) for n in GAME_LEVELS},
    }


def _clips(frames: pd.DataFrame, threshold: float) -> dict[str, Any]:
    """The model's MaxN, smoothed as in a survey, against the largest true count of each clip."""
    by_clip, false_events = {}, []
    for name, clip in frames.groupby("clip", sort=False):
        if not clip["present"].any():
            times = np.arange(len(clip)) / DEFAULT_FPS
            above = clip["p_fish"].to_numpy() >= threshold
            false_events.append(len(find_events(above, times)) > 0)
        elif clip[["true_count", "count"]].notna().all(axis=None):
            maxn = np.nanmax(supported_counts(clip["count"].to_numpy(float)))
            by_clip[name] = {"true_maxn": int(clip["true_count"].max()), "maxn": int(maxn)}
    errors = np.array([clip["maxn"] - clip["true_maxn"] for clip in by_clip.values()], float)
    return {
        "maxn_mae": metrics.mean(np.abs(errors)),
        "maxn_bias": metrics.mean(errors),
        "maxn_within_one": metrics.mean(np.abs(errors) <= 1),
        "false_event_clips": metrics.mean(np.array(false_events)),
        "by_clip": by_clip,
    }
