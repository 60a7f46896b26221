"""A fish's length from its boxes."""

import numpy as np

from fincount.analysis.tracks import Members
from fincount.core.arrays import Floats
from fincount.core.detections import Detections

# A fish is taken for an ellipse that is this many times as deep as it is long.
_DEPTH = 0.2


def box_of(length: Floats, heading: Floats) -> Floats:
    """Rows (width, height) of the boxes around fish that point at `heading` radians."""
    cos, sin = np.cos(heading), np.sin(heading)
    sides = np.hypot(cos, _DEPTH * sin), np.hypot(sin, _DEPTH * cos)
    return np.asarray(np.column_stack(sides) * length[:, None])


def length_of(wh: Floats) -> Floats:
    """The length of the fish in each box. It does not depend on the way that the fish points."""
    return np.asarray(np.hypot(*wh.T) / np.hypot(1, _DEPTH))


def track_lengths(fish: Detections) -> Floats:
    """Each track's length in source units, in order of number, or NaN if it has no box.

    It is the median over the surer half of its frames. In the others a fish is often faint, or
    partly out of view, and looks short.
    """
    members, lengths = Members.of(fish.track), length_of(fish.wh)
    boxed = np.isfinite(lengths)
    # A person's point has the score of a certainty, but says nothing of the size.
    score = np.where(boxed, fish.score, np.nan)
    sure = score[members.rows] >= members.median(score).repeat(members.sizes)
    lengths[members.rows[~sure]] = np.nan
    return members.median(lengths)
