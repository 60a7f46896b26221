"""The work that is sent to worker processes. It imports no more than a worker needs."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.media.context import Window
from fincount.media.files import Kind, reader_of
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


@lru_cache(maxsize=4)
def ready(choice: ModelChoice) -> Model:
    return load_model(choice.path, threads=1, device=choice.device)


def warm_up(kind: Kind, choice: ModelChoice) -> None:
    reader_of(kind)
    ready(choice)


def count_windows(
    source: Source, windows: list[Window], view: View, choice: ModelChoice
) -> Observations:
    """The raw output for each shot of the windows, in order. Nothing is decided here."""
    return observe_windows(ready(choice), source, windows, view)
