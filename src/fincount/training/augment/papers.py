"""The augmentation of the two papers, and Tarling's ranked pairs."""

from itertools import combinations

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.media.source import as_grey, as_rgb, resize
from fincount.training.augment.scene import Rng, moved_boxes, turning, warp
from fincount.training.networks import xfish_border
from fincount.training.store import Example, PixelStore

_REMOVED_SHARES = (0.25, 0.5, 0.75)
RANKED_PAIRS = list(combinations((0.0, *_REMOVED_SHARES), 2))


def ranked_pair(stack: Pixels, rng: Rng) -> tuple[Pixels, Pixels]:
    """One of Algorithm 1's six pairs. The second holds no more fish than the first.

    `stack` is (channels, height, width). Crops share the bottom left corner, so they are nested.
    """

    def subregion(removed: float) -> Pixels:
        if not removed:
            return stack
        height, width = stack.shape[1:]
        spare_rows, spare_columns = round(removed * height), round(removed * width)
        crop = stack[:, spare_rows:, : width - spare_columns]
        top, left = rng.integers(spare_rows + 1), rng.integers(spare_columns + 1)
        blank = np.zeros_like(stack)
        target = blank[:, top : top + crop.shape[1], left : left + crop.shape[2]]
        target[:] = crop[:, :, ::-1] if rng.random() < 0.5 else crop
        return blank

    larger, smaller = RANKED_PAIRS[rng.integers(len(RANKED_PAIRS))]
    return subregion(larger), subregion(smaller)


def tarling(pixels: PixelStore, example: Example, other: Example, rng: Rng) -> tuple[Pixels, float]:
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


def clahe(image: Pixels) -> Pixels:
    lab = cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(clipLimit=2, tileGridSize=(16, 8)).apply(lab[..., 0].copy())
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def xfish(image: Pixels, size_wh: tuple[int, int], rng: Rng) -> Pixels:
    """Section II-B: grey, bordered, turned, flipped, shrunk, warped and noisy. Never enlarged."""
    fitted = np.minimum(image.shape[1::-1], size_wh)
    grey = resize(as_grey(image), (int(fitted[0]), int(fitted[1])))
    width, height = (side + 2 * xfish_border(side) for side in size_wh)
    linear = np.diag(rng.uniform(0.9, 1, 2)) @ turning(rng, 1, 1, 20)
    affine = np.eye(3)
    affine[:2] = np.column_stack([linear, np.array([width, height]) / 2 - linear @ fitted / 2])
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    nudged = corners + rng.uniform(-0.05, 0.05, (4, 2)) * (width, height)
    perspective = cv2.getPerspectiveTransform(corners, nudged.astype(np.float32))
    grey = cv2.warpPerspective(grey, perspective @ affine, (width, height))
    noise = rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 8)
    return np.asarray((grey + noise).clip(0, 255), np.uint8)
