"""Paste fish into a scene: lone ones of any size, and schools down to specks."""

import cv2
import numpy as np

from fincount.core.arrays import Floats
from fincount.training.augment.scene import (
    BACKGROUND,
    FOLLOWING,
    IMAGE,
    PREVIOUS,
    Rng,
    Scene,
    blend_in,
    log_uniform,
    moved_boxes,
    turning,
    warp,
)
from fincount.training.augment.sprites import MARGIN, SIDE, Sprite
from fincount.training.store import PixelStore

_SCHOOL_SHARE = 0.45
_LEAST_CONTRAST = 7


def paste_fish(scene: Scene, pixels: PixelStore, sprites: list[Sprite], rng: Rng) -> None:
    """A few unrelated fish, or a school of one or two kinds that swim one way."""
    if rng.random() > _SCHOOL_SHARE:
        for choice in rng.integers(len(sprites), size=rng.integers(1, 5)):
            fish = _Swimmer(pixels, sprites[choice], log_uniform(rng, 14, 190), None, rng)
            fish.swim(scene, rng.uniform(0, scene.size_wh), rng)
        return
    members = int(log_uniform(rng, 4, 40))
    length = log_uniform(rng, 9, min(80, 260 / np.sqrt(members)))
    centre = rng.uniform(0.15, 0.85, 2) * scene.size_wh
    spread = min(length * np.sqrt(members) * rng.uniform(0.35, 1.3), 0.4 * scene.size_wh[0])
    heading = turning(rng, 1, 1.3, 30) if rng.random() < 0.7 else None
    choices = rng.integers(len(sprites), size=2)
    kinds = [
        _Swimmer(pixels, sprites[choices[n % 2]], length * rng.lognormal(0, 0.22), heading, rng)
        for n in range(min(members, 5))
    ]
    for member in range(members):
        kinds[member % len(kinds)].swim(scene, rng.normal(centre, (spread, 0.7 * spread)), rng)


class _Swimmer:
    """A sprite drawn once at one size and heading."""

    def __init__(
        self, pixels: PixelStore, sprite: Sprite, length: float, heading: Floats | None, rng: Rng
    ) -> None:
        if heading is None:
            heading = turning(rng, 1, 1.25, 80 if rng.random() < 0.15 else 25)
        size = np.maximum(length * np.minimum(1, (sprite.aspect, 1 / sprite.aspect)), 3.5)
        self._shape = heading * size
        linear, rgba = self._shape * MARGIN / SIDE, pixels[sprite.slot]
        self._extent = np.ceil(np.abs(self._shape).sum(axis=1) * MARGIN).astype(int) + 1
        if (
            blur := np.maximum(0.4 * SIDE / MARGIN / size, 0.1) * rng.uniform(0.8, 1.8)
        ).max() > 0.6:
            rgba = cv2.GaussianBlur(rgba, (0, 0), sigmaX=blur[0], sigmaY=blur[1])
        matrix = np.column_stack([linear, self._extent / 2 - linear @ (SIDE / 2, SIDE / 2)])
        drawn = warp(rgba, matrix, tuple(self._extent), (128, 128, 128, 0)).astype(np.float32)
        self._alpha, colour = drawn[..., 3:] / 255, drawn[..., :3] - 128
        # Water takes a far fish's colours away.
        grey = colour.mean(axis=2, keepdims=True)
        colour = grey + (colour - grey) * log_uniform(rng, 0.15, 1)
        # A lamp can turn a dark fish bright.
        sign = -1 if rng.random() < 0.12 else 1
        self._colour = (sign * colour * rng.uniform(0.8, 1.2, 3) / sprite.contrast).astype("f4")
        self._contrast = sprite.contrast * log_uniform(rng, 0.35, 1.2)

    def swim(self, scene: Scene, place: Floats, rng: Rng) -> None:
        unit = np.array([[0, 0, 1.0, 1.0]])
        box = moved_boxes(unit, np.column_stack([self._shape, place]), scene.size_wh)
        if not len(box) or _hides_another(box[0], scene.fish):
            return
        scene.fish = np.vstack([scene.fish, box])
        corner = np.round(place - self._extent / 2).astype(int)
        (left, top), (right, bottom) = corner.clip(0), corner + self._extent
        water, clutter = cv2.meanStdDev(scene.layers[IMAGE, top:bottom, left:right])
        # A fish that nobody could see would teach the network to guess.
        contrast = max(self._contrast * rng.lognormal(0, 0.25), _LEAST_CONTRAST + clutter.mean())
        fish = np.float32(contrast) * self._colour + water.ravel().astype(np.float32)
        for layer, move in self._moves(scene, rng).items():
            blend_in(scene.layers[layer], fish, self._alpha, corner + np.round(move).astype(int))

    def _moves(self, scene: Scene, rng: Rng) -> dict[int, Floats]:
        moves: dict[int, Floats] = {IMAGE: np.zeros(2)}
        if scene.has_context:
            still = rng.random() < 0.08
            step = self._shape @ (rng.choice([-1, 1]), rng.normal(0, 0.4))
            step *= log_uniform(rng, 0.04, 1.5) * (0.03 if still else 1)
            moves |= {PREVIOUS: -step, FOLLOWING: step * rng.normal(1, 0.3, 2)}
            if still:
                moves[BACKGROUND] = step * rng.uniform(0, 10)
        return moves


def _hides_another(box: Floats, others: Floats) -> bool:
    reach = np.maximum(0.45 * np.fmax(box[2:], 0.6 * others[:, 2:]), 5)
    return bool((np.abs(others[:, :2] - box[:2]) < reach).all(axis=1).any())
