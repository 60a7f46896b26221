"""Sound that also bounces off the surface draws a second, fainter fish beyond the real one."""

import numpy as np

from fincount.analysis.linking import near_pairs
from fincount.analysis.tracks import Members
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.detections import Detections

# In body lengths: how far an echo may lie to the side of its fish, and how far beyond it.
_ASIDE, _BEYOND = 0.2, (0.3, 4.0)
_SHARE_OF_FRAMES, _FAINTER = 0.7, 0.88
# In a school, some fish always lie in line by chance.
_MOST_FISH = 8


def echo_tracks(fish: Detections, frame_of: Ints, lengths: Floats, sonar_xy: Floats) -> Bools:
    """By track, whether it keeps behind one clearer fish, on that fish's bearing.

    One that a person has confirmed is a fish.
    """
    members, away = Members.of(fish.track), fish.xy - sonar_xy
    distance, bearing = np.hypot(*away.T), np.arctan2(away[:, 0], np.abs(away[:, 1]))
    rows = members.rows[np.bincount(frame_of)[frame_of[members.rows]] <= _MOST_FISH]
    place = np.column_stack([bearing[rows], np.zeros(len(rows))])
    far, near = (rows[each] for each in near_pairs(place, frame_of[rows], place, frame_of[rows]))
    aside = np.abs(bearing[far] - bearing[near]) * distance[near] / lengths[near]
    beyond = (distance[far] - distance[near]) / lengths[near]
    in_line = (aside < _ASIDE) & (beyond > _BEYOND[0]) & (beyond < _BEYOND[1])
    pairs = np.searchsorted(members.track, fish.track[np.array([far, near])[:, in_line]])
    (echo, source), frames = np.unique(pairs, axis=1, return_counts=True)
    # A person's mark has the score of a certainty, which says nothing of how strong the echo is.
    judged = (~fish.checked | (fish.score < 1)).astype(float)
    score = members.mean(fish.score * judged) / members.mean(judged).clip(1e-9)
    doubted = members.mean(fish.checked.astype(float)) == 0
    keeps_up = frames >= _SHARE_OF_FRAMES * members.sizes[echo]
    found = echo[keeps_up & doubted[echo] & (score[echo] < _FAINTER * score[source])]
    return np.isin(np.arange(len(score)), found)
