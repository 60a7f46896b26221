"""Run a model over labelled frames."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pandas as pd

from fincount.core.geometry import View
from fincount.core.types import Frame, Progress, no_progress
from fincount.labels.footage import Clip, clips_of
from fincount.labels.labelset import LabelSet
from fincount.model.maps import Maps
from fincount.model.model import Model

T = TypeVar("T")


def observe(
    model: Model,
    labels: LabelSet,
    chosen: pd.Series,
    keep: Callable[[int, Frame, Maps], T],
    *,
    threads: int,
    stills: bool = False,
    progress: Progress = no_progress,
) -> Iterator[T]:
    """What `keep` takes from each chosen frame, clip by clip and in time order."""
    view = View(model.card.sizing)
    context = model.card.architecture.uses_context and not stills

    def run(clip: Clip) -> list[T]:
        items: deque[int] = deque()

        def frames() -> Iterator[Frame]:
            for item, frame in clip.frames(view, context):
                items.append(item)
                yield frame

        return [keep(items.popleft(), frame, maps) for frame, maps in model.maps(frames())]

    done = 0
    clips = clips_of(labels, chosen)
    with ThreadPoolExecutor(threads) as pool:
        for clip, kept in zip(clips, pool.map(run, clips), strict=True):
            done += len(clip.items)
            progress(done / chosen.sum(), "Checking labelled frames")
            yield from kept
