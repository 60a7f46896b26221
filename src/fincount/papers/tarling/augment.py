"""The paper's augmentation."""

import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.media.source import as_rgb
from fincount.training.augment.scene import Rng, moved_boxes, turning, warp
from fincount.training.store import Example, PixelStore


def augmented(
    pixels: PixelStore, example: Example, other: Example, rng: Rng
) -> tuple[Pixels, float]:
    """A synthetic frame and its count. Nothing is rescaled. `other` lends a backdrop or noise."""
    image = as_rgb(pixels[example.image])
    if not (example.located and other.located):
        return image[:, :: rng.choice([-1, 1])], example.count
    size = np.array(image.shape[1::-1])
    size_wh = int(size[0]), int(size[1])
    linear = turning(rng, 1, 1, 8 if rng.random() < 0.4 else 0)
    shift = rng.uniform(-0.15, 0.15, 2) * size * (rng.random() < 0.5)
    matrix = np.column_stack([linear, size / 2 - linear @ size / 2 + shift.round()])
    image, fish = (
        warp(image, matrix, size_wh),
        moved_boxes(example.fish * (1, 1, 0, 0), matrix, size_wh),
    )

    donor = as_rgb(pixels[other.image])
    choice = rng.random()
    if choice < 0.4:
        extent = (rng.uniform(0.4, 0.9, 2) * size).astype(int)
        on_blank = choice < 0.2
        backdrop = np.zeros_like(image) if on_blank else donor.copy()
        behind = other.fish[: 0 if on_blank else None]
        return _paste(image, fish, rng.integers(size - extent + 1), extent, backdrop, behind, rng)
    if choice < 0.7 and len(other.noise):
        box = other.noise[rng.integers(len(other.noise))]
        low, high = (np.clip(box[:2] + side * box[2:] / 2, 0, size) for side in (-1, 1))
        if (high - low >= 1).all():
            corner, extent = low.astype(int), (high - low).astype(int)
            return _paste(donor, other.fish, corner, extent, image, fish, rng)
    return image, len(fish)


def _paste(
    source: Pixels,
    source_fish: Floats,
    corner: Pixels,
    extent: Pixels,
    target: Pixels,
    target_fish: Floats,
    rng: Rng,
) -> tuple[Pixels, float]:
    """The patch brings its own fish and hides those behind it."""
    place = rng.integers(target.shape[1::-1] - extent + 1)

    def window(start: Pixels) -> tuple[slice, slice]:
        return np.s_[start[1] : start[1] + extent[1], start[0] : start[0] + extent[0]]

    def within(fish: Floats, start: Pixels) -> int:
        return int(((fish[:, :2] >= start) & (fish[:, :2] < start + extent)).all(axis=1).sum())

    target[window(place)] = source[window(corner)]
    return target, len(target_fish) - within(target_fish, place) + within(source_fish, corner)
