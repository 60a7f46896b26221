"""Fish cut out of training frames, to swim through other scenes."""

from dataclasses import dataclass

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.training.augment.scene import (
    BACKGROUND,
    FOLLOWING,
    IMAGE,
    PREVIOUS,
    Rng,
    Scene,
    log_uniform,
    moved_boxes,
    turning,
    warp,
)
from fincount.training.store import Example, PixelStore, Slot

_SIDE = 64
_MARGIN = 1.2
_MOST_SPRITES = 2500
_MOST_FROM_OUTSIDE = 0.25
_AXIS = np.linspace(-_MARGIN, _MARGIN, _SIDE)
_RADIUS = (np.abs(_AXIS) ** 3 + np.abs(_AXIS[:, None]) ** 3) ** (1 / 3)
_WINDOW = np.clip((1.15 - _RADIUS) / 0.2, 0, 1)


@dataclass(frozen=True)
class Sprite:
    """RGBA, where colour is the difference from the water behind the fish, plus 128."""

    slot: Slot
    aspect: float


def cut_sprites(
    pixels: PixelStore, examples: list[Example], crops: list[Example], rng: Rng
) -> list[Sprite]:
    """From boxed fish that stand out from their background, and from outside pictures of fish."""
    found: list[tuple[Pixels, float]] = []
    boxed = [
        (e, box) for e in examples if e.background and len(e.image.shape) == 3 for box in e.fish
    ]
    for choice in rng.permutation(len(boxed))[: 2 * _MOST_SPRITES]:
        example, box = boxed[choice]
        low, high = (box[:2] + side * box[2:] * _MARGIN / 2 for side in (-1, 1))
        if not (
            box[2:].min() >= 12 and low.min() >= 0 and (high < example.image.shape[1::-1]).all()
        ):
            continue
        overlaps = np.abs(example.fish[:, :2] - box[:2]) < (example.fish[:, 2:] + box[2:]) / 2
        if overlaps.all(axis=1).sum() == 1 and example.background:
            window = np.s_[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])]
            fish, water = (_square(pixels[s][window]) for s in (example.image, example.background))
            found += _matte(fish, water, box[2] / box[3])
    for crop in crops[: int(_MOST_FROM_OUTSIDE * 2 * _MOST_SPRITES)]:
        if len(crop.image.shape) == 3:
            fish = _square(pixels[crop.image])
            water = np.broadcast_to(np.median(fish[_RADIUS > 1], axis=0), fish.shape)
            found += _matte(fish, water, crop.image.shape[1] / crop.image.shape[0])
    return [Sprite(pixels.add(rgba), aspect) for rgba, aspect in found]


def _square(pixels: Pixels) -> Floats:
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)


def _matte(fish: Floats, water: Floats, aspect: float) -> list[tuple[Pixels, float]]:
    """The cut-out, or nothing if the fish does not differ clearly from what surrounds it."""
    change = cv2.GaussianBlur(np.abs(fish - water).max(axis=2), (0, 0), 1.2)
    body, around = change[_RADIUS < 0.55].mean(), change[_RADIUS > 1.05].mean()
    if body < max(9, 2.2 * around):
        return []
    alpha = np.clip((change - 1.3 * around) / (0.8 * body - 1.3 * around), 0, 1).astype(np.float32)
    alpha = cv2.morphologyEx(alpha, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)) * _WINDOW
    colour = fish - water.mean(axis=(0, 1)) + 128
    return [(np.dstack([colour, 255 * alpha]).clip(0, 255).astype(np.uint8), float(aspect))]


def paste_fish(scene: Scene, pixels: PixelStore, sprites: list[Sprite], rng: Rng) -> None:
    """A few unrelated fish, or now and then a school of one kind."""
    school = rng.random() < 0.12
    kinds = [sprites[i] for i in rng.integers(len(sprites), size=3)]
    members = int(log_uniform(rng, 5, 70)) if school else int(rng.integers(1, 4))
    school_length = log_uniform(rng, 16, min(50, 220 / np.sqrt(members)))
    centre, spread = (
        rng.uniform(0, scene.size_wh),
        school_length * np.sqrt(members) * rng.uniform(0.5, 1.2),
    )
    heading, tint = turning(rng, 1, 1.15, 25), _tint(rng)
    for member in range(members):
        if school:
            length = school_length * rng.lognormal(0, 0.15)
            place = rng.normal(centre, spread)
        else:
            heading, tint = turning(rng, 1, 1.15, 25), _tint(rng)
            length, place = log_uniform(rng, 20, 120), rng.uniform(0, scene.size_wh)
        if (
            not (np.abs(scene.fish[:, :2] - place) < np.fmax(scene.fish[:, 2:], 0.6 * length) / 2)
            .all(1)
            .any()
        ):
            sprite = kinds[member % len(kinds)]
            size = length * np.minimum(1, (sprite.aspect, 1 / sprite.aspect))
            _swim(scene, pixels[sprite.slot], heading * size, place, tint, rng)


def _tint(rng: Rng) -> Floats:
    """Haze lowers a fish's contrast; a lamp can turn a dark fish bright."""
    return (
        rng.uniform(0.85, 1.15, 3) * log_uniform(rng, 0.7, 1.4) * (-1 if rng.random() < 0.12 else 1)
    )


def _swim(scene: Scene, rgba: Pixels, shape: Floats, place: Floats, tint: Floats, rng: Rng) -> None:
    """`shape` maps the unit box to the fish's box."""
    box = moved_boxes(np.array([[0, 0, 1.0, 1.0]]), np.column_stack([shape, place]), scene.size_wh)
    if not len(box):
        return
    scene.fish = np.vstack([scene.fish, box])
    linear = shape * _MARGIN / _SIDE
    extent = np.ceil(np.abs(shape).sum(axis=1) * _MARGIN).astype(int) + 1
    if np.abs(linear).max() < 0.5:
        rgba = cv2.GaussianBlur(rgba, (0, 0), 0.4 / np.abs(linear).max())
    matrix = np.column_stack([linear, extent / 2 - linear @ (_SIDE / 2, _SIDE / 2)])
    drawn = warp(rgba, matrix, tuple(extent), (128, 128, 128, 0)).astype(np.float32)
    alpha, colour = drawn[..., 3:] / 255, (drawn[..., :3] - 128) * tint.astype(np.float32)

    moves: dict[int, Floats] = {IMAGE: np.zeros(2)}
    if scene.has_context:
        still = rng.random() < 0.08
        step = shape @ (rng.choice([-1, 1]), rng.normal(0, 0.4)) * log_uniform(rng, 0.04, 1.2)
        step *= 0.03 if still else 1
        moves |= {PREVIOUS: -step, FOLLOWING: step * rng.normal(1, 0.3, 2)}
        if still:
            moves[BACKGROUND] = np.zeros(2)
    for layer, move in moves.items():
        corner = np.round(place + move - extent / 2).astype(int)
        (left, top), (right, bottom) = corner.clip(0), (corner + extent).clip(max=scene.size_wh)
        if right > left and bottom > top:
            behind = scene.layers[layer, top:bottom, left:right]
            part = np.s_[top - corner[1] : bottom - corner[1], left - corner[0] : right - corner[0]]
            fish = colour[part] + np.array(cv2.mean(behind)[:3], np.float32)
            behind[:] = (behind + alpha[part] * (fish - behind)).clip(0, 255)
