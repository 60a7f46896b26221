"""The frames on which a person confirms a recording's MaxN, and how far that has come."""

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from fincount.analysis.series import supported_counts
from fincount.core.arrays import Bools, Floats
from fincount.labels.acts import maxn_queue_of

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView

MOMENTS = 3
_APART_S = 10.0


class Candidate(NamedTuple):
    """A row of the recording's frames, to check for one taxon or, with "", for all fish. `count` is
    None until it has been."""

    row: int
    taxon: str
    count: int | None  # type: ignore[assignment]  # It hides tuple.count.


def candidates(recording: RecordingView) -> list[Candidate]:
    """The fullest moments for all fish, and then the fullest for each taxon."""
    found, taxa = _for_all_fish(recording), recording.taxa
    for taxon, maxn, row, named in zip(
        taxa.taxon, taxa.maxn, taxa.maxn_sample.tolist(), taxa.confirmed_maxn, strict=True
    ):
        done = _done(recording, taxon)
        found += done
        if not done or (maxn > named and row not in [each.row for each in done]):
            found.append(Candidate(row, taxon, None))
    return found


def maxn_checked(recording: RecordingView) -> Literal["", "partly", "fully"]:
    """MaxN is fully checked once no frame is left that could be fuller than those accepted."""
    if not _done(recording, ""):
        return ""
    return "partly" if any(each.count is None for each in _for_all_fish(recording)) else "fully"


def taxon_confirmed(recording: RecordingView, taxon: str) -> bool:
    """Whether a taxon's MaxN rests on names that a person gave. A zero is as sure as the names of
    all the other fish."""
    taxa = recording.taxa
    if len(own := taxa[taxa.taxon == taxon]):
        return bool(own.confirmed_maxn[0] >= own.maxn[0])
    looked_at = len(taxa) > 0 or maxn_checked(recording) == "fully"
    return looked_at and bool((recording.fish.taxon_score == 1).all())


def _done(recording: RecordingView, taxon: str) -> list[Candidate]:
    return [
        Candidate(row, taxon, sum(taxon in ("", mark.taxon) for mark in label.fish))
        for row, label in recording.accepted
        if maxn_queue_of(taxon) in label.queues
    ]


def _for_all_fish(recording: RecordingView) -> list[Candidate]:
    """Each from another moment. A recording without fish gives its likeliest frame."""
    frames, found = recording.frames, _done(recording, "")
    if not frames.read.any():
        return []
    counts = frames.count.astype(float)
    score: Floats = np.nan_to_num(supported_counts(counts) if recording.timed else counts)
    expected: Floats = np.nan_to_num(frames.expected)
    rounding: Floats = np.tanh(expected - score)
    score += 0.5 * rounding + 0.01 * frames.p_fish
    score[~frames.read | (frames.stretch == 0)] = -np.inf
    times: Floats = frames.time_s if recording.timed else np.arange(len(frames), dtype=float)
    apart = min(_APART_S, float(np.ptp(times)) / (2 * MOMENTS)) if recording.timed else 0
    for place in range(max(MOMENTS, len(found))):
        if place == len(found):
            row = int(score.argmax())
            has_fish = counts[row] > 0 or frames.p_fish[row] > 0.5
            if np.isinf(score[row]) or (found and not has_fish):
                break
            found.append(Candidate(row, "", None))
        moment = float(times[found[place].row])
        near: Bools = (times >= moment - apart) & (times <= moment + apart)
        score[near] = -np.inf
    # Corrections can leave MaxN on a frame that nobody has seen.
    best = recording.best_row
    if found and all(each.count is not None for each in found) and best is not None:
        summary = recording.summary
        if (summary.get("maxn") or 0) > (summary.get("maxn_confirmed") or 0):
            found.append(Candidate(best, "", None))
    # By the model's first opinion, so that the list keeps its order as it is worked through.
    return sorted(found, key=lambda each: (-np.nan_to_num(frames.model_count[each.row]), each.row))
