"""Tell which stills were taken by one camera that did not move."""

from collections.abc import Sequence

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.media.source import as_grey, resize

FEWEST_PICTURES = 3
_SIZE_WH = (128, 72)
_SAME_VIEW = 0.35
_CLIP_LEVELS = 4


def shared_views(pictures: Sequence[Pixels]) -> list[list[int]]:
    """Groups of at least three pictures that show the same scenery, by their places in the list."""
    if len(pictures) < FEWEST_PICTURES:
        return []
    details = np.array([_detail(picture) for picture in pictures])
    shapes = np.array([(*picture.shape[:2], picture.ndim) for picture in pictures])
    alike = (details @ details.T >= _SAME_VIEW) & (shapes[:, None] == shapes).all(axis=2)
    groups = []
    while len(members := np.flatnonzero(alike[alike.sum(axis=1).argmax()])) >= FEWEST_PICTURES:
        groups.append(members.tolist())
        alike[members] = alike[:, members] = False
    return groups


def _detail(pixels: Pixels) -> Floats:
    """Fine texture as a unit vector. It is clipped, so that a few bold fish do not outvote it."""
    small = resize(as_grey(pixels), _SIZE_WH).astype(np.float32)
    detail = (small - cv2.blur(small, (5, 5))).clip(-_CLIP_LEVELS, _CLIP_LEVELS).ravel()
    return np.asarray(detail / max(float(np.linalg.norm(detail)), 1e-6))
