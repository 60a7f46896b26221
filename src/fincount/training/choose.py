"""Settle a run's recipe: by name, from the starting model, or from what the labels look like."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fincount.analysis.calibrate import CROWD
from fincount.core.errors import FincountError, InputError
from fincount.core.geometry import Sizing, View
from fincount.labels.footage import clips_of
from fincount.labels.labelset import LabelSet
from fincount.media.files import kind_of
from fincount.model.card import Card
from fincount.training.catalogue import recipe_named
from fincount.training.recipes import CAMERA, DENSE, SONAR, Recipe

_FRAMES_MEASURED = 40
_SPACING_CELLS = 4
_SMALL_FISH_PIXELS = 12
_MOST_PIXELS = 24_000_000


def resolve_recipe(
    asked: str | Recipe,
    sets: list[LabelSet],
    splits: list[pd.Series],
    start: Card | None,
    backbone: str | None,
    size_wh: tuple[int, int] | None,
) -> Recipe:
    if not (splits[0] == "train").any():
        raise InputError(sets[0].path, "it has no training rows")
    if isinstance(asked, Recipe):
        recipe = asked
    elif asked != "default":
        recipe = recipe_named(asked)
    elif start:
        recipe = replace(recipe_named(start.provenance.recipe), sizing=start.sizing)
    else:
        recipe = _default_recipe(sets[0], splits[0] == "train")

    architecture = replace(recipe.architecture, backbone=backbone or recipe.architecture.backbone)
    if start:
        if start.architecture.head != architecture.head or backbone not in (
            None,
            start.architecture.backbone,
        ):
            raise FincountError(
                f"{start.name} is another kind of network than {recipe.name} trains"
            )
        architecture = start.architecture
    sizing = recipe.sizing
    if size_wh and min(size_wh) < 64:
        raise FincountError("the working size must be at least 64x64")
    if size_wh and sizing.exact_wh:
        sizing = Sizing(exact_wh=size_wh)
    elif size_wh:
        area = size_wh[0] * size_wh[1]
        sizing = replace(sizing, min_pixels=area, max_pixels=area)
        recipe = replace(recipe, crops=(min(recipe.crops[0], min(size_wh) // 32 * 32),))
    return replace(recipe, architecture=architecture, sizing=sizing)


def _default_recipe(labels: LabelSet, training: pd.Series) -> Recipe:
    """Work at a size that keeps small fish visible and close fish in separate cells."""
    frames = labels.frames[training]
    if kind_of(Path(frames["file"].iloc[0])) == "sonar":
        return SONAR
    marked = frames[frames["located"] & frames["present"]]
    if marked.empty:
        return CAMERA
    measured = marked.index[:: max(1, len(marked) // _FRAMES_MEASURED)]
    first = clips_of(labels, pd.Series(labels.frames.index == measured[0]))[0]
    height, width = next(first.frames(View(), context=False))[1].picture.pixels.shape[:2]

    boxes = [labels.marks_of(item) for item in measured]
    crowded = np.mean([len(each) for each in boxes]) >= CROWD
    recipe = DENSE if crowded else CAMERA
    usual = needed = recipe.sizing.scale((width, height))
    sizes = np.sqrt(np.concatenate(boxes)[:, 2:].prod(axis=1))
    if (sizes > 0).any():
        needed = max(needed, _SMALL_FISH_PIXELS / np.quantile(sizes[sizes > 0], 0.25))
    if crowded:
        gaps = [KDTree(xy := each[:, :2]).query(xy, [2])[0] for each in boxes if len(each) > 1]
        spacing = max(1.0, np.median(np.concatenate(gaps)))
        needed = max(needed, _SPACING_CELLS * recipe.architecture.stride / spacing)
    if needed <= usual:
        return recipe
    pixels = int(min(width * height * min(needed, max(2.0, usual)) ** 2, _MOST_PIXELS))
    return replace(recipe, sizing=Sizing(min_pixels=pixels, max_pixels=pixels))
