"""Frames that show nothing, and frames whose light differs from that of their context."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fincount.core.arrays import Pixels
from fincount.media.source import as_grey, as_rgb

_SIZE_WH, _CELL = (128, 72), 8
_BLACK, _WHITE = 16, 240
_NOISE_LEVELS = 6
# A frame is blinded if it keeps less than this share of the detail of the scene around it.
_DETAIL_LEFT = 0.3
_LEAST_DETAIL = 5
_FLASH_LEVELS, _GLARE = 70, 180
_OTHER_COLOUR = 10
_RELIGHT_LEVELS, _RELIGHT_RATIO = 10, 1.25


@dataclass(frozen=True)
class Exposure:
    """In grey levels: the picture's median, the spread of its middle 60%, and the contrast within
    a typical small patch and within the strongest one. A few fish move only the last. `colour`
    is the median of each channel."""

    level: float
    spread: float
    detail: float
    most_detail: float
    colour: tuple[float, ...]

    @classmethod
    def of(cls, pixels: Pixels) -> Exposure:
        twice = cv2.resize(
            pixels, np.multiply(_SIZE_WH, 2).tolist(), interpolation=cv2.INTER_LINEAR
        )
        small = cv2.resize(as_grey(twice), _SIZE_WH, interpolation=cv2.INTER_AREA)
        # Cameras write the time along the top or the bottom, even when the lens is covered.
        inner, patch = small[_CELL:-_CELL], np.ones((_CELL, _CELL), np.uint8)
        ranges = cv2.morphologyEx(inner, cv2.MORPH_GRADIENT, patch)
        ranges = np.sort(ranges[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL], axis=None)
        low, level, high = np.sort(inner[::2, ::2], axis=None)[
            np.multiply(inner.size // 40, (2, 5, 8))
        ]
        colour = np.median(as_rgb(twice)[4::8, 4::8], axis=(0, 1))
        return cls(
            float(level),
            float(high - low),
            float(ranges[len(ranges) * 2 // 3]),
            float(ranges[-1]),
            tuple(colour.tolist()),
        )

    @property
    def blank(self) -> bool:
        return self.most_detail <= _NOISE_LEVELS and not _BLACK < self.level < _WHITE


def usual_exposure(exposures: Sequence[Exposure]) -> Exposure | None:
    """That of a frame that shows the scene well, even if most of the others are blinded."""
    shown = sorted((each for each in exposures if not each.blank), key=lambda each: each.detail)
    if not shown:
        return None
    clear = [e for e in shown if e.detail >= _DETAIL_LEFT * shown[len(shown) * 3 // 4].detail]
    return sorted(clear, key=lambda each: each.level)[(len(clear) - 1) // 2]


def why_blinded(own: Exposure, usual: Exposure | None) -> str:
    """Why the picture shows nothing to count, or "" if it can be counted."""
    if own.blank:
        return f"the picture is {'black' if own.level <= _BLACK else 'white'}"
    if usual is None:
        return ""
    if own.level > max(_GLARE, usual.level + _FLASH_LEVELS) and own.detail <= 1.25 * usual.detail:
        return "the picture is washed out"
    # Open water also loses its detail when a school leaves, but it keeps its colour.
    recoloured = np.abs(np.subtract(own.colour, usual.colour)).max() > _OTHER_COLOUR
    if recoloured and usual.detail >= _LEAST_DETAIL and own.detail < _DETAIL_LEFT * usual.detail:
        return "the view is covered"
    return ""


def relit(pixels: Pixels, own: Exposure, wanted: Exposure) -> Pixels:
    """Context in the light of the frame that it serves, or in a fade all would seem to move."""
    gain = (wanted.spread + 2) / (own.spread + 2)
    if abs(wanted.level - own.level) < _RELIGHT_LEVELS or max(gain, 1 / gain) < _RELIGHT_RATIO:
        return pixels
    return np.asarray(cv2.addWeighted(pixels, gain, pixels, 0, wanted.level - gain * own.level))
