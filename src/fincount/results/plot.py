"""A survey at a glance, for a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fincount.core.plots import axes, plain
from fincount.results.corrected import RecordingView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMES = 40
_IN_MINUTES_FROM_S = 300


def plot_counts(recording: RecordingView, ax: Axes | None) -> Axes:
    """What was not read leaves a gap."""
    ax, frames = axes(ax, (8, 3.2)), recording.frames
    x, unit = np.arange(len(frames), dtype=float), "Still"
    if recording.timed:
        long = recording.extent[1] > _IN_MINUTES_FROM_S
        x, unit = (frames.time_s / 60, "Time (min)") if long else (frames.time_s, "Time (s)")
    counts = recording.model.card.calibration.counts
    y = frames.count if counts else frames.p_fish
    if counts:
        ax.fill_between(
            x,
            frames.count_low,
            frames.count_high,
            step="mid",
            alpha=0.2,
            linewidth=0,
            label="90% interval",
        )
    ax.plot(
        x,
        y,
        drawstyle="steps-mid",
        marker="" if recording.timed else ".",
        linewidth=1,
        label="count" if counts else "p_fish",
    )
    if frames.checked.any():
        ax.plot(x[frames.checked], y[frames.checked], "k.", label="checked")
    ax.set(
        title=plain(recording.name), xlabel=unit, ylabel="Fish" if counts else "Probability of fish"
    )
    ax.set_ylim(bottom=0)
    ax.legend()
    return ax


def plot_maxn(recordings: Sequence[RecordingView], ax: Axes | None) -> Axes:
    counts = all(each.model.card.calibration.counts for each in recordings)
    column = "maxn" if counts else "fish_fraction"
    ax, values = axes(ax, (8, 4)), np.array([r.summary.get(column) for r in recordings], float)
    ax.bar(np.arange(len(values)), values)
    for place in np.flatnonzero(np.isnan(values)).tolist():
        ax.text(place, 0, " not read", rotation=90, ha="center", va="bottom", color="grey")
    if len(recordings) <= _MOST_NAMES:
        names = [plain(each.name[-30:]) for each in recordings]
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right")
    ax.set(xlabel="Recording", xlim=(-0.6, len(values) - 0.4))
    ax.set_ylabel("MaxN" if counts else "Share of frames with fish")
    return ax
