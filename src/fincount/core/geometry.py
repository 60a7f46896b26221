"""How a source picture maps to the working picture that a network sees.

Coordinates are continuous: pixel i spans [i, i + 1), from the top left corner.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fincount.core.arrays import Floats
from fincount.core.errors import FincountError

MAX_PIXELS = 170_000_000


@dataclass(frozen=True)
class Placement:
    """source = working * scale + origin. The source is in pixels, or metres for raw sonar.

    `zoom` is how many times the usual working size the picture is drawn at.
    """

    scale_xy: tuple[float, float] = (1.0, 1.0)
    origin_xy: tuple[float, float] = (0.0, 0.0)
    zoom: float = 1.0

    def to_source(self, xy: Floats) -> Floats:
        return np.asarray(xy * self.scale_xy + self.origin_xy)

    def corners(self, size_wh: ArrayLike) -> Floats:
        """The top left and bottom right of a working picture, in source units."""
        return self.to_source(np.array([(0, 0), size_wh], float))

    def to_working(self, xy: Floats) -> Floats:
        return np.asarray((xy - self.origin_xy) / self.scale_xy)


@dataclass(frozen=True)
class Sizing:
    """The working size of a picture: an area between two bounds, or one exact shape."""

    min_pixels: int = 1
    max_pixels: int = MAX_PIXELS
    exact_wh: tuple[int, int] | None = None
    metres_per_pixel: float = 0.015

    def scale(self, size_wh: tuple[int, int]) -> float:
        area = size_wh[0] * size_wh[1]
        return math.sqrt(min(max(area, self.min_pixels), self.max_pixels) / area)


@dataclass(frozen=True)
class Layout:
    """Scale the source to `scaled_wh`, then keep `rows` and `columns`."""

    scaled_wh: tuple[int, int]
    rows: slice
    columns: slice
    placement: Placement


@dataclass(frozen=True)
class View:
    """The part of each frame to count, and how large to draw it.

    With a `zoom`, it is drawn up to that many times as large, as far as the source has the pixels.
    Video is decoded on the `device`, if that can do it.
    """

    sizing: Sizing = Sizing()
    region_xywh: tuple[int, int, int, int] | None = None
    range_m: tuple[float, float] | None = None
    width_m: float | None = None
    zoom: float = 1.0
    device: str = "cpu"

    def layout(self, size_wh: tuple[int, int]) -> Layout:
        """A region keeps the scale of the whole picture, so that its fish keep their size."""
        width, height = size_wh
        x, y, w, h = self.region_xywh or (0, 0, width, height)
        w, h = min(w, width - x), min(h, height - y)
        if w <= 0 or h <= 0:
            raise FincountError(f"the region lies outside the {width}x{height} picture")
        if exact := self.sizing.exact_wh:
            zoom, zoom_x, zoom_y = 1.0, exact[0] / w, exact[1] / h
        else:
            usual = self.sizing.scale(size_wh)
            zoom = max(1.0, min(self.zoom, 1 / usual))
            zoom_x = zoom_y = usual * zoom
        scaled_w, columns = _axis(width, x, w, zoom_x)
        scaled_h, rows = _axis(height, y, h, zoom_y)
        scale = (width / scaled_w, height / scaled_h)
        origin = (columns.start * scale[0], rows.start * scale[1])
        return Layout((scaled_w, scaled_h), rows, columns, Placement(scale, origin, zoom))


def _axis(length: int, start: int, extent: int, zoom: float) -> tuple[int, slice]:
    scaled, kept = max(1, round(length * zoom)), max(1, round(extent * zoom))
    first = min(round(start * zoom), scaled - kept)
    return scaled, slice(first, first + kept)
