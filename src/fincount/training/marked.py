"""Raw output for labelled frames, beside their labels in the form that a lesson takes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.adapt import spread_of
from fincount.analysis.marks import Marks
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.core.progress import Progress, no_progress
from fincount.core.system import usable_cores
from fincount.core.types import Frame, Unread
from fincount.labels.footage import Clip, clips_of
from fincount.labels.labelset import LabelSet
from fincount.media.fingerprint import fingerprint
from fincount.model import file
from fincount.model.candidates import candidates_at, observation_of
from fincount.model.inference import look
from fincount.model.model import Model


@dataclass(frozen=True)
class Marked:
    """For each of the observations: its marks, its item in the label set, and its `frame_key`."""

    observations: Observations
    marks: list[Marks]
    items: list[int]
    keys: list[str]

    @classmethod
    def concatenate(cls, parts: list[Marked]) -> Marked:
        return cls(
            Observations.concatenate([part.observations for part in parts]),
            [marks for part in parts for marks in part.marks],
            [item for part in parts for item in part.items],
            [key for part in parts for key in part.keys],
        )


def observe_marked(
    model: Model, labels: LabelSet, chosen: pd.Series, progress: Progress = no_progress
) -> Marked:
    """Those of the chosen frames that can teach. Each marked fish gets the features at its spot."""
    clips, parts = clips_of(labels, chosen & _teaches(labels)), []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for part in pool.map(lambda clip: _observe(model, labels, clip), clips):
            parts.append(part)
            progress(len(parts) / len(clips), "Looking at labelled frames")
    return Marked.concatenate(parts)


def _teaches(labels: LabelSet) -> pd.Series:
    marked = labels.marks.loc[labels.marks["kind"] != "crowd", "item"]
    return labels.frames["count"].notna() | labels.frames.index.isin(marked)


def _observe(model: Model, labels: LabelSet, clip: Clip) -> Marked:
    card = model.card
    source, windows, view, wanted = clip.plan(View(card.sizing), card.architecture.uses_context)
    by_item: dict[int, list[int]] = {}
    for number, item in sorted(wanted.items()):
        by_item.setdefault(item, []).append(number)
    chosen = {number for numbers in by_item.values() for number in spread_of(numbers)}
    thinned = (replace(w, shots=tuple(s for s in w.shots if s.frame in chosen)) for w in windows)

    def readable(frame: Frame | Unread) -> bool:
        if isinstance(frame, Unread) and not frame.blinded:
            raise clip.unreadable(frame.number, frame.cause)
        return isinstance(frame, Frame)

    frames = model.read(source, [window for window in thinned if window.shots], view)
    shown = (frame for frame in frames if readable(frame) and isinstance(frame, Frame))
    parts, marks, items, keys = [], [], [], []
    content = "" if clip.stills else fingerprint(Path(clip.files[0]))
    for frame, maps in look(card, model.backend, shown):
        number = frame.picture.number
        item, boxes = wanted[number], labels.marks_of(wanted[number])
        fish = candidates_at(boxes[:, :2], maps, frame.picture, card.architecture.stride)
        count, located = labels.frames.loc[item, ["count", "located"]]
        parts.append(Observations.of([observation_of(frame, maps, card)]))
        marks.append(
            Marks(
                replace(fish, wh=np.abs(boxes[:, 2:])),
                labels.marks_of(item, "noise"),
                complete=not np.isnan(count),
                total=None if located or np.isnan(count) else int(count),
                group=(labels.path, item),
            )
        )
        own = (fingerprint(Path(clip.files[number])), 0) if clip.stills else (content, number)
        keys.append(file.frame_key(*own))
        items.append(item)
    return Marked(Observations.concatenate(parts), marks, items, keys)
