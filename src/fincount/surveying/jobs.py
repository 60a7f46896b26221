"""The work that is sent to worker processes. It imports no more than a worker needs."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from fincount.analysis.counts import estimate
from fincount.core.arrays import Floats
from fincount.core.geometry import View
from fincount.core.types import Unread
from fincount.media.context import Window
from fincount.media.files import Kind, reader_of
from fincount.media.overlay import WHITE, as_jpeg, draw_overlay
from fincount.media.source import Source
from fincount.model.card import Card
from fincount.model.model import Model, load_model, observe_windows


@dataclass(frozen=True)
class ModelChoice:
    """A model file as it was when the survey began, and where to run it."""

    path: Path
    sha256: str
    card: Card
    device: str

    def __hash__(self) -> int:
        return hash((self.sha256, self.device))


class Figures(NamedTuple):
    p_fish: float
    count: int | None = None  # type: ignore[assignment]
    expected: float | None = None
    count_low: int | None = None
    count_high: int | None = None
    uncertainty: float | None = None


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
    return load_model(choice.path, threads=1, device=choice.device)


def warm_up(kind: Kind, choice: ModelChoice) -> None:
    reader_of(kind)
    ready(choice)


def count_windows(
    source: Source, windows: list[Window], view: View, choice: ModelChoice
) -> list[Sample]:
    """A sample for each shot of the windows, in order."""
    seen = observe_windows(ready(choice), source, windows, view)
    estimates, frames = estimate(seen, choice.card.calibration), seen.frames
    samples = []
    for row in range(len(seen)):
        values = [getattr(estimates.counts, name)[row].item() for name in Figures._fields]
        if not frames.read[row]:
            samples.append(Sample(cause=frames.cause[row]))
            continue
        kinds = float, int, float, int, int, float
        figures = [None if np.isnan(v) else k(v) for k, v in zip(kinds, values, strict=True)]
        points = seen.candidates[seen.span(row)][estimates.is_fish[seen.span(row)]].points
        samples.append(
            Sample(
                Figures._make(figures),
                taken_at=frames.taken_at[row].item(),
                area_m2=None if np.isnan(frames.area_m2[row]) else float(frames.area_m2[row]),
                packed_points=points.astype("<f4").tobytes(),
                heat=frames.heat[row],
            )
        )
    return samples


def draw_sample(source: Source, frame: int, view: View, sample: Sample, side: int) -> bytes:
    (picture,) = source.read([frame], view)
    if isinstance(picture, Unread):
        return b""
    return as_jpeg(draw_overlay(picture, sample.heat, {WHITE: sample.points}, "", side), quality=72)
