"""What a detector says of the labelled frames, whichever detector it is."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fincount.core.arrays import Bools, Ints
from fincount.core.detections import Detections
from fincount.core.observations import rows_of_frames

COUNT_COLUMNS = ["count", "expected", "count_low", "count_high", "uncertainty", "p_fish"]
# The counted area's corner and size in source units, and how far off a point may be.
GEOMETRY = ["left", "top", "across", "down", "reach"]


@dataclass(frozen=True)
class Predicted:
    """`frames` has a row for each labelled frame, and for each sample of a labelled stretch.

    Its columns are the label's `item`, the frame's `number` in its file, the `COUNT_COLUMNS`, the
    `GEOMETRY`, `located` (its fish have positions) and `cause` (why it has no prediction).
    `frame_of` ascends, and gives the row of each of the `fish`. A frame has fish from a `p_fish`
    of `threshold`. With `smooths_maxn`, MaxN is taken as a survey takes it.
    """

    name: str
    frames: pd.DataFrame
    fish: Detections
    frame_of: Ints
    threshold: float
    smooths_maxn: bool = False
    learned_frames: int | None = None
    heat: dict[tuple[int, int], bytes] = field(default_factory=dict)

    def __getitem__(self, rows: Bools) -> Predicted:
        kept, frame_of = rows_of_frames(self.frame_of, np.flatnonzero(rows))
        frames = self.frames[rows].reset_index(drop=True)
        return replace(self, frames=frames, fish=self.fish[kept], frame_of=frame_of)

    def fish_at(self, row: int) -> Detections:
        return self.fish[slice(*np.searchsorted(self.frame_of, [row, row + 1]))]

    @property
    def keys(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.frames[["item", "number"]])
