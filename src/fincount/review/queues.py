"""Which frames are most worth a person's time."""

from itertools import chain, islice, zip_longest

import numpy as np

from fincount.analysis.series import supported_counts
from fincount.core.arrays import Floats
from fincount.results.corrected import RecordingView

MAXN_CANDIDATES = 3
TEACH_FRAMES = 50
_APART_S = 10.0


def maxn_candidates(track: RecordingView) -> list[int]:
    """The fullest frames, each from another moment. An empty recording gives its likeliest one."""
    samples = track.frames
    counts = samples.count.astype(float)
    steady = supported_counts(counts) if track.timed and len(counts) else counts
    score = np.nan_to_num(np.minimum(steady, counts))
    score += 0.5 * np.tanh(np.nan_to_num(samples.expected) - score)  # Only to break ties.
    best = _spread_out(track, score + 0.01 * samples.p_fish, MAXN_CANDIDATES)
    return best[:1] + [i for i in best[1:] if counts[i] > 0 or samples.p_fish[i] > 0.5]


def teach_candidates(tracks: list[RecordingView]) -> list[tuple[int, int]]:
    """(track, sample): the most doubtful frames, from every recording in turn."""
    by_track = []
    for number, track in enumerate(tracks):
        p = track.frames.p_fish
        # Relative to the count, or the queue would hold nothing but the largest schools.
        doubt = np.nan_to_num(track.frames.uncertainty / np.sqrt(1 + track.frames.expected))
        score = doubt + 2 * p * (1 - p)
        wanted = 4 * TEACH_FRAMES // len(tracks) + 4
        picks = [i for i in _spread_out(track, score, wanted) if not track.frames.checked[i]]
        by_track.append([(float(score[i]), number, i) for i in picks])
    rounds = (sorted(filter(None, turn), reverse=True) for turn in zip_longest(*by_track))
    return [(number, i) for _, number, i in islice(chain.from_iterable(rounds), TEACH_FRAMES)]


def _spread_out(track: RecordingView, scores: Floats, wanted: int) -> list[int]:
    """The best samples, no two of them close in time. Unread ones have a NaN score."""
    scores = np.nan_to_num(scores, nan=-np.inf)
    if not track.timed:
        return [i for i in np.argsort(-scores)[:wanted].tolist() if np.isfinite(scores[i])]
    times, picks = track.frames.time_s, list[int]()
    apart_s = min(_APART_S, (times[-1] - times[0]) / (2 * wanted))
    while len(picks) < wanted and np.isfinite(scores[best := int(scores.argmax())]):
        picks.append(best)
        near = np.searchsorted(times, [times[best] - apart_s, times[best] + apart_s], "right")
        scores[near[0] : near[1]] = scores[best] = -np.inf
    return picks
