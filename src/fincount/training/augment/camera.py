"""Make a camera scene look like another site, on another day."""

import cv2
import numpy as np

from fincount.core.arrays import Pixels
from fincount.media.source import as_grey, as_rgb
from fincount.training.augment.scene import (
    BACKGROUND,
    FOLLOWING,
    IMAGE,
    PREVIOUS,
    Rng,
    Scene,
    log_uniform,
    smooth_field,
    write_text,
)

_MOVING = (IMAGE, PREVIOUS, FOLLOWING)


def swap_background(scene: Scene, other: Pixels, rng: Rng) -> None:
    """Trade part of this clip's background for another's. What moves in front of it stays."""
    share = rng.uniform(0.4, 1.0)
    own = scene.layers[BACKGROUND].copy()
    # A fish that lingers is part of its own background, and must not be traded away.
    for x, y, width, height in np.nan_to_num(scene.fish, nan=40):
        around = _box(x, y, width + 4, height + 4)
        if own[around].size and cv2.norm(own[around], scene.layers[IMAGE][around], cv2.NORM_L1) < (
            5 * own[around].size
        ):
            return
    change = cv2.addWeighted(other, share, own, -share, 0, dtype=cv2.CV_16S)
    for layer in scene.layers:
        cv2.add(layer, change, layer, dtype=cv2.CV_8U)


def hold_still(scene: Scene, rng: Rng) -> None:
    """Let some fish linger, so that they also show in the background and in both neighbours."""
    for x, y, width, height in scene.fish[scene.fish[:, 2] > 0]:
        rows, columns = _box(x, y, 1.3 * width, 1.3 * height)
        fish = scene.layers[IMAGE, rows, columns]
        if not fish.size or rng.random() > 0.6:
            continue
        drift = np.array([width, height]) * rng.choice([0, rng.uniform(0, 0.25)])
        for layer, share in ((BACKGROUND, 1.0), (PREVIOUS, 0.3), (FOLLOWING, 0.3)):
            matrix = np.column_stack([np.eye(2), rng.normal(0, share * drift)])
            scene.layers[layer, rows, columns] = cv2.warpAffine(
                fish, matrix, fish.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )


def sway(scene: Scene, rng: Rng) -> None:
    """Weed in a current: the context is bent a little against the picture."""
    width, height = scene.size_wh
    grid_x, grid_y = (
        np.arange(width, dtype=np.float32),
        np.arange(height, dtype=np.float32)[:, None],
    )
    knots, pixels = int(rng.integers(4, 12)), log_uniform(rng, 1, 7)
    where = np.clip(smooth_field(rng, scene.size_wh, 3) + 0.3, 0, 1) * pixels
    across, down = (smooth_field(rng, scene.size_wh, knots) * where for _ in range(2))
    for layer, phase in zip((BACKGROUND, PREVIOUS, FOLLOWING), (rng.normal(), -1, 1), strict=True):
        x, y = grid_x + phase * across, grid_y + 0.5 * phase * down
        scene.layers[layer] = cv2.remap(
            scene.layers[layer], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )


def shake(scene: Scene, rng: Rng) -> None:
    """A bumped or hand-held camera. Its median is a smear, or shows another view."""
    reach = log_uniform(rng, 0.5, 40)
    for layer in (BACKGROUND, PREVIOUS, FOLLOWING):
        if layer == BACKGROUND or rng.random() < 0.8:
            matrix = np.eye(2, 3) + rng.normal(0, reach, (2, 3)) * (0.0006, 0.0006, 1)
            scene.layers[layer] = cv2.warpAffine(
                scene.layers[layer], matrix, scene.size_wh, borderMode=cv2.BORDER_REFLECT
            )
    if rng.random() < 0.6:
        scene.layers[BACKGROUND] = cv2.blur(scene.layers[BACKGROUND], (1 + int(reach),) * 2)


