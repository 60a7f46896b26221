"""From beams and range samples to a picture at a fixed scale in metres.

x runs to the right and y away from the sonar, which sits below the picture.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.core.errors import FincountError
from fincount.core.geometry import Placement, View

# Beam centres in degrees, as polynomials in the beam's place from -1 to 1, by (lens, beams).
_BEAM_FITS = {
    ("aris", 48): (0, 16.0901, 0, -3.3308, 0, 0.8195),
    ("aris", 96): (0.0022, 16.3222, 0.0686, -3.2622, 0, 0.7569),
    ("aris", 64): (0, 15.0083, 0, -0.0585, 0, -0.0609),
    ("aris", 128): (0, 15.1319, 0.0035, -0.0648, 0, -0.0537),
    ("telephoto", 48): (0, 7.5101, 0, -0.1277, 0, -0.0445),
    ("telephoto", 96): (0, 7.5912, 0, -0.1249, 0, -0.0488),
    ("didson", 48): (-0.4329, 17.4272, 0.9273, -4.5836, -0.4499, 1.4891),
    ("didson", 96): (-0.3999, 17.3392, 0.7565, -4.5518, -0.3700, 1.4936),
}
MAX_FAN_PIXELS = 40_000_000


@dataclass(frozen=True)
class Fan:
    """The water that a frame covers. Sample s is centred at `start_m + (s + 0.5) * cell_m`."""

    lens: str
    beams: int
    samples: int
    start_m: float
    length_m: float

    @property
    def end_m(self) -> float:
        return self.start_m + self.length_m

    @property
    def cell_m(self) -> float:
        return self.length_m / self.samples

    def bearings(self) -> Floats:
        """Beam centres in radians, from the left of the picture to the right."""
        if (self.lens, self.beams) not in _BEAM_FITS:
            raise FincountError(f"no beam angles are known for {self.beams} {self.lens} beams")
        place = np.linspace(-1, 1, self.beams)
        degrees = np.polynomial.polynomial.polyval(place, _BEAM_FITS[self.lens, self.beams])
        # The ARIS tables run from the rightmost beam, and give it a negative angle.
        return np.asarray(np.radians(degrees if self.lens == "didson" else -degrees[::-1]))

    def edges(self) -> tuple[float, float]:
        """The outermost bearings, half a beam beyond the outermost centres."""
        centres = self.bearings()
        return 1.5 * centres[0] - 0.5 * centres[1], 1.5 * centres[-1] - 0.5 * centres[-2]

    def locate(self, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
        """Fractional (beam, sample) of positions. Inside the fan each is from -0.5 to n - 0.5."""
        left, right = self.edges()
        angles = np.r_[left, self.bearings(), right]
        places = np.r_[-0.5, np.arange(self.beams), self.beams - 0.5]
        beam = np.interp(np.arctan2(x_m, y_m), angles, places, left=-9, right=self.beams + 9)
        return beam, (np.hypot(x_m, y_m) - self.start_m) / self.cell_m - 0.5

    def contains(self, x_m: Floats, y_m: Floats) -> Bools:
        beam, sample = self.locate(x_m, y_m)
        return (abs(beam + 0.5 - self.beams / 2) <= self.beams / 2) & (
            abs(sample + 0.5 - self.samples / 2) <= self.samples / 2
        )


class Canvas:
    """Draws the frames of one fan into one view."""

    def __init__(self, fan: Fan, view: View) -> None:
        if view.region_xywh:
            raise FincountError("raw sonar has no pixels: choose its area with --range and --width")
        half, near, far = _bounds(fan, view)
        scale = view.sizing.metres_per_pixel
        width, height = view.sizing.exact_wh or (
            max(1, round(2 * half / scale)),
            max(1, round((far - near) / scale)),
        )
        if width * height > MAX_FAN_PIXELS:
            raise FincountError(f"a window out to {far:.0f} m is too large: choose a --range")
        step_x, step_y = 2 * half / width, (far - near) / height
        self.placement = Placement((step_x, -step_y), (-half, far))
        x = ((np.arange(width) + 0.5) * step_x - half).astype(np.float32)[None]
        y = (far - (np.arange(height) + 0.5) * step_y).astype(np.float32)[:, None]
        inside = fan.contains(x, y)
        if far <= near or not inside.any():
            raise FincountError(
                f"the chosen area lies outside the sonar's window of {fan.start_m:.2f} to "
                f"{fan.end_m:.2f} m"
            )
        self.area_m2 = float(inside.sum() * step_x * step_y)
        # Range cells can be far finer than pixels: average them first, or thin fish would flicker.
        self._polar_wh = (fan.beams, min(fan.samples, math.ceil(fan.length_m / step_y)))
        beam, sample = fan.locate(x, y)
        sample = (sample + 0.5) * self._polar_wh[1] / fan.samples - 0.5
        self._maps = cv2.convertMaps(
            np.where(inside, beam.clip(0, fan.beams - 1), -9).astype(np.float32),
            sample.clip(0, self._polar_wh[1] - 1).astype(np.float32),
            cv2.CV_16SC2,
        )

    def draw(self, samples: Pixels) -> Pixels:
        """`samples` has the nearest range in row 0 and the leftmost beam in column 0."""
        if len(samples) > self._polar_wh[1]:
            samples = cv2.resize(samples, self._polar_wh, interpolation=cv2.INTER_AREA)
        return cv2.remap(samples, *self._maps, cv2.INTER_LINEAR)


canvas = lru_cache(maxsize=4)(Canvas)


def _bounds(fan: Fan, view: View) -> tuple[float, float, float]:
    """Half width, near and far edge of the rectangle to draw: the view, clipped to the fan.

    The fan's own bounds are rounded outward, so that a drifting sound speed does not move the grid.
    """
    spread = max(map(abs, fan.edges()))
    near = math.floor(fan.start_m * math.cos(spread) * 10) / 10
    far = math.ceil(fan.end_m * 10) / 10
    if view.range_m:
        near, far = max(near, view.range_m[0]), min(far, view.range_m[1])
    half = math.ceil(min(fan.end_m * math.sin(spread), far * math.tan(spread)) * 10) / 10
    return min(half, (view.width_m or math.inf) / 2), near, far
