"""Fish cut out of training frames, or drawn, for pasting into other scenes."""

from dataclasses import dataclass

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.training.augment.scene import Rng, log_uniform
from fincount.training.store import Example, PixelStore, Slot

SIDE = 64
MARGIN = 1.2
_MOST_MOVING, _MOST_STILL, _MOST_FROM_OUTSIDE = 1500, 2500, 800
_DRAWN_SHARE = 0.3
_AXIS = np.linspace(-MARGIN, MARGIN, SIDE)
_RADIUS = (np.abs(_AXIS) ** 3 + np.abs(_AXIS[:, None]) ** 3) ** (1 / 3)
_BOX = np.maximum(np.abs(_AXIS), np.abs(_AXIS[:, None]))
_WINDOW = np.clip((1.15 - _RADIUS) / 0.2, 0, 1)

type _Cutout = tuple[Pixels, float]


@dataclass(frozen=True)
class Sprite:
    """RGBA, where colour is the difference from the water behind the fish, plus 128. `contrast`
    is the mean size of that difference, in grey levels."""

    slot: Slot
    aspect: float
    contrast: float


def make_sprites(
    pixels: PixelStore, examples: list[Example], crops: list[Example], rng: Rng
) -> list[Sprite]:
    """From boxed fish that can be told from their surroundings, and from outside pictures."""
    found: list[_Cutout] = []
    for example, box in _lone_fish([e for e in examples if e.background], 12, _MOST_MOVING, rng):
        fish, water = (_around(pixels[s], box) for s in (example.image, example.background) if s)
        found += _by_difference(fish, water, box[2] / box[3])
    stills = [example for example in examples if not example.background]
    cv2.setRNGSeed(0)
    for example, box in _lone_fish(stills, 20, _MOST_STILL, rng):
        found += _by_outline(_around(pixels[example.image], box), box[2] / box[3])
    for crop in crops[:_MOST_FROM_OUTSIDE]:
        if len(crop.image.shape) == 3:
            fish = _square(pixels[crop.image])
            water = np.broadcast_to(np.median(fish[_RADIUS > 1], axis=0), fish.shape)
            found += _by_difference(fish, water, crop.image.shape[1] / crop.image.shape[0])
    found += [_drawn(rng) for _ in range(int(_DRAWN_SHARE * len(found)))]
    return [Sprite(pixels.add(rgba), aspect, _contrast(rgba)) for rgba, aspect in found]


def _lone_fish(
    examples: list[Example], least_side: int, most: int, rng: Rng
) -> list[tuple[Example, Floats]]:
    """Boxes that lie well inside a colour picture and touch no other."""

    def is_usable(example: Example, box: Floats) -> bool:
        low, high = (box[:2] + side * box[2:] * MARGIN / 2 for side in (-1, 1))
        overlaps = np.abs(example.fish[:, :2] - box[:2]) < (example.fish[:, 2:] + box[2:]) / 2
        inside = low.min() >= 0 and (high < example.image.shape[1::-1]).all()
        return bool(box[2:].min() >= least_side and inside and overlaps.all(axis=1).sum() == 1)

    coloured = (example for example in examples if len(example.image.shape) == 3)
    usable = [(e, box) for e in coloured for box in e.fish if is_usable(e, box)]
    return [usable[i] for i in rng.permutation(len(usable))[:most]]


def _around(pixels: Pixels, box: Floats) -> Floats:
    (left, top), (right, bottom) = (box[:2] + side * box[2:] * MARGIN / 2 for side in (-1, 1))
    return _square(pixels[int(top) : int(bottom), int(left) : int(right)])


def _square(pixels: Pixels) -> Floats:
    return cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)


