"""The default recipes' augmentation: which changes each kind of footage gets, and how often."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.media.source import as_rgb
from fincount.training.augment import camera, clutter, sonar
from fincount.training.augment.paste import paste_fish
from fincount.training.augment.scene import (
    Rng,
    Scene,
    context_slots,
    crop_matrix,
    cut,
    degrade,
    log_uniform,
    turning,
    warp,
    whole_matrix,
)
from fincount.training.augment.sprites import make_sprites
from fincount.training.data import TrainingData
from fincount.training.motion import CELL
from fincount.training.recipes import Recipe
from fincount.training.store import Example

# augmentation: (least zoom, most zoom, stretch, degrees, share of samples without context)
_GEOMETRY = {
    "camera": (0.47, 1.6, 1.2, 10, 0.33),
    "sonar": (0.5, 1.6, 1.15, 6, 0),
    "plain": (0.93, 1.08, 1.02, 0, 0.15),
}


class Augmenter:
    def __init__(self, recipe: Recipe, data: TrainingData, rng: Rng) -> None:
        self._augmentation, self._pixels = recipe.augmentation, data.pixels
        self._stride = recipe.architecture.stride
        self._sprites = []
        if self._augmentation == "camera":
            crops = [example for example in data.external if example.present]
            self._sprites = make_sprites(data.pixels, data.labelled, crops, rng)
        # Backgrounds with no fish resting in them.
        self._backdrops = [
            example
            for example in data.labelled
            if example.background and example.empty and len(example.image.shape) == 3
        ]

        # A few sites show too few kinds of clutter, and photographs of anything show them all.
        self._photographs = [e for e in data.external if not e.present and len(e.image.shape) == 3]

    def crop(self, example: Example, side: int, rng: Rng) -> Scene:
        linear = self._turning(rng)
        if self._augmentation == "camera":
            linear = _showing_whole_fish(linear, example, side, rng)
        matrix = crop_matrix(example, linear, side, rng)
        return self._scene(example, matrix, (side, side), rng, may_relabel=True)

    def liveliest(self, example: Example, side: int, rng: Rng) -> tuple[Scene, Floats]:
        """A crop that holds the frame's strongest motion, which is its fish if it has any."""
        motion = example.motion
        spot = None if motion is None else (np.array(cv2.minMaxLoc(motion)[3]) + 0.5) * CELL
        matrix = crop_matrix(example, self._turning(rng), side, rng, spot)
        return self._hinted(example, matrix, (side, side), rng)

    def whole(self, example: Example, size_wh: tuple[int, int], rng: Rng) -> tuple[Scene, Floats]:
        return self._hinted(example, whole_matrix(example, size_wh, rng), size_wh, rng)

    def _hinted(
        self, example: Example, matrix: Floats, size_wh: tuple[int, int], rng: Rng
    ) -> tuple[Scene, Floats]:
        """A scene, and by cell the log odds of where its unmarked fish is, so that the network
        need not search for it. A scene that is shown as a still gets them too."""
        columns, rows = (-(-side // self._stride) for side in size_wh)
        odds = np.ones((rows, columns), np.float32)
        if example.motion is not None:
            by_cell = matrix * (CELL, CELL, 1) / self._stride
            odds = np.maximum(warp(example.motion, by_cell, (columns, rows)), 0.5)
        scene = self._scene(example, matrix, size_wh, rng, may_relabel=False)
        return scene, 2 * np.log(odds / odds.max())

    def _turning(self, rng: Rng) -> Floats:
        least, most, stretch, degrees, _ = _GEOMETRY[self._augmentation]
        linear = turning(rng, log_uniform(rng, least, most), stretch, degrees)
        if self._augmentation == "plain":
            linear = np.linalg.matrix_power([[0, -1], [1, 0]], rng.integers(4)) @ linear
        return linear

    def _scene(
        self,
        example: Example,
        matrix: Floats,
        size_wh: tuple[int, int],
        rng: Rng,
        may_relabel: bool,
    ) -> Scene:
        in_motion = example.background or example.previous or example.following
        # A camera still also plays a video in which nothing, or only the camera, moves.
        chance = (
            1 - _GEOMETRY[self._augmentation][4]
            if in_motion
            else 0.2 * (self._augmentation == "camera")
        )
        slots = context_slots(example, rng) if rng.random() < chance else [example.image]
        scene = cut(self._pixels, slots, example, matrix, size_wh)
        if self._augmentation == "sonar":
            sonar.render(scene, rng, may_relabel)
        else:
            scene.strip = as_rgb(scene.strip)
            if self._augmentation == "camera":
                self._move_to_another_site(scene, example, rng, may_relabel)
            else:
                scene.strip = (scene.strip * np.float32(rng.uniform(0.85, 1))).astype(np.uint8)
        return scene

    def _backdrop(self, size_wh: tuple[int, int], rng: Rng) -> Pixels:
        dry = bool(self._photographs) and rng.random() < 0.5
        pool = self._photographs if dry else self._backdrops
        other = pool[rng.integers(len(pool))]
        cover = max(np.divide(size_wh, other.image.shape[1::-1]))
        linear = turning(rng, cover * rng.uniform(1, 1.7), 1, 0) * rng.choice([1, 1, -1])
        matrix = crop_matrix(other, linear, max(size_wh), rng)
        slots = [other.background or other.image]
        (pixels,) = cut(self._pixels, slots, other, matrix, size_wh).layers
        haze = rng.uniform(0.25, 0.7) if dry else 0
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=1 - haze, beta=125 * haze))

    def _move_to_another_site(
        self, scene: Scene, example: Example, rng: Rng, may_relabel: bool
    ) -> None:
        if scene.has_context and example.background and self._backdrops and rng.random() < 0.55:
            camera.swap_background(scene, self._backdrop(scene.size_wh, rng), rng)
        if scene.has_context and rng.random() < 0.12:
            camera.hold_still(scene, rng)
        if scene.has_context and rng.random() < 0.25:
            camera.sway(scene, rng)
        pastes = may_relabel and self._sprites and rng.random() < (0.55 if example.empty else 0.2)
        if example.empty and rng.random() < 0.2 * bool(pastes):
            camera.open_water(scene, rng)
        # Clutter would hide a fish that is already there, so it is rarer in front of any.
        for draw in (clutter.weed, clutter.litter, clutter.fittings):
            if rng.random() < (0.05 if len(scene.fish) or example.present else 0.22):
                draw(scene, rng)
        if pastes:
            paste_fish(scene, self._pixels, self._sprites, rng)
        if scene.has_context and rng.random() < (0.12 if example.background else 0.6):
            camera.shake(scene, rng)
        for change, chance in [
            (camera.ripple_light, 0.2),
            (camera.marine_snow, 0.15),
            (camera.recolour, 0.85),
            (camera.sharpen, 0.2),
            (camera.stamp, 0.05),
        ]:
            if rng.random() < chance:
                change(scene, rng)
        degrade(scene, rng)


def _showing_whole_fish(linear: Floats, example: Example, side: int, rng: Rng) -> Floats:
    """Now and then, zoom so that the frame's longest fish fills much of the crop, and no more."""
    zoom = float(abs(np.linalg.det(linear))) ** 0.5
    longest = float(np.nan_to_num(example.fish[:, 2:]).max(initial=0))
    if longest and rng.random() < (0.75 if longest * zoom > side else 0.15):
        wanted = np.clip(rng.uniform(0.5, 1) * side / longest, 0.33, 2.2)
        return np.asarray(linear * wanted / zoom)
    return linear
