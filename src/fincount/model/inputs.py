"""The array that every network takes, in training and in surveying."""

import cv2
import numpy as np

from fincount.core.arrays import Pixels
from fincount.core.types import Frame
from fincount.media.source import as_grey

CHANNELS = 8


def stack_planes(
    image: Pixels,
    background: Pixels | None = None,
    previous: Pixels | None = None,
    following: Pixels | None = None,
) -> Pixels:
    """uint8 (8, height, width): picture and background in RGB, then the neighbours in grey.

    The picture stands in for context that is missing, so the network's differences are zero.
    """
    colours, grey = _planes(image), as_grey(image)
    return np.stack(
        [
            *colours,
            *(colours if background is None else _planes(background)),
            *(grey if other is None else as_grey(other) for other in (previous, following)),
        ]
    )


def stack_frame(frame: Frame, patch: tuple[slice, slice] = np.s_[:, :]) -> Pixels:
    neighbours = (other.pixels if other else None for other in (frame.previous, frame.following))
    context = (None if each is None else each[patch] for each in (frame.background, *neighbours))
    return stack_planes(frame.picture.pixels[patch], *context)


def _planes(pixels: Pixels) -> list[Pixels]:
    return [pixels] * 3 if pixels.ndim == 2 else list(cv2.split(pixels))
