"""Which frames would teach the model most."""

from collections.abc import Callable, Sequence, Set
from itertools import chain, zip_longest

import numpy as np

from fincount.analysis.adapt import most_instructive
from fincount.core.observations import Observations
from fincount.results.corrected import RecordingView
from fincount.review.places import Place

QUEUE = "teach"
ROUND = 50
_CHOOSE_AGAIN_AFTER = 5
_POOL_FRAMES, _POOL_RECORDINGS = 1000, 60


class Teacher:
    """Chooses from a pool of frames that is spread over the survey, so that a choice takes no
    longer for a season than for a day."""

    def __init__(self) -> None:
        self._pools: dict[str, tuple[list[Place], Observations]] = {}
        self._chosen: list[Place] = []
        self._chosen_at, self._total = -1, 0

    def offer(self, recordings: Sequence[RecordingView], barred: Set[Place]) -> list[Place]:
        """Enough to finish a round. `barred` frames belong to the audit, and may not teach."""

        def is_open(place: Place) -> bool:
            recording = recordings[place.recording]
            row = recording.row(place.file, place.frame)
            return place not in barred and not recording.frames.checked[row]

        done = len(taught(recordings))
        offered = list(filter(is_open, self._chosen))
        if done // _CHOOSE_AGAIN_AFTER != self._chosen_at or not offered:
            best = [self._best(recordings, model, is_open) for model in self._pool(recordings)]
            self._chosen = offered = list(filter(None, chain.from_iterable(zip_longest(*best))))
            self._chosen_at = done // _CHOOSE_AGAIN_AFTER
        offered = offered[: ROUND - done % ROUND]
        self._total = done + len(offered)
        return offered

    def progress(self, recordings: Sequence[RecordingView]) -> tuple[int, int]:
        """The frames that are done, and with those on offer. It makes no new choice."""
        done = len(taught(recordings))
        return done, max(done, self._total or -(-done // ROUND) * ROUND)

    def _best(
        self, recordings: Sequence[RecordingView], model: str, is_open: Callable[[Place], bool]
    ) -> list[Place]:
        places, seen = self._pools[model]
        rows = np.flatnonzero(list(map(is_open, places)))
        if not len(rows):
            return []
        calibration = recordings[places[0].recording].calibration
        if seen.candidates.features.size:
            order = most_instructive(seen[rows], calibration, ROUND)
        else:
            order = np.argsort(np.abs(seen.frames.top[rows] - calibration.peak_threshold))[:ROUND]
        return [places[row] for row in rows[order]]

    def _pool(self, recordings: Sequence[RecordingView]) -> list[str]:
        """The models that have a pool."""
        if not self._pools:
            read = [each for each in recordings if each.summary["status"] != "failed"]
            read = read[:: -(-len(read) // _POOL_RECORDINGS) or 1]
            for model in dict.fromkeys(each.info.model for each in read):
                places, parts = list[Place](), []
                for recording in (each for each in read if each.info.model == model):
                    rows = _spread(recording, _POOL_FRAMES // len(read))
                    places += [Place.of_row(recording, row) for row in rows]
                    parts.append(recording.observations[recording.frames.sample[rows]])
                self._pools[model] = places, Observations.concatenate(parts)
        return list(self._pools)


def taught(recordings: Sequence[RecordingView]) -> list[tuple[Place, int]]:
    """The frames that were accepted in this queue, with their counts."""
    return [
        (Place.of_row(recording, row), len(label.fish))
        for recording in recordings
        for row, label in recording.accepted
        if QUEUE in label.queues
    ]


def _spread(recording: RecordingView, most: int) -> list[int]:
    """The most doubtful row from each of up to `most` equal parts of a recording."""
    frames = recording.frames
    rows = np.flatnonzero(frames.read & (frames.sample >= 0))
    # Relative to the count, or the pool would hold nothing but the largest schools.
    doubt = np.nan_to_num(frames.uncertainty / np.sqrt(1 + frames.expected))
    doubt += 2 * frames.p_fish * (1 - frames.p_fish)
    parts = np.array_split(rows, min(most, len(rows))) if len(rows) else []
    return [int(part[doubt[part].argmax()]) for part in parts]
