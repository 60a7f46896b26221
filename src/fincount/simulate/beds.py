"""Real river beds, with their animals masked out, to lay simulated fish over."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fincount.core.arrays import Pixels
from fincount.core.errors import InputError
from fincount.core.geometry import View
from fincount.core.types import Picture
from fincount.media.context import median
from fincount.media.files import open_source
from fincount.media.sonar.recording import Sonar
from fincount.media.sonar.rendered import find_wedge
from fincount.media.source import Source, as_grey, resize

BEAMS = 96
_MOST_FRAMES, _MOST_SAMPLES = 200, 1000
_ANIMAL_SPREADS = 5.0


@dataclass(frozen=True)
class Bed:
    """`frames` is (frame, sample, beam), with the nearest sample and the leftmost beam first."""

    frames: Pixels

    def varied(self, rng: np.random.Generator) -> Bed:
        """A part of its range, at times mirrored or played backwards, so that no network can learn
        it by heart."""
        frames, samples = self.frames, self.frames.shape[1]
        kept = int(samples * rng.uniform(0.6, 1))
        first, (time, side) = rng.integers(samples - kept + 1), rng.choice([-1, 1], 2)
        return Bed(frames[::time, first : first + kept, ::side])

    def frame(self, number: int) -> Pixels:
        """The frames play forth and back without end."""
        last = len(self.frames) - 1
        return np.ascontiguousarray(self.frames[abs((number + last) % (2 * last) - last)])


def read_bed(path: Path) -> Bed:
    """The start of a raw recording, or of a video that shows a whole fan."""
    source = open_source(path)
    numbers = list(range(min(len(source.timeline.times_s), _MOST_FRAMES)))
    if isinstance(source, Sonar):
        frames = _raw(source, numbers)
    else:
        frames = _unwrapped(path, source, numbers)
    if len(frames) < 3:
        raise InputError(path, "a bed needs three frames or more that can be read")
    return Bed(_without_animals(np.stack(frames)))


def _raw(sonar: Sonar, numbers: list[int]) -> list[Pixels]:
    headers = sonar.headers
    size_wh = (BEAMS, min(headers.samples, _MOST_SAMPLES))
    side = -1 if headers.rightmost_first else 1
    return [resize(sonar.samples(n), size_wh)[:, ::side] for n in numbers if headers.sound[n]]


def _unwrapped(path: Path, source: Source, numbers: list[int]) -> list[Pixels]:
    if not (wedge := find_wedge(source)):
        raise InputError(path, "it shows no sonar fan to take a bed from")
    # The very edge is left out, since the surround bleeds into it.
    near, far = max(wedge.near, 0.1 * wedge.far) + 14, wedge.far - 4
    distance = np.linspace(near, far, min(int((far - near) / 1.3), _MOST_SAMPLES))[:, None]
    bearing = np.linspace(-1, 1, BEAMS) * (wedge.half_angle - 2 / distance)
    x, y = cv2.split((wedge.place(distance, bearing) - 0.5).astype(np.float32))
    pictures = (each for each in source.read(numbers, View()) if isinstance(each, Picture))
    return [cv2.remap(as_grey(p.pixels), x, y, cv2.INTER_NEAREST) for p in pictures]


def _without_animals(frames: Pixels) -> Pixels:
    """Wherever anything ever stands out, paint the bed in, with the flicker of another range."""
    still = median(list(frames[:: max(1, len(frames) // 15)]))
    change = frames.astype(np.float32) - still
    smooth = np.stack([cv2.GaussianBlur(each, (0, 0), 1.0) for each in change])
    spread = cv2.blur(1.48 * np.median(np.abs(smooth), axis=0), (11, 21)) + 0.5
    stands_out = (smooth.max(axis=0) > _ANIMAL_SPREADS * spread).astype(np.uint8)
    mask = cv2.dilate(stands_out, np.ones((13, 7), np.uint8))
    painted, hidden = cv2.inpaint(still, mask, 3, cv2.INPAINT_TELEA), mask > 0
    change[:, hidden] = 0
    shifts = sorted(range(-len(mask) // 4, len(mask) // 4, 5), key=abs)
    shift = min(shifts, key=lambda rows: np.count_nonzero(hidden & np.roll(hidden, rows, 0)))
    patch = painted + np.roll(change, shift, axis=1)
    return np.where(hidden, patch.clip(0, 255).astype(np.uint8), frames)
