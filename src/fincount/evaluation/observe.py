"""Run a model over labelled frames."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fincount.core.arrays import Ints
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.core.progress import Progress, no_progress
from fincount.evaluation.following import followed
from fincount.labels.footage import Clip, clips_of
from fincount.labels.labelset import LabelSet
from fincount.model.model import Model, observe_windows


@dataclass(frozen=True)
class Observed:
    """Raw output clip by clip and in time order, with the neighbours that counting leans on.

    The labelled frames are its `rows`. Each has an item of the label set, and a frame number.
    """

    observations: Observations
    rows: Ints
    items: Ints
    numbers: Ints

    @classmethod
    def concatenate(cls, parts: list[Observed]) -> Observed:
        starts = np.cumsum([0, *(len(part.observations) for part in parts)])
        none = np.empty(0, int)
        return cls(
            Observations.concatenate([part.observations for part in parts]),
            np.concatenate([none, *(part.rows + starts[n] for n, part in enumerate(parts))]),
            np.concatenate([none, *(part.items for part in parts)]),
            np.concatenate([none, *(part.numbers for part in parts)]),
        )


def observe(
    model: Model,
    labels: LabelSet,
    chosen: pd.Series,
    *,
    threads: int,
    stills: bool = False,
    progress: Progress = no_progress,
    keep_unread: bool = False,
    follow: bool = False,
) -> Observed:
    """The chosen frames, seen as a survey would see them.

    One that cannot be read is an error, unless the caller will `keep_unread` frames apart. With
    `follow`, candidates get tracks and names.
    """
    context, calibration = (
        model.card.architecture.uses_context and not stills,
        model.card.calibration,
    )
    around_s = calibration.pool_reach_s if context and calibration.pools_frames else 0

    def run(clip: Clip) -> Observed:
        source, windows, view, wanted = clip.plan(View(model.card.sizing), context, around_s)
        seen = observe_windows(model, source, windows, view)
        numbers = np.array([shot.frame for window in windows for shot in window.shots])
        if follow:
            seen = followed(seen, model, source, numbers, stills)
        rows = np.flatnonzero(np.isin(numbers, list(wanted)))
        if len(unread := rows[~seen.frames.read[rows]]) and not keep_unread:
            raise clip.unreadable(numbers[unread[0]], seen.frames.cause[unread[0]])
        items = [wanted[number] for number in numbers[rows].tolist()]
        return Observed(seen, rows, np.array(items), numbers[rows])

    done, parts = 0, []
    clips = clips_of(labels, chosen)
    with ThreadPoolExecutor(threads) as pool:
        for clip, part in zip(clips, pool.map(run, clips), strict=True):
            done += len(clip.items)
            progress(done / chosen.sum(), "Checking labelled frames")
            parts.append(part)
    return Observed.concatenate(parts)
