"""From scatterers to the samples that a sonar records."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.media.sonar.fan import Fan
from fincount.simulate.animals import Echoes

_LEVELS_PER_DB = 255 / 80


class Water:
    """A stretch of water and river bed, and the sonar that looks at it."""

    def __init__(self, fan: Fan, rng: np.random.Generator) -> None:
        self._fan, self._rng = fan, rng
        self._shape = (fan.samples, fan.beams)
        self._ranges = (fan.start_m + (np.arange(fan.samples) + 0.5) * fan.cell_m)[:, None]
        # A beam has a fixed angle, so in metres it spreads with range.
        self._blur = (rng.uniform(0.45, 0.95), max(0.5, rng.uniform(0.006, 0.016) / fan.cell_m))
        self._speckle = rng.uniform(0.25, 0.75)
        self._crosstalk = 10 ** (rng.uniform(-34, -22) / 10)
        floor_db = rng.uniform(10, 32) - rng.uniform(0, 12) * np.log10(self._ranges / fan.start_m)
        floor_db = np.maximum(floor_db, 5) + rng.normal(0, rng.uniform(0, 0.7), fan.beams)
        self._floor = (10 ** (floor_db / 10)).astype(np.float32)
        self._bed = self._river_bed() if rng.random() < 0.65 else np.zeros_like(self._floor)
        smooth_bed = cv2.GaussianBlur(self._bed, (0, 0), 2, sigmaY=0.1 / fan.cell_m)
        self._clutter = self._floor + smooth_bed
        self._specks = rng.choice([0, 0, 10, 60])

    def record(self, echoes: list[Echoes]) -> Pixels:
        """One frame as (sample, beam), leftmost beam first."""
        targets = self._targets([*echoes, self._suspended_matter()]) * self._clutter
        power = self._floor * self._grain(self._speckle)
        power += (self._bed + targets) * self._grain(0.5 * self._speckle)
        # A strong echo leaks into the other beams, as an arc.
        power += self._crosstalk * targets.sum(axis=1, keepdims=True) / 8
        return np.asarray(np.clip(10 * _LEVELS_PER_DB * np.log10(power), 0, 255).astype(np.uint8))

    def _targets(self, echoes: list[Echoes]) -> Floats:
        """Scaled so that a line across the beams peaks at its power per metre."""
        xy = np.vstack([each.xy for each in echoes])
        power = np.concatenate([each.power for each in echoes])
        seen = self._fan.contains(*xy.T)
        beam, sample = self._fan.locate(*xy[seen].T)
        beam_m = np.hypot(*xy[seen].T) * np.ptp(self._fan.edges()) / self._fan.beams
        power = power[seen] / np.minimum(beam_m, 0.06) * np.sqrt(2 * np.pi) * self._blur[1]
        rows = np.clip(np.round(sample), 0, self._fan.samples - 1).astype(int)
        left, share = np.divmod(np.clip(beam, 0, self._fan.beams - 1.001), 1)
        grid = np.zeros(self._shape, np.float32)
        np.add.at(grid, (rows, left.astype(int)), power * (1 - share))
        np.add.at(grid, (rows, left.astype(int) + 1), power * share)
        return np.asarray(cv2.GaussianBlur(grid, (0, 0), self._blur[0], sigmaY=self._blur[1]))

    def _suspended_matter(self) -> Echoes:
        fan, rng, n = self._fan, self._rng, self._specks
        ranges, bearings = rng.uniform(fan.start_m, fan.end_m, n), rng.uniform(*fan.edges(), n)
        xy = np.column_stack([ranges * np.sin(bearings), ranges * np.cos(bearings)])
        return Echoes(xy, rng.uniform(0.03, 0.2, n))

    def _grain(self, strength: float) -> Floats:
        """Multiplicative speckle, as coarse as the sonar's resolution."""
        return np.asarray(np.exp(strength * self._field(0.7 * self._blur[0], 0.7 * self._blur[1])))

    def _field(self, beams: float, samples: float) -> Floats:
        noise = self._rng.standard_normal(self._shape, np.float32)
        smooth = cv2.GaussianBlur(noise, (0, 0), beams, sigmaY=samples)
        return np.asarray(smooth / smooth.std(), np.float32)

    def _river_bed(self) -> Floats:
        """A band of range where the beams meet the bottom: sand, ripples and stones."""
        fan, rng = self._fan, self._rng
        middle = fan.start_m + fan.length_m * rng.uniform(0.2, 1)
        band = np.exp(
            -0.5 * ((self._ranges - middle) / (fan.length_m * rng.uniform(0.08, 0.5))) ** 2
        )
        relief = (
            rng.uniform(0.3, 1.0) * self._field(rng.uniform(4, 12), 0.3 / fan.cell_m)
            + rng.uniform(0.2, 1.0) * self._field(rng.uniform(1, 3), 0.05 / fan.cell_m)
            + rng.uniform(0.4, 1.0) * self._field(*self._blur)
        )
        bed = self._floor * 10 ** (rng.uniform(0, 16) / 10) * band * np.exp(relief)
        return np.asarray(bed, np.float32)
