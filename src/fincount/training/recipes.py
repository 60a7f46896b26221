"""Recipes: the values that set the one training loop to our default or to a paper's method."""

from dataclasses import dataclass, replace
from typing import Literal

from fincount.core.geometry import Sizing
from fincount.model.card import Architecture, CloserLook


@dataclass(frozen=True)
class Schedule:
    """`trapezoid` warms up, holds and cools. `drop` falls tenfold at two thirds. `plateau` halves
    whenever validation stalls or the end nears, and restarts. An epoch is `epoch_factor` times the
    frames."""

    shape: Literal["trapezoid", "constant", "drop", "plateau"]
    learning_rate: float
    epochs: int
    batch: int
    epoch_factor: float = 1.0
    restarts: int = 0


@dataclass(frozen=True)
class Recipe:
    """`after` names the recipe whose trained weights this one starts from. Each batch takes one of
    the `crops` sizes, and as many pixels as a whole batch of the first. With `frozen_stages`, that
    many of the backbone's stages and all of its normalising statistics stay as they start. From
    step `settled_after`, those statistics stay as they are."""

    name: str
    architecture: Architecture
    sizing: Sizing
    schedule: Schedule
    augmentation: Literal["none", "plain", "camera", "sonar", "tarling", "xfish"]
    crops: tuple[int, ...] = (256,)
    after: str | None = None
    aleatoric: bool = False
    balance: float = 0.0
    balance_edges: tuple[float, ...] = (50, 150)
    ranking: Literal["off", "crops", "presence"] = "off"
    clahe: bool = False
    needs_external: bool = False
    frozen_stages: int = 0
    closer_look: CloserLook | None = None
    settled_after: int | None = None
    size_weight: float = 0.25


CAMERA = Recipe(
    "camera",
    Architecture("pyramid", "mobilenetv3_large_100.ra_in1k", stride=8),
    Sizing(min_pixels=416 * 312, max_pixels=512 * 288),
    Schedule("trapezoid", 1.5e-3, epochs=400, batch=32),
    "camera",
    ranking="crops",
    closer_look=CloserLook(),
)
DENSE = replace(
    CAMERA,
    name="dense",
    architecture=replace(CAMERA.architecture, stride=4),
    schedule=replace(CAMERA.schedule, epochs=2000, batch=16),
    augmentation="plain",
    closer_look=None,
)
SONAR = Recipe(
    "sonar",
    Architecture("pyramid", "mobilenetv4_conv_small.e2400_r224_in1k", stride=4),
    Sizing(min_pixels=320 * 576, max_pixels=1_000_000),
    CAMERA.schedule,
    "sonar",
    ranking="crops",
    # Its boxes give lengths in metres.
    size_weight=0.8,
)


def for_cpu(recipe: Recipe) -> Recipe:
    """A CPU has time for few steps, so ours takes smaller ones. Now and then it still needs a
    large crop, to learn what a whole frame looks like."""
    if not recipe.architecture.uses_context:
        return recipe
    crops = tuple(min(side, recipe.crops[0]) for side in (176, 176, 176, 256))
    schedule = replace(recipe.schedule, batch=16, learning_rate=1.2e-3)
    settled_after = 1500 if recipe.augmentation == "camera" else None
    return replace(recipe, crops=crops, schedule=schedule, settled_after=settled_after)


def for_adapting(recipe: Recipe) -> Recipe:
    return at_rate(recipe, 3e-4)


def at_rate(recipe: Recipe, learning_rate: float) -> Recipe:
    """XFish's stage with outside pictures still takes a tenth."""
    rate = learning_rate / 10 if recipe.needs_external else learning_rate
    return replace(recipe, schedule=replace(recipe.schedule, learning_rate=rate))
