"""What flows from a file to a result."""

from dataclasses import dataclass
from datetime import datetime

from fincount.core.arrays import Pixels
from fincount.core.geometry import Placement


@dataclass(frozen=True)
class Picture:
    """One frame of a source, upright and at working size."""

    number: int
    pixels: Pixels
    placement: Placement
    taken_at: datetime | None = None
    area_m2: float | None = None
    settings: tuple[float, ...] = ()

    @property
    def scene(self) -> object:
        """Pictures can be compared pixel by pixel only when their scenes are equal."""
        return self.pixels.shape, self.placement, self.settings


@dataclass(frozen=True)
class Unread:
    """Stands in for a frame that could not be read, so that it is never taken for empty.

    A `blinded` frame was decoded, but shows nothing.
    """

    number: int
    cause: str
    blinded: bool = False


@dataclass(frozen=True)
class Frame:
    """A picture with its temporal context. A lone still has none.

    Frames with the same `window` have the same background. `time_s` counts within the file.
    `scenery` is the view without its fish: the median of a fixed camera's frames or stills. It is
    `frozen` if those are all one picture, so that staying put is no sign of not being a fish.
    """

    picture: Picture
    background: Pixels | None = None
    previous: Picture | None = None
    following: Picture | None = None
    time_s: float = 0.0
    window: object = None
    scenery: Pixels | None = None
    frozen: bool = False
