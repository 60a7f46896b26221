"""The record of each fish, from the model to the tracker, the store, the page and the exports."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fincount.core.arrays import Bools, Floats, Ints, Texts
from fincount.core.columns import Columns

NO_TRACK = -1


@dataclass(frozen=True, eq=False)
class Detections(Columns):
    """Fish, or candidates for fish, with a row for each in every array.

    Positions and sizes are in source units: pixels of the upright picture, or metres for raw
    sonar. Pick rows as in NumPy, and join tables with `Detections.concatenate`:

    >>> fish = Detections.of([(10, 20), (50, 60)], score=[0.9, 0.3])
    >>> fish[fish.score > 0.5].xy.tolist()
    [[10.0, 20.0]]

    Attributes:
        xy: (n, 2), the centre.
        wh: (n, 2), the width and height of the box, or NaN where there is none.
        score: From 0 to 1. It is 1 for a fish that a person marked.
        features: (n, f) int8, what the network saw at the spot. f is 0 if it gives none.
        track: The fish's number within its recording, or -1.
        taxon: A name, or "".
        taxon_score: How sure a suggested name is. It is 1 for a person's, and NaN for none.
        checked: Whether a person has confirmed the fish.
    """

    xy: Floats
    wh: Floats
    score: Floats
    features: NDArray[np.int8]
    track: Ints
    taxon: Texts
    taxon_score: Floats
    checked: Bools

    @classmethod
    def of(
        cls,
        xy: ArrayLike = (),
        score: ArrayLike = 1.0,
        *,
        wh: ArrayLike = np.nan,
        features: ArrayLike | None = None,
        track: ArrayLike = NO_TRACK,
        taxon: ArrayLike = "",
        taxon_score: ArrayLike = np.nan,
        checked: ArrayLike = False,
    ) -> Detections:
        """Detections at `xy`. Any other column may be one value for all, or be left out."""
        centres = np.asarray(xy, np.float32).reshape(-1, 2)
        n = len(centres)
        return cls(
            centres,
            np.full((n, 2), wh, np.float32),
            np.full(n, score, np.float32),
            np.zeros((n, 0), np.int8) if features is None else np.asarray(features, np.int8),
            np.full(n, track, np.int32),
            np.full(n, taxon, object),
            np.full(n, taxon_score, np.float32),
            np.full(n, checked, bool),
        )

    @property
    def points(self) -> Floats:
        """Rows (x, y, score)."""
        return np.column_stack([self.xy, self.score]).astype(float)
