"""Point scatterers, of which everything in a simulated scene is made."""

from dataclasses import dataclass

import numpy as np

from fincount.core.arrays import Floats
from fincount.media.sonar.fan import Fan


@dataclass(frozen=True)
class Echoes:
    """Positions (n, 2) in metres, and each one's power over the local clutter."""

    xy: Floats
    power: Floats


def somewhere(fan: Fan, rng: np.random.Generator, margin: float = 0.12) -> Floats:
    distance = fan.start_m + fan.length_m * rng.uniform(margin, 1 - margin)
    bearing = 0.75 * rng.uniform(*fan.edges())
    return np.array([distance * np.sin(bearing), distance * np.cos(bearing)])


def anywhere(fan: Fan, rng: np.random.Generator, count: int) -> Floats:
    ranges, bearings = rng.uniform(fan.start_m, fan.end_m, count), rng.uniform(*fan.edges(), count)
    return np.column_stack([ranges * np.sin(bearings), ranges * np.cos(bearings)])


def turned(xy: Floats, angle: float) -> Floats:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(xy @ np.array([[cos, sin], [-sin, cos]]))


def decibels(level: Floats | float) -> Floats:
    return np.asarray(10 ** (level / 10))
