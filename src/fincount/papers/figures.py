"""The papers' figures."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fincount.core.arrays import Floats
from fincount.core.geometry import View
from fincount.labels.footage import clips_of
from fincount.labels.labelset import LabelSet
from fincount.media.overlay import visible
from fincount.model.model import Model


def subgroup_bars(nmae: pd.DataFrame, path: Path) -> None:
    """Tarling Fig. 5a."""
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    axes = figure.subplots()
    nmae.T.plot.bar(ax=axes, rot=0, width=0.85, ylabel="normalised MAE", colormap="tab20")
    axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path)


def uncertainty_scatter(frames: pd.DataFrame, path: Path) -> None:
    """Tarling Fig. 5b."""
    rows = frames.groupby("row", sort=False)
    figure = Figure(figsize=(3.2 * len(rows), 3.2), layout="constrained")
    for axes, (name, own) in zip(
        figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True
    ):
        axes.scatter(own["error"], own["log_uncertainty"], s=8)
        axes.set(title=name, xlabel="absolute error", ylabel="log uncertainty")
    figure.savefig(path)


def map_pictures(model: Model, labels: LabelSet, items: list[int], path: Path) -> None:
    """Frames with their true and predicted density (Tarling Fig. 5c-f), or with the heatmap laid
    over them (Konovalov Fig. 4)."""

    chosen = pd.Series(labels.frames.index.isin(items))
    view = View(model.card.sizing)
    seen = dict(pair for clip in clips_of(labels, chosen) for pair in clip.frames(view, False))
    counts = model.card.calibration.counts
    figure = Figure(figsize=(3 * len(seen), 11 if counts else 6), layout="constrained")
    grid = figure.subplots(3 if counts else 2, len(seen), squeeze=False)
    for column, (item, frame) in zip(grid.T, seen.items(), strict=True):
        picture, prediction = frame.picture, model.predict(frame.picture.pixels)
        height, width = picture.pixels.shape[:2]
        column[0].imshow(visible(picture))
        if counts:
            points = picture.placement.to_working(labels.marks_of(item)[:, :2])
            column[1].imshow(paper_density(points, (width, height)), cmap="jet")
            column[1].set_title(f"true: {labels.frames.loc[item, 'count']:.0f}")
            column[2].imshow(cv2.resize(prediction.density, (width, height)), cmap="jet", vmin=0)
            log_uncertainty = np.log(prediction.uncertainty or 1)
            column[2].set_title(
                f"predicted: {prediction.expected:.1f}, log u {log_uncertainty:.2f}"
            )
        else:
            column[0].set_title("fish" if labels.frames.loc[item, "present"] else "no fish")
            column[1].imshow(visible(picture))
            heat = cv2.resize(prediction.density, (width, height))
            column[1].imshow(heat, cmap="jet", vmin=0, vmax=1, alpha=0.4)
            column[1].set_title(f"p = {prediction.p_fish:.2f}")
        for axes in column:
            axes.set_axis_off()
    figure.savefig(path)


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
