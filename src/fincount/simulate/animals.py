"""What moves through a simulated scene: fish, and things that are mistaken for them."""

from dataclasses import dataclass

import numpy as np

from fincount.core.arrays import Floats
from fincount.media.sonar.fan import Fan

_BODY = np.linspace(-0.5, 0.5, 31)
# A fish echoes most from its swim bladder and head, and little from its tail.
_BODY_ECHO = np.exp(-0.5 * ((_BODY - 0.05) / 0.22) ** 2)


@dataclass(frozen=True)
class Echoes:
    """Point scatterers: positions (n, 2) in metres, and each one's power over the local clutter."""

    xy: Floats
    power: Floats


def somewhere(fan: Fan, rng: np.random.Generator, margin: float = 0.12) -> Floats:
    distance = fan.start_m + fan.length_m * rng.uniform(margin, 1 - margin)
    bearing = 0.75 * rng.uniform(*fan.edges())
    return np.array([distance * np.sin(bearing), distance * np.cos(bearing)])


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
        n = len(self._home)
        self._lengths = length * rng.lognormal(0, 0.14, n)
        self._speeds = np.zeros(n)
        if not lingers:
            self._speeds += rng.choice([-1, 1]) * rng.uniform(0.1, 0.6) * rng.normal(1, 0.1, n)
        self._wander_m = length * (rng.uniform(0.02, 0.5) if lingers else rng.uniform(0.1, 0.6))
        self._wander_rates = rng.uniform(0.2, 0.9, (n, 2))
        self._phases = rng.uniform(0, 2 * np.pi, (n, 2))
        self._headings = rng.normal(course, 0.3) + rng.normal(0, rng.uniform(0.05, 0.35), n)
        self._strength_db = rng.uniform(12, 27) + rng.normal(0, rng.uniform(1, 3), n)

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
        patches = np.floor(_turned(xy, -self._course) / (0.55 * length, abreast))
        xy = xy[np.sort(np.unique(patches, axis=0, return_index=True)[1])]
        return np.asarray(xy[np.cumsum(fan.contains(*xy.T)) <= size])

    def at(self, time_s: float) -> tuple[Floats, Echoes]:
        """The centre of each fish, and the echoes of them all."""
        swing = np.sin(self._wander_rates * time_s + self._phases)
        centres = self._home + self._wander_m * (swing - np.sin(self._phases))
        # Fish that leave on one side, out of view, come back on the other.
        centres += time_s * self._speeds[:, None] * (np.cos(self._course), np.sin(self._course))
        corner = self._middle - self._reach
        centres = corner + (centres - corner) % (2 * self._reach)
        headings = self._headings + 0.12 * swing[:, 0]
        along = np.column_stack([np.cos(headings), np.sin(headings)]) * self._lengths[:, None]
        bodies = centres[:, None] + _BODY[:, None] * along[:, None]
        flicker_db = self._rng.normal(0, 1.5, len(centres))
        strength = 10 ** (np.maximum(self._strength_db + flicker_db, 9) / 10)
        power = (strength * self._lengths / len(_BODY))[:, None] * _BODY_ECHO
        return centres, Echoes(bodies.reshape(-1, 2), power.ravel())


@dataclass(frozen=True)
class Intruder:
    """Something that is not a fish. It drifts to and fro, and a cast net also spreads."""

    shape: Echoes
    centre: Floats
    drift: Floats
    growth: float = 0.0

    def at(self, time_s: float) -> Echoes:
        reach = 6 * np.sin(time_s / 6)
        xy = self.centre + self.drift * reach + self.shape.xy * (1 + self.growth * reach)
        return Echoes(xy, self.shape.power)


def dolphin(fan: Fan, rng: np.random.Generator) -> Intruder:
    length, girth = rng.uniform(0.95, 2.4), rng.uniform(0.015, 0.05)
    along = rng.uniform(-0.5, 0.5, 260)
    across = rng.normal(0, girth, len(along)) * (1.1 - 3.6 * along**2)
    body = np.column_stack([along * length, across + rng.normal(0, 0.35) * along**2])
    patchy = np.exp(rng.uniform(0, 1.3) * np.sin(along * rng.uniform(5, 14) + rng.uniform(0, 6)))
    power = 10 ** (rng.uniform(15, 30) / 10) * length / len(along) * patchy * (1.1 - 4 * along**2)
    shape = Echoes(_turned(body, rng.normal(0, 0.45)), 2 * power)
    return Intruder(shape, somewhere(fan, rng), rng.normal(0, (0.25, 0.08)))


def cast_net(fan: Fan, rng: np.random.Generator) -> Intruder:
    """A ring of lead weights that trail bubbles, seen best where it faces the sonar."""
    radius, weights = rng.uniform(0.8, 3.2), rng.integers(50, 160)
    angles = rng.uniform(0, 2 * np.pi, weights)
    ring = radius * (1 + 0.08 * np.sin(3 * angles + rng.uniform(0, 6)))
    knots = np.column_stack([ring * np.cos(angles) * rng.uniform(0.6, 1), ring * np.sin(angles)])
    knots += rng.normal(0, rng.uniform(0.02, 0.12), knots.shape)
    facing = np.abs(np.sin(angles)) ** rng.uniform(0, 3)
    xy = np.repeat(knots, 6, axis=0) + rng.normal(0, (0.04, 0.025), (6 * len(knots), 2))
    level = 10 ** (rng.uniform(13, 26) / 10) * 0.02
    power = np.repeat(level * facing * rng.lognormal(0, 1, weights), 6)
    # The splash is a haze of bubbles. In lumps, it would pass for a tight school.
    splash = rng.normal((0, -radius), (0.4 * radius, 0.2), (rng.integers(0, 2500), 2))
    shape = Echoes(np.vstack([xy, splash]), np.r_[power, np.full(len(splash), 0.15 * level)])
    return Intruder(shape, somewhere(fan, rng, 0.25), rng.normal(0, 0.03, 2), rng.uniform(0, 0.03))


def debris(fan: Fan, rng: np.random.Generator) -> Intruder:
    """A tangle of weed or a branch: a crooked line with no body."""
    steps = _turned(rng.normal((0, 0.012), 0.02, (rng.integers(50, 120), 2)), rng.normal(0, 0.7))
    line = np.cumsum(steps, axis=0)
    power = 10 ** (rng.uniform(8, 18) / 10) * 0.02 * rng.lognormal(0, 0.7, len(line))
    return Intruder(Echoes(line - line.mean(0), power), somewhere(fan, rng), rng.normal(0, 0.1, 2))


def _beam_m(fan: Fan, xy: Floats) -> float:
    return float(np.hypot(*xy) * np.ptp(fan.edges()) / fan.beams)


def _turned(xy: Floats, angle: float) -> Floats:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(xy @ np.array([[cos, sin], [-sin, cos]]))
