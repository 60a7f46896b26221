"""From scatterers to the samples that a sonar records."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.media.context import median
from fincount.media.sonar.fan import Fan
from fincount.simulate.beds import Bed
from fincount.simulate.echoes import Echoes, anywhere, decibels

_LEVELS_PER_DB = 255 / 80


class Water:
    """A stretch of water and river bed, and the sonar that looks at it.

    Over a real `bed`, the noise is the recording's own. Only `rough` water has the worst of the
    flicker, streaks, shadows and surface echoes.
    """

    def __init__(
        self, fan: Fan, rng: np.random.Generator, rough: bool = False, bed: Bed | None = None
    ) -> None:
        self._fan, self._rng, self._real = fan, rng, bed
        self._shape = (fan.samples, fan.beams)
        self._ranges = (fan.start_m + (np.arange(fan.samples) + 0.5) * fan.cell_m)[:, None]
        # A beam has a fixed angle, so in metres it spreads with range.
        self._blur = (rng.uniform(0.45, 0.95), max(0.5, rng.uniform(0.006, 0.016) / fan.cell_m))
        self._speckle = rng.uniform(0.25, 1.1 if rough else 0.75)
        self._coarseness = rng.uniform(0.4, 1) if rough else 0.7
        self._crosstalk = 10 ** (rng.uniform(-34, -22) / 10)
        self._specks = int(rng.choice([0, 0, 10, 60]))

        def at_times(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) * (rng.random() < chance * (1 if rough else 0.25))

        self._streaks, self._arcs = at_times(0.5, 0.1, 0.5), at_times(0.2, 0.1, 0.4)
        self._shimmer, self._shadow = at_times(0.5, 0.15, 0.6), at_times(0.6, 0.3, 0.9)
        self._ghost = decibels(-rng.uniform(9, 18)) * (rough and rng.random() < 0.3)
        self._beyond = max(1, round(rng.uniform(0.15, 1.2) / fan.cell_m))
        self._shadow_samples = round(rng.uniform(0.01, 0.3) / fan.cell_m) + 1
        if bed:
            self._frame = int(rng.integers(2 * len(bed.frames)))
            self._powers = decibels(np.arange(256) / _LEVELS_PER_DB).astype(np.float32)
            self._powers *= decibels(rng.uniform(-4, 3))
            still = median(list(bed.frames[:: max(1, len(bed.frames) // 5)]))
            self._clutter = self._smoothed(self._powers[still])
            return
        fall_db = rng.uniform(0, 24 if rough else 12) * np.log10(self._ranges / fan.start_m)
        floor_db = np.maximum(rng.uniform(10, 42 if rough else 32) - fall_db, 5)
        floor_db = floor_db + rng.normal(0, rng.uniform(0, 0.7), fan.beams)
        self._floor = decibels(floor_db).astype(np.float32)
        bands = rng.choice([0, 1, 2, 3], p=[0.1, 0.4, 0.3, 0.2] if rough else [0.35, 0.65, 0, 0])
        self._bed = sum((self._river_bed() for _ in range(bands)), np.zeros_like(self._floor))
        self._clutter = self._floor + self._smoothed(self._bed)

    def record(self, fish: Echoes, others: list[Echoes], time_s: float) -> Pixels:
        """One frame as (sample, beam), leftmost beam first."""
        bodies = self._targets([fish])
        rest = self._targets([*others, self._suspended_matter()])
        if self._ghost:
            # Sound that also bounces off the surface comes back later, and smeared.
            rest += self._ghost * cv2.blur(self._further(bodies), (1, 5))
        targets, behind = (bodies + rest) * self._clutter, self._surroundings(time_s)
        if self._shadow:
            cast = np.ones((self._shadow_samples, 1), np.uint8)
            blocked = cv2.blur(cv2.dilate(np.minimum(self._further(bodies) / 12, 1), cast), (3, 9))
            behind *= 1 - self._shadow * blocked
        power = behind + targets * self._grain(0.5 * min(self._speckle, 0.8))
        # A strong echo leaks into the other beams, as an arc.
        power += self._crosstalk * targets.sum(axis=1, keepdims=True) / 8
        return np.asarray(np.clip(10 * _LEVELS_PER_DB * np.log10(power), 0, 255).astype(np.uint8))

    def _surroundings(self, time_s: float) -> Floats:
        if self._real:
            return np.asarray(self._powers[self._real.frame(self._frame + round(10 * time_s))])
        rng, (samples, beams) = self._rng, self._shape
        floor, bed = self._floor * self._grain(self._speckle), self._bed
        if bed.any():
            bed = bed * self._grain(0.5 * self._speckle)
        if self._shimmer:
            bed = bed * np.exp(self._shimmer * self._patches(samples // 12, beams // 6))
        if self._streaks:
            floor *= np.exp(self._streaks * self._patches(3, beams // int(rng.integers(1, 3))))
        if self._arcs:
            floor *= np.exp(self._arcs * self._patches(samples // 4, 2))
        return np.asarray(floor + bed)

    def _patches(self, rows: int, columns: int) -> Floats:
        noise = self._rng.standard_normal((rows, columns), np.float32)
        return np.asarray(cv2.resize(noise, self._shape[::-1]))

    def _further(self, grid: Floats) -> Floats:
        return np.pad(grid, ((self._beyond, 0), (0, 0)))[: len(grid)]

    def _smoothed(self, power: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(power, (0, 0), 2, sigmaY=0.1 / self._fan.cell_m))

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
        xy = anywhere(self._fan, self._rng, self._specks)
        return Echoes(xy, self._rng.uniform(0.03, 0.2, len(xy)))

    def _grain(self, strength: float) -> Floats:
        """Multiplicative speckle, as coarse as the sonar's resolution."""
        return np.exp(strength * self._field(*(self._coarseness * each for each in self._blur)))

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
        if rng.random() < 0.5:
            # Ledges and boulders have sharp edges, with dark hollows behind them.
            ledges = self._field(rng.uniform(2, 7), rng.uniform(0.04, 0.2) / fan.cell_m)
            relief += rng.uniform(0.5, 1.5) * np.tanh(4 * ledges) - 0.5
        bed = self._floor * decibels(rng.uniform(0, 16)) * band * np.exp(relief)
        return np.asarray(bed, np.float32)
