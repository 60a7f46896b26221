"""Measure a model against labels."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fincount.analysis import metrics
from fincount.analysis.counts import estimate
from fincount.core.arrays import Floats
from fincount.core.errors import InputError
from fincount.core.observations import FrameOutputs
from fincount.core.progress import Progress, no_progress
from fincount.core.system import usable_cores
from fincount.evaluation.observe import observe
from fincount.evaluation.pictures import draw_frames, worst_of
from fincount.evaluation.scores import GAME_LEVELS, score
from fincount.labels.footage import clip_names
from fincount.labels.labelset import LabelSet
from fincount.labels.read import read_labels
from fincount.model.model import Model, load_model

_MATCH_WITHIN_CELLS = 2


@dataclass(frozen=True)
class Evaluation:
    """`metrics` is what `evaluate --json` prints; `frames` has each label and its prediction."""

    metrics: dict[str, Any]
    frames: pd.DataFrame


def evaluate(
    model: str | PathLike[str] | Model,
    labels: str | PathLike[str] | LabelSet,
    *,
    split: str | None = None,
    stills: bool = False,
    worst: str | PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score the frames of one `split`: by default the test rows, or all if none is marked so.

    With `stills`, every frame is judged without its neighbours. `worst` is a folder for
    pictures of the frames with the largest errors.
    """
    loaded = model if isinstance(model, Model) else load_model(model, threads=1)
    label_set = labels if isinstance(labels, LabelSet) else read_labels(labels)
    splits = label_set.frames["split"]
    split = split or ("test" if (splits == "test").any() else "all")
    chosen = (splits == split) | (split == "all")
    if not chosen.any():
        raise InputError(label_set.path, f"no rows are in the split {split!r}")
    frames = predictions(loaded, label_set, chosen, stills=stills, progress=progress)
    if worst is not None:
        draw_frames(loaded, label_set, worst_of(frames), Path(worst), stills)
    figures = score(
        frames, loaded.card.calibration.threshold(stills or frames["clip"].eq("").all())
    )
    return Evaluation({"model": loaded.card.name, "split": split, **figures}, frames)


def predictions(
    model: Model, labels: LabelSet, chosen: pd.Series, *, stills: bool, progress: Progress
) -> pd.DataFrame:
    seen = observe(model, labels, chosen, threads=usable_cores(), stills=stills, progress=progress)
    raw, located = seen.observations, labels.frames["located"].to_numpy()
    estimates = estimate(raw, model.card.calibration)
    reach = _MATCH_WITHIN_CELLS * model.card.architecture.stride

    def errors(row: int, item: int) -> dict[str, float]:
        if not located[item] or np.isnan(estimates.counts.count[row]):
            return {}
        found = raw.candidates.xy[raw.span(row)][estimates.is_fish[raw.span(row)]]
        return _placement_errors(labels.marks_of(item), found, raw.frames, row, reach)

    positions = pd.DataFrame(
        list(map(errors, seen.rows, seen.items, strict=True)),
        columns=["matched", "found", *(f"game_{level}" for level in GAME_LEVELS)],
        dtype=float,
    )
    counts = estimates.counts[seen.rows].columns()
    table = pd.DataFrame({"item": seen.items, "number": seen.numbers, **counts}).join(positions)
    truth = labels.frames.assign(clip=clip_names(labels.frames))
    truth = truth.rename(columns={"count": "true_count"})
    described = truth[["file", "frame", "site", "clip", "true_count", "present"]]
    return table.join(described, on="item")


def _placement_errors(
    truth: Floats, found: Floats, frames: FrameOutputs, row: int, reach: float
) -> dict[str, float]:
    """A point matches within half its fish's length, or `reach` working pixels if that is more."""
    placement = frames.placement(row)
    truth_xy, found_xy = placement.to_working(truth[:, :2]), placement.to_working(found[:, :2])
    lengths = np.abs(truth[:, 2:] / placement.scale_xy).max(axis=1)
    size_wh = frames.size_wh[row]
    return {
        "matched": metrics.matched_points(truth_xy, np.fmax(lengths / 2, reach), found_xy),
        "found": len(found),
        **{
            f"game_{level}": metrics.game(truth_xy / size_wh, found_xy / size_wh, level)
            for level in GAME_LEVELS
        },
    }
