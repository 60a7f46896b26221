"""How simulated fish move: as a school, or one by one up a river."""

import numpy as np

from fincount.core.arrays import Floats
from fincount.media.sonar.fan import Fan
from fincount.simulate.bodies import Bodies, Poses
from fincount.simulate.echoes import Echoes, somewhere, turned


class School:
    """About `size` fish in view, which either stream through the fan or linger in it.

    `course` is their heading in radians; at 0 they cross the beams.
    """

    def __init__(
        self, fan: Fan, size: int, rng: np.random.Generator, lingers: bool, course: float
    ) -> None:
        self._rng, self._course = rng, course
        longest = np.clip(np.sqrt(0.08 * fan.end_m**2 * 6 / max(size, 1)), 0.2, 0.6)
        shortest = min(max(0.1, 0.018 * fan.end_m), 0.9 * longest)
        length = np.exp(rng.uniform(np.log(shortest), np.log(longest)))
        half_width = fan.end_m * np.sin(max(map(abs, fan.edges())))
        self._middle = np.array([0, fan.start_m + fan.length_m / 2])
        self._reach = np.array([half_width, fan.length_m / 2]) + 0.8
        self._home = self._scatter(fan, size, length)
        n, way = len(self._home), rng.choice([-1, 1])
        self._lengths = length * rng.lognormal(0, 0.14, n)
        self._speeds = way * rng.uniform(0.1, 0.6) * rng.normal(1, 0.1, n) * (not lingers)
        self._wander_m = length * (rng.uniform(0.02, 0.5) if lingers else rng.uniform(0.1, 0.6))
        self._wander_rates = rng.uniform(0.2, 0.9, (n, 2))
        self._phases = rng.uniform(0, 2 * np.pi, (n, 2))
        self._headings = rng.normal(course, 0.3) + rng.normal(0, rng.uniform(0.05, 0.35), n)
        self._headings += np.pi * (way < 0)
        strength_db = rng.uniform(13, 28) + rng.normal(0, rng.uniform(1, 3), n)
        self._bodies = Bodies(self._lengths, strength_db, rng)

    def _scatter(self, fan: Fan, size: int, length: float) -> Floats:
        """Clumps of uneven density, with one fish at most to each small patch of water."""
        rng = self._rng
        if not size:
            return np.empty((0, 2))
        per_m2 = np.exp(rng.uniform(np.log(0.15), np.log(5))) / length**2
        clumps = rng.integers(1, 5)
        radius = np.sqrt(size / per_m2 / clumps / np.pi)
        middle = somewhere(fan, rng, 0.25)
        centres = middle + rng.normal(0, 0.8 * radius, (clumps, 2))
        spreads = 0.6 * radius * rng.lognormal(0, 0.4, (clumps, 2))
        member = rng.integers(clumps, size=40 * size)
        xy = centres[member] + rng.normal(size=(len(member), 2)) * spreads[member]
        xy = xy[(np.abs(xy - self._middle) < self._reach).all(axis=1)]
        # Side by side along the beams, fish that are under two beams apart look like one.
        abreast = max(0.2 * length, 0.04, 2 * _beam_m(fan, middle) * abs(np.sin(self._course)))
        patches = np.floor(turned(xy, -self._course) / (0.55 * length, abreast))
        xy = xy[np.sort(np.unique(patches, axis=0, return_index=True)[1])]
        return np.asarray(xy[np.cumsum(fan.contains(*xy.T)) <= size])

    def at(self, time_s: float) -> tuple[Poses, Echoes]:
        swing = np.sin(self._wander_rates * time_s + self._phases)
        centres = self._home + self._wander_m * (swing - np.sin(self._phases))
        centres += time_s * self._speeds[:, None] * (np.cos(self._course), np.sin(self._course))
        # Fish that leave on one side, out of view, come back on the other as new fish.
        corner, rows = self._middle - self._reach, np.arange(len(centres))
        laps, within = np.divmod(centres - corner, 2 * self._reach)
        track = 1 + rows + len(rows) * np.abs(laps).sum(axis=1).astype(int)
        poses = Poses(track, corner + within, self._headings + 0.12 * swing[:, 0], self._lengths)
        return poses, self._bodies.echoes(poses, rows, time_s)


class Run:
    """`size` fish that reach the middle of the fan at random times within `duration_s`.

    Most swim to the right, which is upstream. Some go down, and some mill to and fro. With
    `any_heading`, the current does not line them up.
    """

    def __init__(
        self,
        fan: Fan,
        size: int,
        duration_s: float,
        rng: np.random.Generator,
        eels: bool = False,
        any_heading: bool = False,
    ) -> None:
        shortest = max(0.2, 0.025 * fan.end_m)
        length = np.exp(rng.uniform(np.log(shortest), np.log(max(0.9, shortest))))
        self._lengths = (max(length, 0.45) if eels else length) * rng.lognormal(0, 0.17, size)
        self._times_s = rng.uniform(0, duration_s, size)
        # Close to the sonar a fish is longer than the fan is wide.
        nearest = np.clip(3 * self._lengths, fan.start_m + 0.2, fan.start_m + fan.length_m / 2)
        self._ranges = rng.uniform(nearest, fan.end_m - 0.3)
        courses = rng.normal(0, 0.2, size) + np.pi * (rng.random(size) < 0.2)
        courses = rng.uniform(0, 2 * np.pi, size) if any_heading else courses
        speeds = self._lengths.clip(0.35) * rng.uniform(0.6, 2.2, size)
        self._velocities = speeds * np.exp(1j * courses)
        mills = rng.random(size) < 0.15
        self._rates = rng.uniform(0.5, 1.3, (size, 2))
        surge = np.where(mills, rng.uniform(1.2, 2.5, size), rng.uniform(0, 0.4, size))
        self._swings = np.column_stack([surge, rng.uniform(0, 0.25, size)]) / self._rates
        self._phases = rng.uniform(0, 2 * np.pi, (size, 2))
        self._reach_m = fan.end_m + 1
        strength_db = rng.uniform(13, 26) + rng.normal(0, 2, size)
        self._bodies = Bodies(self._lengths, strength_db, rng, eels)

    def at(self, time_s: float) -> tuple[Poses, Echoes]:
        elapsed_s = time_s - self._times_s
        angles = self._rates * elapsed_s[:, None] + self._phases
        swing = (self._swings * (np.sin(angles) - np.sin(self._phases))) @ (1, 1j)
        moved = self._velocities * (elapsed_s + swing)
        # A fish that falls back still faces the way that it is bound.
        veer = (self._swings * self._rates * np.cos(angles))[:, 1]
        heading = np.angle(self._velocities) + np.arctan(veer)
        rows = np.flatnonzero(np.abs(moved) < self._reach_m)
        xy = np.column_stack([moved.real, moved.imag + self._ranges])
        poses = Poses(1 + rows, xy[rows], heading[rows], self._lengths[rows])
        return poses, self._bodies.echoes(poses, rows, time_s)


def _beam_m(fan: Fan, xy: Floats) -> float:
    return float(np.hypot(*xy) * np.ptp(fan.edges()) / fan.beams)
