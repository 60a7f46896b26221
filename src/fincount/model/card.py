"""A model's card: all there is to know about it besides its weights."""

from dataclasses import dataclass, field
from typing import Literal

from fincount.analysis.calibration import Calibration, SeriesRules
from fincount.core.geometry import Sizing

FORMAT_VERSION = 3

Head = Literal["pyramid", "tarling", "xfish-mp", "xfish-hm"]


@dataclass(frozen=True)
class Architecture:
    """`stride` is the size of one cell of the output maps, in working pixels."""

    head: Head
    backbone: str
    stride: int

    @property
    def uses_context(self) -> bool:
        return self.head == "pyramid"


@dataclass(frozen=True)
class CloserLook:
    """A frame is looked at again, `zoom` times as large each way, if the first look shows `many`
    fish, or `small` of them under `small_pixels` across. A fish here has `least_score` or more.

    One of `large_pixels` earns a look at a picture that is as many times smaller.
    """

    zoom: float = 2.0
    least_score: float = 0.25
    many: int = 12
    small: int = 3
    small_pixels: float = 20.0
    large_pixels: float = 48.0


@dataclass(frozen=True)
class Provenance:
    """How a model was made. `accuracy` was measured on the frames that calibrated it."""

    recipe: str
    seed: int
    steps: int
    data: tuple[str, ...]
    held_out: str
    credits: tuple[str, ...] = ()
    started_from: str | None = None
    simulated: bool = False
    accuracy: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    name: str
    architecture: Architecture
    sizing: Sizing
    calibration: Calibration
    provenance: Provenance
    program_version: str
    format_version: int = FORMAT_VERSION
    closer_look: CloserLook | None = None
    series: SeriesRules = field(default_factory=SeriesRules)
