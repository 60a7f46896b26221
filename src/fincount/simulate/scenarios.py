"""What to simulate, and how scenes are drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fincount.simulate.beds import Bed

MAX_SCHOOL = 500
_RIVER_FPS = 10
_SECONDS_A_FISH = 4
_TRAINING_FRAMES = 7


@dataclass(frozen=True)
class Scenario:
    """Whatever is not set here is drawn from the seed.

    `fish` is the size of the school in view or, in a `river`, the number that pass one by one.
    """

    fish: int
    frames: int
    lingers: bool = False
    course: float = 0.0
    dolphins: int = 0
    nets: int = 0
    debris: int = 0
    bubbles: int = 0
    window_m: tuple[float, float] | None = None
    beams: int | None = None
    fps: float | None = None
    river: bool = False
    eels: bool = False
    any_heading: bool = False
    rough: bool = False
    bed: Bed | None = None
    split: str = ""


def draw_scenario(quantile: float, frames: int, rng: np.random.Generator) -> Scenario:
    """A fifth of scenes are empty and few are crowded, like the mullet data (a mean near 42)."""
    return Scenario(
        fish=0 if quantile < 0.2 else round(MAX_SCHOOL ** (((quantile - 0.2) / 0.8) ** 1.35)),
        frames=frames,
        lingers=rng.random() < 0.3,
        # A sonar is aimed across the current, so most fish cross its beams.
        course=rng.uniform(-np.pi / 2, np.pi / 2) if rng.random() < 0.4 else 0.0,
        dolphins=int(rng.integers(1, 4)) if rng.random() < 0.3 else 0,
        nets=int(rng.random() < 0.17),
        debris=int(rng.random() < 0.15),
    )


def draw_river(quantile: float, frames: int, rng: np.random.Generator) -> Scenario:
    """A run of fish at a rate that tracking needs, with one every few seconds on average."""
    return Scenario(
        fish=int(rng.poisson((0.4 + 1.2 * quantile) * frames / _RIVER_FPS / _SECONDS_A_FISH)),
        frames=frames,
        debris=int(rng.random() < 0.2),
        fps=_RIVER_FPS,
        river=True,
        eels=rng.random() < 0.15,
        rough=True,
    )


def draw_training_scene(
    quantile: float, river: bool, rng: np.random.Generator, beds: Sequence[Bed]
) -> Scenario:
    """A short scene to train on. Hard cases are far more common here than in any water."""
    bed = beds[int(rng.integers(len(beds)))].varied(rng) if beds else None
    fps = float(rng.choice([1, 2, 3, 3]))
    if river:
        return replace(
            draw_river(quantile, _TRAINING_FRAMES, rng),
            fish=0 if quantile < 0.12 else round(2 * 12**quantile),
            fps=fps,
            bubbles=int(rng.random() < 0.08),
            any_heading=rng.random() < 0.35,
            bed=bed if rng.random() < 0.4 else None,
        )
    return replace(
        draw_scenario(0.1 + 0.9 * quantile, _TRAINING_FRAMES, rng),
        course=rng.choice([0, 0, np.pi / 2, *rng.uniform(-np.pi / 2, np.pi / 2, 2)]),
        fps=fps,
        dolphins=int(rng.integers(4)),
        bubbles=int(rng.random() < 0.3),
        rough=rng.random() < 0.3,
        bed=bed if rng.random() < 0.1 else None,
    )
