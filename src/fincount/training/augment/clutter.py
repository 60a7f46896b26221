"""Things that are not fish, drawn into a scene: weed, drifting litter and fittings."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.training.augment.scene import (
    BACKGROUND,
    IMAGE,
    Rng,
    Scene,
    blend_in,
    log_uniform,
    turning,
)

# Where each layer lies in time: picture, background, previous and following.
_MOMENTS = (0.0, 0.0, -1.0, 1.0)
_ALONG = np.linspace(0, 1, 14)


def weed(scene: Scene, rng: Rng) -> None:
    """Blades and strands, which wave where they are rooted or else drift by."""
    lean, drifts = rng.uniform(0, 2 * np.pi), rng.random() < 0.35
    for _ in range(int(log_uniform(rng, 1, 5))):
        length = log_uniform(rng, 40, 360)
        half_width = max(0.6, length * log_uniform(rng, 0.004, 0.028))
        widths = half_width * rng.lognormal(0, rng.uniform(0, 0.5), len(_ALONG))
        widths *= 1 - rng.uniform(0, 0.9) * _ALONG**2
        waves, bend, phase = rng.uniform(3, 12), rng.uniform(0.1, 0.8), rng.uniform(0, 7)
        pace, angle = log_uniform(rng, 0.15, 2), lean + rng.normal(0, 0.4)
        root = rng.uniform(0, scene.size_wh) - 0.5 * length * _direction(angle)
        step, paint = rng.normal(0, 30, 2) * drifts, _Paint(scene, rng)
        for layer, moment in enumerate(_MOMENTS[: len(scene.layers)]):
            if layer == BACKGROUND and (drifts or pace > 1):
                continue
            shift = pace * (rng.normal(0, 1.5) if layer == BACKGROUND else moment)
            angles = angle + bend * np.sqrt(_ALONG) * np.sin(waves * _ALONG + phase + shift)
            spine = root + moment * step + np.cumsum(_direction(angles), 0) * length / len(_ALONG)
            side = _direction(angles + np.pi / 2) * widths[:, None]
            paint.fill(scene.layers[layer], np.vstack([spine + side, (spine - side)[::-1]]))


def litter(scene: Scene, rng: Rng) -> None:
    """Ragged scraps that tumble through the view."""
    current = rng.normal(0, 15, 2)
    for _ in range(int(log_uniform(rng, 1, 6))):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(5, 14)))
        outline = _direction(angles) * rng.uniform(0.2, 1, (len(angles), 1))
        outline = outline @ turning(rng, log_uniform(rng, 4, 28), 1.4, 180).T
        place, paint = rng.uniform(0, scene.size_wh), _Paint(scene, rng)
        for layer, moment in enumerate(_MOMENTS[: len(scene.layers)]):
            if layer != BACKGROUND:
                tumbled = outline @ turning(rng, 1, 1.2, 40).T if moment else outline
                paint.fill(scene.layers[layer], tumbled + place + moment * current)


def fittings(scene: Scene, rng: Rng) -> None:
    """What people put in front of a camera: bars and ropes, or a row of marks or bolts."""
    paint, place = _Paint(scene, rng), rng.uniform(0, scene.size_wh)
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.08)
    match rng.integers(3):
        case 0:
            size, copies = (log_uniform(rng, 60, 400), log_uniform(rng, 1, 16)), rng.integers(1, 3)
        case 1:
            size, copies = (log_uniform(rng, 6, 40), log_uniform(rng, 1, 3)), rng.integers(1, 8)
        case _:
            size, copies = (log_uniform(rng, 2, 16),) * 2, rng.integers(1, 8)
    corners = _direction(np.pi * np.linspace(0.25, 2.25, 8 if size[0] == size[1] else 4, False))
    outline = corners * size * 0.7 @ np.array([_direction(angle), _direction(angle + np.pi / 2)])
    apart = _direction(angle + rng.normal(np.pi / 2, 0.2)) * (size[1] + log_uniform(rng, 12, 70))
    for copy in range(copies):
        for layer in scene.layers:
            paint.fill(layer, outline + place + (copy - copies // 2) * apart)


def _direction(angles: float | Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


class _Paint:
    """A mottled colour, darker or lighter than the water."""

    def __init__(self, scene: Scene, rng: Rng) -> None:
        water = np.array(cv2.mean(scene.layers[IMAGE, ::8, ::8])[:3])
        change = log_uniform(rng, 15, 110) * rng.choice([-1, -1, 1]) * rng.uniform(0.7, 1.3, 3)
        mottle = rng.normal(0, rng.uniform(1, 16), (5, 5, 1))
        self._colours = (water + change + mottle).astype(np.float32)
        self._blur, self._opacity = log_uniform(rng, 0.4, 1.8), rng.uniform(0.7, 1)

    def fill(self, layer: Pixels, outline: Floats) -> None:
        low = np.floor(outline.min(axis=0) - 3).clip(0).astype(int)
        high = np.ceil(outline.max(axis=0) + 3).clip(max=layer.shape[1::-1]).astype(int)
        if (high > low).all():
            size_wh = (high - low).tolist()
            mask = np.zeros(size_wh[::-1], np.uint8)
            cv2.fillPoly(mask, [(8 * (outline - low)).astype(np.int32)], (255,), cv2.LINE_AA, 3)
            alpha = cv2.GaussianBlur(mask, (0, 0), self._blur) * np.float32(self._opacity / 255)
            blend_in(layer, cv2.resize(self._colours, size_wh), np.asarray(alpha)[..., None], low)