def _by_difference(fish: Floats, water: Floats, aspect: float) -> list[_Cutout]:
    """The cut-out, or nothing if the fish does not differ clearly from the water behind it."""
    change = cv2.GaussianBlur(np.abs(fish - water).max(axis=2), (0, 0), 1.2)
    body, around = change[_RADIUS < 0.55].mean(), change[_RADIUS > 1.05].mean()
    if body < max(9, 2.2 * around):
        return []
    alpha = np.clip((change - 1.3 * around) / (0.8 * body - 1.3 * around), 0, 1).astype(np.float32)
    alpha = cv2.morphologyEx(alpha, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)) * _WINDOW
    return [_cutout(fish - water.mean(axis=(0, 1)), alpha, aspect)]


def _by_outline(fish: Floats, aspect: float) -> list[_Cutout]:
    """GrabCut's outline, if it is one smooth shape that spans the box without filling it."""
    labels = np.select([_BOX > 1.04, _RADIUS > 0.85], [cv2.GC_BGD, cv2.GC_PR_BGD], cv2.GC_PR_FGD)
    mask, (behind, ahead) = labels.astype(np.uint8), np.zeros((2, 1, 65))
    cv2.grabCut(fish.astype(np.uint8), mask, (0, 0, 1, 1), behind, ahead, 2, cv2.GC_INIT_WITH_MASK)
    outlines, _ = cv2.findContours(mask & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return []
    outline, box_side = max(outlines, key=cv2.contourArea), SIDE / MARGIN
    area, hull = cv2.contourArea(outline), cv2.contourArea(cv2.convexHull(outline))
    spans = min(cv2.boundingRect(outline)[2:]) > 0.75 * box_side
    if not (spans and 0.28 < area / box_side**2 < 0.62 and area > 0.72 * hull):
        return []
    alpha = cv2.fillPoly(np.zeros((SIDE, SIDE), np.float32), [outline], (1,))
    water = fish[alpha == 0].mean(axis=0)
    return [_cutout(fish - water, cv2.GaussianBlur(alpha, (0, 0), 0.7), aspect)]


def _drawn(rng: Rng) -> _Cutout:
    """A plain fish from the side, for the slender and the distant kinds that the sets lack."""
    along, across = _AXIS[None], _AXIS[:, None] - rng.normal(0, 0.2) * (_AXIS**2 - 0.4)
    waist, stalk = rng.uniform(0.5, 0.72), rng.uniform(0.1, 0.25)
    place = np.clip((along + 1) / (waist + 1.08), 0, 1) ** rng.uniform(0.6, 0.95)
    body = 0.85 * np.sin(np.pi * place).clip(0) ** rng.uniform(0.6, 1)
    fan = stalk + rng.uniform(0.3, 0.8) * (along - waist) / (1 - waist)
    forked = along < 1 - rng.uniform(0, 0.25) * (1 - np.abs(across) / 0.7).clip(0)
    tail = (along > 0) & forked & (np.abs(across) < np.maximum(fan, stalk))
    fins = np.abs(across) < body + 0.3 * np.exp(-(((along - rng.uniform(-0.2, 0.3)) / 0.12) ** 2))
    alpha = np.maximum(np.abs(across) < body, rng.uniform(0.45, 1) * (tail | (fins & (body > 0))))
    # Most fish are dark above and pale below.
    shade = rng.choice([-1, -1, 1]) * rng.uniform(20, 60) + rng.uniform(0, 35) * across + 0 * along
    shade += cv2.resize(rng.normal(0, rng.uniform(2, 12), (3, 8)), (SIDE, SIDE))
    colour = shade[..., None] * rng.uniform(0.75, 1.25, 3)
    soft = cv2.GaussianBlur(alpha.astype(np.float32), (0, 0), rng.uniform(0.7, 2))
    return _cutout(colour, soft, log_uniform(rng, 1.8, 5.5))


def _cutout(colour: Floats, alpha: Pixels, aspect: float) -> _Cutout:
    return np.dstack([colour + 128, 255 * alpha]).clip(0, 255).astype(np.uint8), float(aspect)


def _contrast(rgba: Pixels) -> float:
    change = np.abs(rgba[..., :3].mean(axis=2) - 128)
    return max(1.0, float(np.average(change, weights=rgba[..., 3] + 1e-3)))
