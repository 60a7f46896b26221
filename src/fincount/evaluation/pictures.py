"""Pictures of the frames that a model gets most wrong."""

from pathlib import Path

import numpy as np
import pandas as pd

from fincount.evaluation.observe import observe
from fincount.labels.labelset import LabelSet
from fincount.media.overlay import GREEN, WHITE, as_jpeg, draw_overlay, pack_heat
from fincount.model.model import Model
from fincount.model.pooling import Sighting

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

    def draw(item: int, sighting: Sighting) -> None:
        frame = sighting.frame
        if rank := ranks.get((item, frame.picture.number)):
            label, seen = labels.frames.loc[item], model.read(sighting)
            truth = "fish" if np.isnan(label["count"]) else f"{label['count']:.0f}"
            guess = f"p {seen.p_fish:.2f}" if seen.expected is None else f"{seen.expected:.1f}"
            heat = pack_heat(seen)
            drawn = draw_overlay(
                frame.picture,
                None if seen.count == 0 else heat,
                {GREEN: labels.marks_of(item), WHITE: seen.points},
                f"label {truth}, model {guess}",
                longest_side=800,
            )
            (folder / f"{rank:02d}_{Path(label['file']).stem}.jpg").write_bytes(as_jpeg(drawn))

    chosen = pd.Series(labels.frames.index.isin(frames["item"]))
    list(observe(model, labels, chosen, draw, threads=1, stills=stills))
