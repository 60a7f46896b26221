"""Which sizes a frame is looked at in, and the frame drawn at each."""

from dataclasses import replace

import numpy as np

from fincount.core.arrays import Bools, Pixels
from fincount.core.geometry import Placement
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame, Picture
from fincount.media.source import resize
from fincount.model.card import CloserLook
from fincount.model.change import near_change
from fincount.model.maps import Maps

_REMEMBERED = 24
_LEAST_ZOOM = 1.4


def further_looks(
    frame: Frame, changed: Bools | None, first_look: Maps, rule: CloserLook, stride: int
) -> tuple[bool, bool]:
    """Whether to look again from closer, for many or small fish, and from afar, for large ones."""
    peaks = first_look.peaks(min(rule.least_score, rule.likely_score, rule.large_score))
    if changed is not None and frame.scenery is not None:
        # What is left of the scenery would only be discounted again.
        peaks = peaks[near_change(changed, peaks[:, :2] / first_look.centres.shape[::-1])]
    columns, rows = peaks[:, :2].astype(int).T
    scores, sizes = peaks[:, 2], np.sqrt(first_look.sizes[:, rows, columns].prod(axis=0)) * stride
    unsure = (scores < rule.sure_score) | (sizes < rule.sure_pixels)
    # Each fish that was seen well is a sign that the picture is large enough already.
    many = (unsure & (scores >= rule.least_score)).sum() - (~unsure).sum()
    likely = (scores >= rule.likely_score).sum()
    # Enlarging a picture that has no more detail would only add false fish.
    has_detail = frame.picture.placement.zoom >= _LEAST_ZOOM
    large = unsure & (scores >= rule.large_score) & (sizes >= rule.large_pixels)
    return bool(has_detail and many >= rule.many and likely >= rule.likely), bool(large.any())


class Zoomer:
    """Redraws frames at another zoom. Frames share pictures, so it remembers the last few."""

    def __init__(self) -> None:
        self._draw = ArrayMemo(resize, _REMEMBERED)

    def frame(self, frame: Frame, zoom: float) -> Frame:
        own = frame.picture.placement
        if own.zoom == zoom:
            return frame
        old_wh = np.array(frame.picture.pixels.shape[1::-1])
        width, height = np.maximum(1, np.round(old_wh * zoom / own.zoom)).astype(int).tolist()
        scale_x, scale_y = (old_wh * own.scale_xy / (width, height)).tolist()
        placement = Placement((scale_x, scale_y), own.origin_xy, zoom)

        def picture(old: Picture) -> Picture:
            return replace(old, pixels=self._draw(old.pixels, (width, height)), placement=placement)

        def pixels(old: Pixels | None) -> Pixels | None:
            return None if old is None else self._draw(old, (width, height))

        return replace(
            frame,
            picture=picture(frame.picture),
            background=pixels(frame.background),
            previous=frame.previous and picture(frame.previous),
            following=frame.following and picture(frame.following),
            scenery=pixels(frame.scenery),
        )
