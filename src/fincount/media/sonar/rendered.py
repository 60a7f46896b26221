"""Sonar that another program drew as video or stills: telling it from a camera, and its fan."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.core.geometry import Sizing, View
from fincount.core.types import Picture
from fincount.media.source import Source, as_rgb, laid_out

_VIEW = View(Sizing(max_pixels=400 * 400))
_PICTURES = 3
_LIT_LEVELS = 5
_HALF_ANGLES = np.radians([4, 70])


@dataclass(frozen=True)
class Wedge:
    """A drawn fan in source pixels. The sonar is at `apex`, and looks along the unit vector `axis`
    from `near` to `far`, within `half_angle` radians to each side."""

    apex: tuple[float, float]
    axis: tuple[float, float]
    half_angle: float
    near: float
    far: float

    def place(self, distance: Floats, bearing: Floats) -> Floats:
        """Positions (..., 2). A positive bearing is to the sonar's right."""
        along, across = distance * np.cos(bearing), distance * np.sin(bearing)
        x, y = self.axis
        offsets = np.stack([along * x - across * y, along * y + across * x], axis=-1)
        return np.asarray(offsets + self.apex)

    def area(self, within_xywh: Sequence[float]) -> float:
        """The square pixels of the fan that lie in a rectangle."""
        steps = (np.arange(200) + 0.5) / 200
        distance = np.sqrt(self.near**2 + steps * (self.far**2 - self.near**2))
        xy = self.place(distance[:, None], (2 * steps - 1) * self.half_angle) - within_xywh[:2]
        share = ((xy >= 0) & (xy <= within_xywh[2:])).all(axis=-1).mean()
        return float(share * self.half_angle * (self.far**2 - self.near**2))


def is_rendered_sonar(source: Source) -> bool:
    """Whether most of a few pictures show a fan, or echoes in one false colour on black."""
    pictures = _few_pictures(source)
    votes = sum(bool(_wedge_in(each) or _is_echoes(each.pixels)) for each in pictures)
    return 2 * votes > len(pictures)


def find_wedge(source: Source) -> Wedge | None:
    """The fan that a source shows, if it shows one."""
    return next(filter(None, map(_wedge_in, _few_pictures(source))), None)


def between_sides(pixels: Pixels, stride: int) -> Bools | None:
    """Which cells of `stride` pixels lie between the sides of the picture's fan, if it has one.

    Its far end is not used, since water there can be as dark as the surround.
    """
    height, width = pixels.shape[:2]
    layout = _VIEW.layout((width, height))
    if not (wedge := _wedge_in(laid_out(0, pixels, layout))):
        return None
    down, across = (np.mgrid[:height:stride, :width:stride] + stride / 2).astype(np.float32)
    x, y = across - wedge.apex[0], down - wedge.apex[1]
    along, aside = x * wedge.axis[0] + y * wedge.axis[1], y * wedge.axis[0] - x * wedge.axis[1]
    return np.asarray(np.abs(aside) <= along * np.tan(wedge.half_angle) + 2 * stride)


def _few_pictures(source: Source) -> list[Picture]:
    timeline = source.timeline
    # Keyframes cost least to decode.
    frames = np.flatnonzero(timeline.keyframes)
    if len(frames) < _PICTURES:
        frames = np.arange(min(len(timeline.times_s), 30))
    picks = np.unique(frames[((np.arange(_PICTURES) + 0.5) / _PICTURES * len(frames)).astype(int)])
    return [each for each in source.read(picks.tolist(), _VIEW) if isinstance(each, Picture)]


def _wedge_in(picture: Picture) -> Wedge | None:
    if (lit := _largest_patch(as_rgb(picture.pixels))) is None:
        return None
    for axis in (0, -1), (0, 1), (1, 0), (-1, 0):
        if wedge := _fit(lit, axis):
            scale = float(np.mean(picture.placement.scale_xy))
            x, y = picture.placement.to_source(np.array(wedge.apex)).tolist()
            return Wedge((x, y), axis, wedge.half_angle, wedge.near * scale, wedge.far * scale)
    return None


def _largest_patch(pixels: Pixels) -> Pixels | None:
    """The largest part that differs from a flat surround, without numerals and thin lines."""
    border = np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    surround = np.median(border, axis=0)
    apart = cv2.absdiff(pixels, (*surround.tolist(), 0))  # type: ignore[call-overload]
    lit = (np.maximum.reduce(cv2.split(apart)) > _LIT_LEVELS).astype(np.uint8)
    if not 0.08 < lit.mean() < 0.8:
        return None
    lit = cv2.morphologyEx(lit, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    _, patches, stats, _ = cv2.connectedComponentsWithStats(lit)
    areas = stats[1:, cv2.CC_STAT_AREA]
    if areas.max(initial=0) < 0.08 * lit.size:
        return None
    return np.asarray(patches == 1 + areas.argmax())


def _fit(lit: Pixels, axis: tuple[int, int]) -> Wedge | None:
    """The fan whose two straight sides bound the patch, if they open evenly along `axis`."""
    rows = lit if axis[1] else lit.T
    used = np.flatnonzero(rows.any(axis=1))
    low, high = rows[used].argmax(axis=1), rows.shape[1] - rows[used, ::-1].argmax(axis=1)
    along = (used + 0.5) * sum(axis)
    # Beyond its widest, a fan is bounded by its arc, and before that perhaps by the picture.
    sides = (along < along[np.argmax(high - low)]) & (low > 0) & (high < rows.shape[1])
    if sides.sum() < 0.3 * len(used):
        return None
    (left, left_at), (right, right_at) = lines = [
        _line(along[sides], edge[sides]) for edge in (low, high)
    ]
    half_angle = float(np.arctan(right) - np.arctan(left)) / 2
    misses = [
        np.quantile(np.abs(np.polyval(line, along[sides]) - edge[sides]), 0.75)
        for line, edge in zip(lines, (low, high), strict=True)
    ]
    tilt = abs(np.arctan(left) + np.arctan(right))
    if max(misses) > 2 or tilt > 0.06 or not _HALF_ANGLES[0] < half_angle < _HALF_ANGLES[1]:
        return None
    start = (left_at - right_at) / (right - left)
    middle = left * start + left_at
    inside = np.clip(middle, low, high)
    near = np.hypot(along - start, inside - middle).min()
    near = max(near, (along[inside == middle] - start).min(initial=np.inf)) if near > 3 else 0
    apex = (middle, start * sum(axis))[:: 1 if axis[1] else -1]
    return Wedge((apex[0], apex[1]), axis, half_angle, float(near), float(along.max() - start))


def _line(x: Floats, y: Floats) -> tuple[float, float]:
    """Slope and intercept by medians, since dark water and captions dent a fan's sides."""
    half = len(x) // 2
    slope = np.median((y[-half:] - y[:half]) / (x[-half:] - x[:half]))
    return float(slope), float(np.median(y - slope * x))


def _is_echoes(pixels: Pixels) -> bool:
    """With the background removed there is no fan, only small marks of one vivid hue on black."""
    hue, saturation, value = cv2.split(cv2.cvtColor(as_rgb(pixels), cv2.COLOR_RGB2HSV))
    bright = value > 60
    if np.mean(value <= _LIT_LEVELS) < 0.5 or bright.sum() < 30:
        return False
    marks = cv2.connectedComponents(bright.astype(np.uint8))[0]
    one_hue = np.ptp(np.quantile(hue[bright], [0.05, 0.95])) < 20
    return bool(marks > 10 and one_hue and np.quantile(saturation[bright], 0.1) > 150)
