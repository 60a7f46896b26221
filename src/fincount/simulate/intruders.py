"""Things in a simulated scene that are mistaken for fish."""

from dataclasses import dataclass

import numpy as np

from fincount.core.arrays import Floats
from fincount.media.sonar.fan import Fan
from fincount.simulate.echoes import Echoes, anywhere, decibels, somewhere, turned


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
    length, girth = rng.uniform(1.3, 2.6), rng.uniform(0.025, 0.08)
    along = rng.uniform(-0.5, 0.5, 260)
    across = rng.normal(0, girth, len(along)) * (1.1 - 3.6 * along**2)
    body = np.column_stack([along * length, across + rng.normal(0, 0.35) * along**2])
    patchy = np.exp(rng.uniform(0, 1.3) * np.sin(along * rng.uniform(5, 14) + rng.uniform(0, 6)))
    power = 10 ** (rng.uniform(15, 30) / 10) * length / len(along) * patchy * (1.1 - 4 * along**2)
    shape = Echoes(turned(body, rng.normal(0, 0.45)), 2 * power)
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


def bubbles(fan: Fan, rng: np.random.Generator) -> Intruder:
    """The haze of a splash or a wake. It is as bright as a tight school, but has no bodies."""
    spread = rng.uniform((0.25, 0.12), (1.3, 0.35))
    xy = turned(rng.normal(0, spread, (rng.integers(300, 2500), 2)), rng.normal(0, 0.15))
    haze = Echoes(xy, np.full(len(xy), 0.003 * decibels(rng.uniform(13, 26))))
    return Intruder(haze, somewhere(fan, rng, 0.25), rng.normal(0, 0.04, 2), rng.uniform(0, 0.03))


def debris(fan: Fan, rng: np.random.Generator) -> Intruder:
    """A tangle of weed or a branch: a crooked line with no body."""
    steps = turned(rng.normal((0, 0.012), 0.02, (rng.integers(50, 120), 2)), rng.normal(0, 0.7))
    line = np.cumsum(steps, axis=0)
    power = 10 ** (rng.uniform(8, 18) / 10) * 0.02 * rng.lognormal(0, 0.7, len(line))
    return Intruder(Echoes(line - line.mean(0), power), somewhere(fan, rng), rng.normal(0, 0.1, 2))


class Riverside:
    """What a river holds besides fish: stones as bright as fish, weed that sways, and specks and
    bubbles that drift downstream, to the left."""

    def __init__(self, fan: Fan, rng: np.random.Generator) -> None:
        self._rng, self._width_m = rng, 2 * fan.end_m * np.sin(max(map(abs, fan.edges())))
        stones, plants = int(rng.choice([0, 3, 10, 30])), int(rng.choice([0, 0, 2, 5]))
        line = np.linspace(-0.5, 0.5, 40)[:, None]
        lengths = np.exp(rng.uniform(np.log(0.05), np.log(0.9), stones))
        shapes = (line + 1j * rng.normal(0, 0.05, (40, stones))) * lengths
        shapes *= np.exp(1j * rng.normal(0, 0.5, stones))
        self._stones = shapes + anywhere(fan, rng, stones) @ (1, 1j)
        self._stone_power = decibels(rng.uniform(6, 24, stones)) * lengths / 40
        self._stone_power = self._stone_power * rng.lognormal(-0.3, 0.6, shapes.shape)
        self._roots = anywhere(fan, rng, plants) @ (1, 1j)
        fronds = rng.normal((-0.012, 0), 0.014, (60, plants, 2)).cumsum(axis=0) @ (1, 1j)
        self._fronds, self._sways = fronds, rng.uniform((0.03, 1, 0), (0.3, 4, 7), (plants, 3)).T
        self._frond_power = decibels(rng.uniform(4, 13, plants)) * rng.lognormal(-4.5, 0.7, (60, 1))
        specks = int(rng.choice([0, 0, 5, 25, 120]))
        self._specks = anywhere(fan, rng, specks) * (0, 1) + rng.random((specks, 1)) * (9, 0)
        self._speck_power = rng.uniform(0.03, rng.uniform(0.1, 0.5), specks)
        self._current = rng.uniform(0.1, 1) * rng.normal(1, 0.15, specks)

    def at(self, time_s: float) -> Echoes:
        reach, rate, phase = self._sways
        plants = self._roots + self._fronds * np.exp(1j * reach * np.sin(rate * time_s + phase))
        x = (self._specks[:, 0] - self._current * time_s) % self._width_m - self._width_m / 2
        places = np.r_[self._stones.ravel(), plants.ravel(), x + 1j * self._specks[:, 1]]
        flicker = self._rng.lognormal(0, 0.2, self._stones.shape[1])
        powers = (self._stone_power * flicker).ravel(), self._frond_power.ravel(), self._speck_power
        return Echoes(np.column_stack([places.real, places.imag]), np.concatenate(powers))
