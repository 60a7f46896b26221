"""A training sample on its way through augmentation, and how it is cut from a stored frame."""

from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from fincount.core.arrays import Floats, Ints, Pixels
from fincount.model.inputs import stack_planes
from fincount.training.store import Example, PixelStore, Slot

Rng = np.random.Generator
IMAGE, BACKGROUND, PREVIOUS, FOLLOWING = range(4)


@dataclass
class Scene:
    """`layers` is the picture alone, or the picture, background, previous and following frame.

    Boxes are rows (x, y, width, height), with NaN sizes for points. Unless the scene is
    `complete`, it may hold other fish than those in `fish`.
    """

    layers: Pixels
    fish: Floats
    noise: Floats = field(default_factory=lambda: np.empty((0, 4)))
    crowds: Floats = field(default_factory=lambda: np.empty((0, 4)))
    complete: bool = True

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.layers.shape[2], self.layers.shape[1]

    @property
    def has_context(self) -> bool:
        return len(self.layers) > 1

    @property
    def strip(self) -> Pixels:
        """All layers as one tall picture, so that one OpenCV call changes them alike."""
        return self.layers.reshape(-1, *self.layers.shape[2:])

    @strip.setter
    def strip(self, pixels: Pixels) -> None:
        self.layers = pixels.reshape(len(self.layers), -1, *pixels.shape[1:])

    def stack(self) -> Pixels:
        return stack_planes(*self.layers)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def turning(rng: Rng, zoom: float, stretch: float, degrees: float) -> Floats:
    """A 2x2 matrix that zooms, stretches and turns at random, and mirrors half the time."""
    angle, aspect = (
        np.radians(rng.uniform(-degrees, degrees)),
        log_uniform(rng, 1 / stretch, stretch),
    )
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.asarray(turn * (zoom * aspect * rng.choice([-1, 1]), zoom / aspect))


def crop_matrix(
    example: Example, linear: Floats, size: int, rng: Rng, spot: Floats | None = None
) -> Floats:
    """Place a crop over `spot`, or else half the time near a fish or a noise box. It lies as far
    inside the frame as it fits."""
    source = np.array(example.image.shape[1::-1], float)
    reach = np.abs(np.linalg.inv(linear)).max(axis=1) * size / 2
    on_noise = len(example.noise) and (not len(example.fish) or rng.random() < 0.3)
    sights = example.noise if on_noise else example.fish
    if spot is not None:
        centre = spot + rng.uniform(-0.6, 0.6, 2) * reach
    elif len(sights) and rng.random() < (0.6 if example.complete else 0.9):
        centre = sights[rng.integers(len(sights)), :2] + rng.uniform(-0.9, 0.9, 2) * reach
    else:
        centre = rng.uniform(0, source)
    centre = centre.clip(np.minimum(reach, source - reach), np.maximum(reach, source - reach))
    return np.column_stack([linear, size / 2 - linear @ centre])


def whole_matrix(example: Example, size_wh: tuple[int, int], rng: Rng) -> Floats:
    """Fit the whole picture, for labels that do not say where the fish are."""
    source = np.array(example.image.shape[1::-1], float)
    zoom = (size_wh / source).min()
    linear = np.diag([zoom * rng.choice([-1, 1]), zoom]) * rng.uniform(0.88, 1, 2)
    return np.column_stack([linear, np.divide(size_wh, 2) - linear @ source / 2])


def cut(
    pixels: PixelStore,
    slots: list[Slot],
    example: Example,
    matrix: Floats,
    size_wh: tuple[int, int],
) -> Scene:
    image = pixels[slots[IMAGE]]
    # Sonar is black beyond its fan. A camera picture is padded so as to keep its contrast.
    fill = cv2.mean(image[::16, ::16]) if image.ndim == 3 else (0.0,)
    layers = np.stack([warp(pixels[slot], matrix, size_wh, fill) for slot in slots])
    fish, noise = (moved_boxes(boxes, matrix, size_wh) for boxes in (example.fish, example.noise))
    crowds = moved_boxes(example.crowds, matrix, size_wh, least_visible=1e-3)
    return Scene(layers, fish, noise, crowds, example.complete)


