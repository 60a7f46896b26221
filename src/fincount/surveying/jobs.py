"""The work that is sent to worker processes. It imports no more than a worker needs."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.media.context import Window
from fincount.media.files import Kind, reader_of
from fincount.media.source import Source
from fincount.model.card import Card
from fincount.model.model import Model, load_model, observe_windows
from fincount.model.runtime import onnx_runtime

# A quarter of a feature's usual spread.
_FEATURE_STEP = 8


@dataclass(frozen=True)
class ModelChoice:
    """A model file as it was when the survey began, and where to run it."""

    path: Path
    sha256: str
    card: Card
    device: str

    def __hash__(self) -> int:
        return hash((self.sha256, self.device))


@lru_cache(maxsize=4)
def ready(choice: ModelChoice) -> Model:
    return load_model(choice.path, threads=1, device=choice.device)


def warm_up(kind: Kind, choice: ModelChoice | None = None) -> None:
    reader_of(kind)
    if choice:
        ready(choice)
    else:
        onnx_runtime()


def count_windows(
    source: Source, windows: list[Window], view: View, choice: ModelChoice
) -> Observations:
    """The raw output for each shot of the windows, in order. Nothing is decided here."""
    return _compressible(observe_windows(ready(choice), source, windows, view))


def _compressible(seen: Observations) -> Observations:
    """Drop digits that are only noise, which halves the store. Scores stay exact."""
    found = seen.candidates
    steps = np.round(found.features / _FEATURE_STEP).clip(-15, 15).astype(np.int8)
    xy, wh = _rounded(found.xy, lost_bits=8), _rounded(found.wh, lost_bits=16)
    return replace(seen, candidates=replace(found, features=steps * _FEATURE_STEP, xy=xy, wh=wh))


def _rounded(values: Floats, lost_bits: int) -> Floats:
    """Float32 has 24 significant bits."""
    fraction, exponent = np.frexp(values)
    scale = 2 ** (24 - lost_bits)
    return np.asarray(np.ldexp(np.round(fraction * scale) / scale, exponent), np.float32)
