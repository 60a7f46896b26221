"""The counting line, and which side of it is upstream."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fincount.core.arrays import Bools, Floats
from fincount.core.errors import FincountError

Direction = Literal["left", "right", "up", "down"]
Line = tuple[float, float, float, float]

# As the picture is shown, with y downwards.
_WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_LEAST_COSINE = 0.1


def check_gate(upstream: str, line: Line | None) -> None:
    if upstream not in _WAYS:
        raise FincountError(f"upstream is left, right, up or down, not {upstream!r}")
    if line is None:
        return
    step = np.subtract(line[2:], line[:2])
    if not np.isfinite(step).all() or not step.any():
        raise FincountError("a line needs two different ends")
    if abs(np.dot(step[::-1], _WAYS[upstream])) < _LEAST_COSINE * np.hypot(*step):
        raise FincountError(f"the line runs along the current: fish that go {upstream} never cross")


@dataclass(frozen=True)
class Gate:
    """A line through `middle` that reaches `reach` each way. `normal` is a unit step upstream."""

    middle: tuple[float, float]
    normal: tuple[float, float]
    reach: float = np.inf

    @classmethod
    def of(cls, upstream: Direction, line: Line | None, corners: Floats) -> Gate:
        """`corners` are the picture's top left and bottom right, in source units. Without a `line`,
        the gate stands across the middle."""
        way = _WAYS[upstream] * np.sign(corners[1] - corners[0])
        if line is None:
            return cls(_pair(corners.mean(axis=0)), _pair(way))
        ends = np.reshape(line, (2, 2))
        x, y = ends[1] - ends[0]
        normal = np.array([y, -x]) / np.hypot(x, y)
        normal *= np.sign(normal @ way)
        return cls(_pair(ends.mean(axis=0)), _pair(normal), float(np.hypot(x, y) / 2))

    def beyond(self, xy: Floats) -> Floats:
        """How far upstream of the line each point is."""
        return np.asarray((xy - np.array(self.middle)) @ self.normal)

    def along(self, xy: Floats) -> Floats:
        """Where each point is along the line, from its middle."""
        return np.asarray((xy - np.array(self.middle)) @ (self.normal[1], -self.normal[0]))

    def at(self, along: Floats) -> Floats:
        """The points of the line that are so far `along` it."""
        return np.asarray(self.middle + along[..., None] * (self.normal[1], -self.normal[0]))

    def spans(self, xy: Floats) -> Bools:
        return np.abs(self.along(xy)) <= self.reach

    def ends(self, corners: Floats) -> Floats | None:
        """The ends (2, 2) of the part that is inside the picture, or None if it lies outside."""
        low, high = np.sort(corners, axis=0) - self.middle
        first, last = -self.reach, self.reach
        for step, near, far in zip((self.normal[1], -self.normal[0]), low, high, strict=True):
            if abs(step) > 1e-9:
                enters, leaves = sorted((near / step, far / step))
                first, last = max(first, enters), min(last, leaves)
            elif not near < 0 < far:
                return None
        return self.at(np.array([first, last])) if first < last else None


def _pair(values: Floats) -> tuple[float, float]:
    return float(values[0]), float(values[1])
