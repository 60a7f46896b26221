"""The shapes of fish, and how they echo as they swim."""

from dataclasses import dataclass

import numpy as np

from fincount.analysis.lengths import box_of
from fincount.core.arrays import Floats, Ints
from fincount.core.columns import Columns
from fincount.simulate.echoes import Echoes, decibels

_FAINTEST_DB = 11
_SPACING_M = 0.012


@dataclass(frozen=True, eq=False)
class Poses(Columns):
    """Where each fish is at one time. At a `heading` of 0 radians it swims to the right."""

    track: Ints
    xy: Floats
    heading: Floats
    length_m: Floats

    def boxes(self) -> Floats:
        return box_of(self.length_m, self.heading)


class Bodies:
    """Fish of one kind. An eel is thin, and the whole of it winds."""

    def __init__(
        self, lengths_m: Floats, strength_db: Floats, rng: np.random.Generator, eels: bool = False
    ) -> None:
        self._rng, self._lengths_m, self._strength_db = rng, lengths_m, strength_db
        points = int(np.clip(lengths_m.max(initial=0) / _SPACING_M, 21, 81))
        along = self._along = np.linspace(-0.5, 0.5, points)
        # A fish echoes most from its swim bladder and head, and less from its tail.
        spread = rng.uniform(0.35, 0.9) if eels else rng.choice([0.22, rng.uniform(0.22, 0.5)])
        self._profile = np.exp(-0.5 * ((along - 0.05) / spread) ** 2)
        girth = rng.uniform(0, 0.012) if eels else rng.choice([0, rng.uniform(0.01, 0.05)])
        self._flanks = girth * (1 - 3.6 * along**2) * np.resize([0, 1, -1], points)
        self._sway = rng.uniform(0.04, 0.11) if eels else rng.uniform(0, 0.1) * (0.5 - along) ** 2
        self._waves = rng.uniform(1, 1.8) if eels else 0.7
        self._beats = rng.uniform(5, 16, len(lengths_m)), rng.uniform(0, 7, len(lengths_m))
        self._end_on_db, self._glint = rng.uniform(0, 4), rng.choice([0, rng.uniform(0.2, 0.8)])
        self._flicker_db = rng.uniform(1, 2.5)

    def echoes(self, poses: Poses, rows: Ints, time_s: float) -> Echoes:
        """Of the fish `rows`, in those poses."""
        rng, along, lengths = self._rng, self._along, self._lengths_m[rows, None]
        phase = (self._beats[0] * time_s + self._beats[1])[rows, None]
        aside = self._sway * np.sin(2 * np.pi * self._waves * along + phase) + self._flanks
        body = (along + 1j * aside) * lengths * np.exp(1j * poses.heading[:, None])
        xy = poses.xy[:, None] + np.stack([body.real, body.imag], axis=-1)
        end_on = np.sin(poses.heading + np.arctan2(*poses.xy.T)) ** 2
        level = self._strength_db[rows] - self._end_on_db * end_on
        level += rng.normal(0, self._flicker_db, len(rows))
        turns, offsets = rng.uniform(8, 20, (len(rows), 1)), rng.uniform(0, 7, (len(rows), 1))
        glints = self._glint * np.sin(turns * along + offsets)
        strength = decibels(np.maximum(level, _FAINTEST_DB))[:, None] * np.exp(glints)
        return Echoes(xy.reshape(-1, 2), (strength * lengths / len(along) * self._profile).ravel())
