"""Pictures of the frames that a detector gets most wrong."""

from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.types import Unread
from fincount.evaluation.predicted import Predicted
from fincount.formats.outputs import Outputs
from fincount.labels.labelset import LabelSet
from fincount.labels.regions import within_region
from fincount.media.files import open_source
from fincount.media.kinds import traits_of
from fincount.media.overlay import GREEN, WHITE, as_jpeg, draw_overlay

WORST_FRAMES = 20
_LONGEST_SIDE = 1000


def draw_worst(predicted: Predicted, frames: pd.DataFrame, labels: LabelSet, folder: Path) -> None:
    """Rows of an evaluation as 01_name.jpg and so on. Labels are green, predictions white."""
    presence = (frames["p_fish"] - frames["present"]).abs()
    error = (frames["expected"] - frames["true_count"]).abs()
    error = error.fillna(frames["marked"] - frames["matched"])
    error = error.fillna(presence.where(frames["present"] | frames["complete"]))
    outputs = Outputs()
    for rank, row in enumerate(frames.loc[error.nlargest(WORST_FRAMES).index].itertuples(), 1):
        path, whole = Path(row.file), View(Sizing(max_pixels=_LONGEST_SIDE**2))
        view = within_region(whole, labels.frames["region"][row.item], traits_of(path).in_metres)
        (picture,) = open_source(path).read([row.number], view)
        if isinstance(picture, Unread):
            raise InputError(path, picture.cause)
        heat = None if row.count == 0 else predicted.heat.get((row.item, row.number))
        points = {GREEN: labels.marks_of(row.item), WHITE: predicted.fish_at(row.Index).xy}
        truth = (
            ("fish" if row.present else "no fish")
            if np.isnan(row.true_count)
            else f"{row.true_count:.0f}"
        )
        guess = f"p {row.p_fish:.2f}" if np.isnan(row.expected) else f"{row.expected:.1f}"
        drawn = draw_overlay(picture, heat, points, f"label {truth}, model {guess}", _LONGEST_SIDE)
        outputs.write(folder / f"{rank:02d}_{path.stem}.jpg", as_jpeg(drawn))
    for earlier in outputs.outdated(folder, "[0-9][0-9]_*.jpg"):
        earlier.unlink()