def context_slots(example: Example, rng: Rng) -> list[Slot]:
    """The example's layers. Neighbours are at times missing or far off, as at other frame rates."""

    def neighbour(slot: Slot | None) -> Slot:
        if example.background and rng.random() < 0.12:
            return example.clip[rng.integers(len(example.clip))]
        return slot if slot and rng.random() > 0.04 else example.image

    background = example.background or example.image
    return [example.image, background, neighbour(example.previous), neighbour(example.following)]


def warp(
    pixels: Pixels, matrix: Floats, size_wh: tuple[int, int], fill: tuple[float, ...] = (0.0,)
) -> Pixels:
    # OpenCV puts pixel centres at whole numbers; our coordinates put them at halves.
    shift = matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5
    return cv2.warpAffine(
        pixels, np.column_stack([matrix[:, :2], shift]), size_wh, borderValue=fill
    )


def blend_in(layer: Pixels, colour: Floats, alpha: Floats, corner_xy: Ints) -> None:
    """Lay a patch over a picture, as far as it falls inside."""
    x, y = corner_xy.tolist()
    behind = layer[max(y, 0) : max(y + len(alpha), 0), max(x, 0) : max(x + alpha.shape[1], 0)]
    top, left = max(-y, 0), max(-x, 0)
    part = np.s_[top : top + behind.shape[0], left : left + behind.shape[1]]
    behind[:] = (behind + alpha[part] * (colour[part] - behind) + 0.5).clip(0, 255)


def moved_boxes(
    boxes: Floats, matrix: Floats, size_wh: tuple[int, int], least_visible: float = 0.3
) -> Floats:
    """Boxes are cut at the edge and kept while enough shows, as annotators would draw them."""
    if not len(boxes):
        return boxes
    centres = boxes[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    sizes = np.sqrt(boxes[:, 2:] ** 2 @ (matrix[:, :2] ** 2).T)
    low, high = (np.clip(centres + side * sizes / 2, 0, size_wh) for side in (-1, 1))
    boxed = sizes.prod(axis=1) > 0
    shows = (high - low).prod(axis=1) >= least_visible * sizes.prod(axis=1)
    inside = ((centres >= 0) & (centres < size_wh)).all(axis=1)
    moved = np.where(
        boxed[:, None], np.hstack([(low + high) / 2, high - low]), np.hstack([centres, sizes])
    )
    return np.asarray(moved[inside | (boxed & shows)])


def smooth_field(rng: Rng, size_wh: tuple[int, int], knots: int) -> Floats:
    noise = rng.standard_normal((knots, knots), np.float32)
    return np.asarray(cv2.resize(noise, size_wh, interpolation=cv2.INTER_CUBIC))


@cache
def _grain() -> Pixels:
    return np.random.default_rng(0).normal(128, 32, 1 << 23).clip(0, 255).astype(np.uint8)


def degrade(scene: Scene, rng: Rng) -> None:
    """Blur, sensor noise and compression."""
    if rng.random() < 0.2:
        scene.strip = cv2.GaussianBlur(scene.strip, (5, 5), rng.uniform(0.5, 1.4))
    if rng.random() < 0.3 and scene.strip.size < len(_grain()):
        start, level = rng.integers(len(_grain()) - scene.strip.size), log_uniform(rng, 0.7, 6) / 32
        noise = _grain()[start : start + scene.strip.size].reshape(scene.strip.shape)
        scene.strip = cv2.addWeighted(scene.strip, 1, noise, level, -128 * level)
    if rng.random() < 0.12:
        encoded = cv2.imencode(
            ".jpg", scene.strip, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 75))]
        )
        scene.strip = np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_UNCHANGED))


def write_text(scene: Scene, rng: Rng, text: str, scale: float) -> None:
    """Text drawn into the footage, such as a date stamp or a range numeral."""
    place = rng.integers(scene.size_wh).tolist()
    colour = (rng.integers(170, 256) * rng.uniform(0.9, 1, 3)).tolist()
    font, weight = int(rng.choice([0, 2, 3])), 1 + int(scale > 0.7)
    for layer in scene.layers:
        cv2.putText(layer, text, place, font, scale, colour, weight, cv2.LINE_AA)