def ripple_light(scene: Scene, rng: Rng) -> None:
    """Sunlight through waves, or a passing cloud."""
    knots, depth = int(log_uniform(rng, 2, 30)), log_uniform(rng, 0.01, 0.09)
    for layer in _MOVING[: 3 if scene.has_context else 1]:
        light = smooth_field(rng, scene.size_wh, knots) * depth + rng.lognormal(0, 1.5 * depth)
        gain = as_rgb(cv2.convertScaleAbs(light, alpha=128))
        cv2.multiply(scene.layers[layer], gain, scene.layers[layer], 1 / 128)


def marine_snow(scene: Scene, rng: Rng) -> None:
    specks = int(log_uniform(rng, 3, 60))
    places = rng.uniform(0, scene.size_wh, (specks, 2))
    drift = rng.normal(0, 12, 2) + rng.normal(0, 5, (specks, 2))
    radii, glow = rng.choice([0, 1, 1, 1, 2, 2, 3], specks), rng.integers(15, 110, specks)
    for layer, step in zip(_MOVING[: 3 if scene.has_context else 1], (0, -1, 1), strict=False):
        snow = np.zeros(scene.size_wh[::-1], np.uint8)
        for place, radius, level in zip(
            (places + step * drift).astype(int), radii, glow, strict=True
        ):
            cv2.circle(snow, place.tolist(), int(radius), (int(level),), -1)
        cv2.add(scene.layers[layer], as_rgb(cv2.GaussianBlur(snow, (3, 3), 0)), scene.layers[layer])


def recolour(scene: Scene, rng: Rng) -> None:
    """Water colour, haze, exposure and night."""
    if rng.random() < 0.12:
        scene.strip = as_rgb(as_grey(scene.strip))
    elif rng.random() < 0.3:
        blend = rng.uniform(-0.6, 1)
        mix = (1 - blend) * np.eye(3) + blend * np.eye(3)[rng.permutation(3)]
        scene.strip = cv2.transform(scene.strip, mix)
    level = np.linspace(0, 1, 256)[:, None] ** (
        log_uniform(rng, 0.65, 1.6) * rng.lognormal(0, 0.1, 3)
    )
    middle = level[np.array(cv2.mean(scene.layers[IMAGE])[:3], int), range(3)]
    level = middle + (level - middle) * log_uniform(rng, 0.55, 1.7)
    if rng.random() < 0.2:
        level[:, 0] *= rng.uniform(0, 0.6)  # Red is the first colour to go with depth.
    if rng.random() < 0.15:
        level = level + rng.uniform(0.2, 0.6) * (rng.uniform(0.4, 1.2) - level)  # Silt or glare.
    level *= rng.lognormal(0, 0.1, 3) * (rng.uniform(0.3, 0.6) if rng.random() < 0.12 else 1)
    scene.strip = cv2.LUT(scene.strip, (255 * level + 0.5).clip(0, 255).astype(np.uint8)[:, None])


def open_water(scene: Scene, rng: Rng) -> None:
    """Melt an empty scene into murk, as behind a fishway's window or far from the bottom."""
    knots = int(log_uniform(rng, 2, 10))
    coarse = cv2.resize(scene.layers[IMAGE], (knots, knots), interpolation=cv2.INTER_AREA)
    scene.layers[:] = cv2.resize(coarse, scene.size_wh, interpolation=cv2.INTER_CUBIC)


def sharpen(scene: Scene, rng: Rng) -> None:
    """Cameras sharpen, and so does shrinking a large picture."""
    amount, soft = rng.uniform(0.4, 1.8), cv2.GaussianBlur(scene.strip, (3, 3), 0)
    scene.strip = cv2.addWeighted(scene.strip, 1 + amount, soft, -amount, 0)


def stamp(scene: Scene, rng: Rng) -> None:
    write_text(
        scene, rng, "{}-{}-{} {}:{}".format(*rng.integers(10, 99, 5)), rng.uniform(0.35, 0.9)
    )


def _box(x: float, y: float, width: float, height: float) -> tuple[slice, slice]:
    return np.s_[
        max(0, int(y - height / 2)) : int(y + height / 2) + 1,
        max(0, int(x - width / 2)) : int(x + width / 2) + 1,
    ]
