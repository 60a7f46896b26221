"""Training frames, decoded once to a scratch file so that memory does not limit the data."""

import threading
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fincount.core.arrays import Floats, Pixels
from fincount.core.geometry import Placement, View
from fincount.core.progress import Progress
from fincount.core.system import usable_cores
from fincount.core.types import Frame, Picture
from fincount.labels.footage import Clip, clips_of
from fincount.labels.labelset import LabelSet


class Slot(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    checksum: int


@dataclass(frozen=True)
class Example:
    """A stored frame. Boxes are (x, y, width, height) in working pixels; a point's size is NaN.

    `count` is NaN if unknown. `clip` lists other pictures of the same scene. Unless the frame is
    `complete`, it may hold fish that are not marked. `motion` comes from `training.motion`.
    """

    image: Slot
    background: Slot | None = None
    previous: Slot | None = None
    following: Slot | None = None
    clip: list[Slot] = field(default_factory=list)
    fish: Floats = field(default_factory=lambda: np.empty((0, 4)))
    noise: Floats = field(default_factory=lambda: np.empty((0, 4)))
    crowds: Floats = field(default_factory=lambda: np.empty((0, 4)))
    count: float = np.nan
    present: bool = False
    located: bool = False
    complete: bool = True
    site: str = ""
    motion: Floats | None = None

    @property
    def empty(self) -> bool:
        return self.complete and not self.present

    @property
    def placed(self) -> bool:
        """Whether the labels say where fish are, or are not, so that a crop can be learned."""
        return self.located or bool(len(self.fish) + len(self.crowds)) or not self.present


class PixelStore:
    """Append pictures, then read them back. Pickles as its path, for loader processes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PixelStore, (self.path,)

    def add(self, pixels: Pixels) -> Slot:
        self.__dict__.pop("_bytes", None)
        data = np.ascontiguousarray(pixels).data
        checksum = zlib.crc32(data)
        with self._lock, self.path.open("ab") as file:
            slot = Slot(file.tell(), pixels.shape, checksum)
            file.write(data)
        return slot

    def __getitem__(self, slot: Slot) -> Pixels:
        return np.ndarray(slot.shape, np.uint8, self._bytes, slot.offset)

    def close(self) -> None:
        """Delete the pictures."""
        self.__dict__.pop("_bytes", None)
        # Windows refuses while an error's traceback still holds a picture. The next run tidies up.
        with suppress(FileNotFoundError, PermissionError):
            self.path.unlink()

    @cached_property
    def _bytes(self) -> Pixels:
        return np.memmap(self.path, np.uint8, "r")


def store_labelled(
    store: PixelStore,
    labels: LabelSet,
    chosen: pd.Series,
    view: View,
    context: bool,
    progress: Progress,
) -> list[Example]:
    facts = labels.frames[["count", "present", "located", "complete", "site"]].to_dict("index")

    def store_clip(clip: Clip) -> list[Example]:
        writer = ClipWriter(store)
        return [
            writer.add(
                frame,
                fish=_working_boxes(labels.marks_of(item), frame.picture.placement),
                noise=_working_boxes(labels.marks_of(item, "noise"), frame.picture.placement),
                crowds=_working_boxes(labels.marks_of(item, "crowd"), frame.picture.placement),
                **facts[item],
            )
            for item, frame in clip.frames(view, context)
        ]

    examples: list[Example] = []
    with ThreadPoolExecutor(min(usable_cores(), 6)) as pool:
        for stored in pool.map(store_clip, clips_of(labels, chosen)):
            examples += stored
            progress(0.0, f"Reading frames: {len(examples):,}")
    return examples


def store_frames(store: PixelStore, frames: Iterable[Frame], **facts: Any) -> list[Example]:
    writer = ClipWriter(store)
    return [writer.add(frame, **facts) for frame in frames]


class ClipWriter:
    """Stores the frames of one source, and each picture that they share only once."""

    def __init__(self, store: PixelStore) -> None:
        self._store = store
        self._slots: dict[int, Slot] = {}
        self._background: tuple[Pixels, Slot] | None = None
        self._clip: list[Slot] = []

    def add(self, frame: Frame, **facts: Any) -> Example:
        image = self._slot(frame.picture)
        background = None
        if frame.background is not None:
            if self._background is None or self._background[0] is not frame.background:
                self._background = frame.background, self._store.add(frame.background)
                self._clip = []
            background = self._background[1]
            self._clip.append(image)
        previous, following = (
            None if other is None else self._slot(other)
            for other in (frame.previous, frame.following)
        )
        return Example(image, background, previous, following, self._clip, **facts)

    def _slot(self, picture: Picture) -> Slot:
        if picture.number not in self._slots:
            self._slots[picture.number] = self._store.add(picture.pixels)
        return self._slots[picture.number]


def _working_boxes(boxes: Floats, placement: Placement) -> Floats:
    return np.hstack(
        [placement.to_working(boxes[:, :2]), np.abs(boxes[:, 2:] / placement.scale_xy)]
    )
