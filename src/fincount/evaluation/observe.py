"""Run a model over labelled frames."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from fincount.core.geometry import View
from fincount.core.progress import Progress, no_progress
from fincount.core.types import Frame
from fincount.labels.footage import Clip, clips_of
from fincount.labels.labelset import LabelSet
from fincount.model.model import Model
from fincount.model.pooling import REACH_S, Sighting


def observe[T](
    model: Model,
    labels: LabelSet,
    chosen: pd.Series,
    keep: Callable[[int, Sighting], T],
    *,
    threads: int,
    stills: bool = False,
    progress: Progress = no_progress,
) -> Iterator[T]:
    """What `keep` takes from each chosen frame, clip by clip and in time order."""
    view = View(model.card.sizing)
    context = model.card.architecture.uses_context and not stills
    around_s = REACH_S if context and model.card.calibration.pools_frames else 0

    def run(clip: Clip) -> list[T]:
        items: deque[int | None] = deque()

        def frames() -> Iterator[Frame]:
            for item, frame in clip.frames_and_neighbours(view, context, around_s):
                items.append(item)
                yield frame

        seen = ((items.popleft(), sighting) for sighting in model.watch(frames()))
        return [keep(item, sighting) for item, sighting in seen if item is not None]

    done = 0
    clips = clips_of(labels, chosen)
    with ThreadPoolExecutor(threads) as pool:
        for clip, kept in zip(clips, pool.map(run, clips), strict=True):
            done += len(clip.items)
            progress(done / chosen.sum(), "Checking labelled frames")
            yield from kept
