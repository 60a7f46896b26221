"""Tell a camera that has moved from a scene that has."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.types import Frame
from fincount.media.source import as_grey

_SIZE_WH = (128, 72)
_MIDDLE = np.s_[10:-10, 14:-14]
_SAME_VIEW = 0.5
_GAIN_FROM_SHIFTING = 0.4


def camera_moved(frame: Frame) -> bool:
    """The picture no longer fits its background, and has slid as a whole against its context.

    Seagrass does not fit its background either, but no one shift explains how it sways.
    """
    if frame.background is None:
        return False
    picture, background = _detail(frame.picture.pixels), _detail(frame.background)
    # In open water a lone fish is all the detail that there is, and it slides as a whole too.
    has_texture = np.median(cv2.resize(picture**2, (16, 9), interpolation=cv2.INTER_AREA)) > 1
    if not has_texture or _fit(picture, background[_MIDDLE]).item() > _SAME_VIEW:
        return False
    neighbours = (_detail(each.pixels) for each in (frame.previous, frame.following) if each)
    fits = (_fit(picture, other) for other in (background, *neighbours))
    return any(f.max() - f[f.shape[0] // 2, f.shape[1] // 2] > _GAIN_FROM_SHIFTING for f in fits)


def _detail(pixels: Pixels) -> Floats:
    small = cv2.resize(as_grey(pixels), _SIZE_WH, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(small - cv2.blur(small, (5, 5)))


def _fit(picture: Floats, other: Floats) -> Floats:
    """The correlation of the picture's middle with each place in the other."""
    return np.asarray(cv2.matchTemplate(other, picture[_MIDDLE], cv2.TM_CCOEFF_NORMED))
