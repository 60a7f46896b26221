"""Where motion says that the fish is, in frames whose label says only that there is one."""

from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.training.store import Example, PixelStore, Slot

CELL = 8
_FEWEST_FRAMES = 5
# A mover is boxed if its cell changes this many times more than usual, and than most of the frame.
_OVER_USUAL, _OVER_OTHERS = 6, 4
# A fish's thin ends change too little to be found.
_BOX_GROWTH = 1.25


def with_motion(pixels: PixelStore, examples: list[Example]) -> list[Example]:
    """The examples with their `motion`, and with a box around any one thing that clearly moves.

    Weed sways in every frame and a fish passes in few, so a frame with fish is judged against the
    usual motion of each spot. An empty frame keeps all of its motion, as the thing to unlearn.
    """
    if not any(each.background and not each.placed for each in examples):
        return examples
    windows: dict[Slot, list[int]] = defaultdict(list)
    for number, each in enumerate(examples):
        if each.background and (each.empty or not each.placed):
            windows[each.background].append(number)
    found = list(examples)
    for background, numbers in windows.items():
        changes = np.stack(
            [_change(pixels[examples[n].image], pixels[background]) for n in numbers]
        )
        compared = len(numbers) >= _FEWEST_FRAMES
        usual = np.median(changes, axis=0) if compared else 1
        for number, change in zip(numbers, changes, strict=True):
            each = examples[number]
            each = replace(each, motion=change / usual if each.present else change)
            guesses = compared and each.present and np.isnan(each.count)
            found[number] = _with_guessed_box(each, change / usual) if guesses else each
    return found


def _change(image: Pixels, background: Pixels) -> Floats:
    """By cell, and always above 0: how much a picture differs from its background."""
    cells = [-(-side // CELL) for side in image.shape[1::-1]]
    change = cv2.subtract(image, background, dtype=cv2.CV_32F)
    change = cv2.resize(change, cells, interpolation=cv2.INTER_AREA)
    # Against its surroundings, so that a change of light is not motion.
    change = np.atleast_3d(np.abs(change - cv2.blur(change, (15, 15)))).mean(axis=2)
    return np.asarray(cv2.blur(change, (3, 3)) + 0.5, np.float32)


def _with_guessed_box(example: Example, motion: Floats) -> Example:
    _, most, _, (column, row) = cv2.minMaxLoc(motion)
    if most < max(_OVER_USUAL, _OVER_OTHERS * float(np.quantile(motion, 0.9))):
        return example
    _, parts, extents, _ = cv2.connectedComponentsWithStats(np.uint8(motion > (1 + most) / 2))
    corner, size = CELL * extents[parts[row, column], :4].reshape(2, 2)
    box = np.r_[corner + size / 2, _BOX_GROWTH * size]
    return replace(example, fish=box[None], complete=False)
