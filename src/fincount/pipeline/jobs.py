"""The work that is sent to worker processes. It imports no more than a worker needs."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from fincount.core.arrays import Floats
from fincount.core.geometry import View
from fincount.core.types import Frame, Unread
from fincount.media.context import Window, read_frames
from fincount.media.files import Kind, reader_of
from fincount.media.overlay import WHITE, as_jpeg, draw_overlay, pack_heat
from fincount.media.source import Source
from fincount.model.calibration import Figures
from fincount.model.card import Card
from fincount.model.model import Model, load_model
from fincount.model.pooling import Sighting


@dataclass(frozen=True)
class ModelChoice:
    """A model file as it was when the survey began, and where to run it."""

    path: Path
    sha256: str
    card: Card
    device: str

    def __hash__(self) -> int:
        return hash((self.sha256, self.device))


class Sample(msgspec.Struct, array_like=True, frozen=True):
    """What became of one sampled frame: its figures, or the cause that it has none."""

    figures: Figures | None = None
    cause: str = ""
    taken_at: datetime | None = None
    area_m2: float | None = None
    packed_points: bytes = b""
    heat: bytes = b""

    @property
    def points(self) -> Floats:
        return unpack_points(self.packed_points)


def unpack_points(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4").reshape(-1, 3).astype(float)


@lru_cache(maxsize=4)
def ready(choice: ModelChoice) -> Model:
    if choice.device == "cuda":
        from fincount.training.cuda import load_on_gpu

        return load_on_gpu(choice.path)
    return load_model(choice.path, threads=1)


def warm_up(kind: Kind, choice: ModelChoice) -> None:
    reader_of(kind)
    ready(choice)


def count_windows(
    source: Source, windows: list[Window], view: View, choice: ModelChoice
) -> list[Sample]:
    """A sample for each shot of the windows, in order."""
    model = ready(choice)
    samples: list[Sample] = []
    places: deque[int] = deque()

    def readable() -> Iterator[Frame]:
        for frame in read_frames(source, windows, view):
            samples.append(Sample(cause=frame.cause if isinstance(frame, Unread) else ""))
            if isinstance(frame, Frame):
                places.append(len(samples) - 1)
                yield frame

    for sighting in model.watch(readable()):
        samples[places.popleft()] = _sample(model, sighting)
    return samples


def _sample(model: Model, sighting: Sighting) -> Sample:
    seen, picture = model.read(sighting), sighting.frame.picture
    lower_threshold = min(map(model.card.calibration.threshold, (False, True)))
    worth_showing = seen.count or seen.p_fish >= lower_threshold
    return Sample(
        Figures(*(getattr(seen, name) for name in Figures._fields)),
        taken_at=picture.taken_at,
        area_m2=picture.area_m2,
        packed_points=seen.points.astype("<f4").tobytes(),
        heat=pack_heat(seen) if worth_showing else b"",
    )


def draw_sample(source: Source, frame: int, view: View, sample: Sample, side: int) -> bytes:
    (picture,) = source.read([frame], view)
    if isinstance(picture, Unread):
        return b""
    return as_jpeg(draw_overlay(picture, sample.heat, {WHITE: sample.points}, "", side), quality=72)
