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
    """When a frame is looked at again, `zoom` times as large or as small each way.

    Larger, if the first look shows `many` candidates of `least_score`, as small fish and crowds
    do, and `likely` of them reach `likely_score`, as those of mere clutter do not. Smaller, if it
    shows one of `large_score` that is `large_pixels` across. A fish that reaches `sure_score` and
    is `sure_pixels` across was seen well. It calls for neither look, and counts against `many`.
    """

    zoom: float = 2.0
    least_score: float = 0.12
    many: int = 10
    likely_score: float = 0.25
    likely: int = 2
    large_score: float = 0.2
    large_pixels: float = 48.0
    sure_score: float = 0.5
    sure_pixels: float = 24.0


@dataclass(frozen=True)
class CheapLook:
    """Which parts of a frame the network is spared.

    A model that discounts scenery looks only at what differs from it by more than `contrast_share`
    of its contrast, with `margin_pixels` around that, in one patch of at least `least_pixels` each
    way. The rest of the frame is taken to show what the network sees in the scenery.

    In raw sonar, a frame within `follow_s` of one that had a full look is looked at only within
    `follow_pixels` of what reached `follow_score` there. The rest is taken to be as it was there.
    """

    contrast_share: float = 0.1
    margin_pixels: int = 24
    least_pixels: int = 128
    follow_s: float = 0.25
    follow_score: float = 0.1
    follow_pixels: int = 40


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
    cheap_look: CheapLook | None = field(default_factory=CheapLook)
