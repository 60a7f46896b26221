"""Pictures of the frames that a model gets most wrong."""

from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.counts import estimate
from fincount.core.geometry import View
from fincount.evaluation.observe import observe
from fincount.labels.footage import clips_of
from fincount.labels.labelset import LabelSet
from fincount.media.overlay import GREEN, WHITE, as_jpeg, draw_overlay
from fincount.model.model import Model

WORST_FRAMES = 20


def worst_of(frames: pd.DataFrame) -> pd.DataFrame:
    miscount = (frames["expected"] - frames["true_count"]).abs()
    error = miscount.fillna((frames["p_fish"] - frames["present"]).abs())
    return frames.loc[error.nlargest(WORST_FRAMES).index]


def draw_frames(
    model: Model, labels: LabelSet, frames: pd.DataFrame, folder: Path, stills: bool = False
) -> None:
    """Rows of an evaluation as 01_name.jpg and so on. Labels are green, predictions white."""
    keys = zip(frames["item"], frames["number"], strict=True)
    ranks = {key: rank for rank, key in enumerate(keys, 1)}
    folder.mkdir(parents=True, exist_ok=True)
    chosen = pd.Series(labels.frames.index.isin(frames["item"]))
    seen = observe(model, labels, chosen, threads=1, stills=stills)
    raw, view = seen.observations, View(model.card.sizing)
    estimates = estimate(raw, model.card.calibration)
    pictures = (
        frame.picture for clip in clips_of(labels, chosen) for _, frame in clip.frames(view, False)
    )
    for row, item, picture in zip(seen.rows, seen.items, pictures, strict=True):
        if rank := ranks.get((item, picture.number)):
            label, counts, own = labels.frames.loc[item], estimates.counts, raw.span(row)
            truth = "fish" if np.isnan(label["count"]) else f"{label['count']:.0f}"
            expected = counts.expected[row]
            guess = f"p {counts.p_fish[row]:.2f}" if np.isnan(expected) else f"{expected:.1f}"
            drawn = draw_overlay(
                picture,
                None if counts.count[row] == 0 else raw.frames.heat[row],
                {
                    GREEN: labels.marks_of(item),
                    WHITE: raw.candidates.xy[own][estimates.is_fish[own]],
                },
                f"label {truth}, model {guess}",
                longest_side=800,
            )
            (folder / f"{rank:02d}_{Path(label['file']).stem}.jpg").write_bytes(as_jpeg(drawn))
