"""From a frame's maps to its raw output: candidates for fish, and the sums of the maps."""

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.detections import Detections
from fincount.core.observations import Observation
from fincount.core.types import Frame, Picture
from fincount.media.overlay import pack_heat
from fincount.model.card import Card
from fincount.model.maps import Maps

# Below both, a heatmap shows nothing that is worth its space.
_BLANK_TOP, _BLANK_DENSITY = 0.15, 0.3
_WEAK_SCORE, _SPARE_CANDIDATES = 0.18, 6


def observation_of(frame: Frame, maps: Maps, card: Card) -> Observation:
    density_sum, top = float(maps.density.sum(dtype=float)), float(maps.centres.max())
    peaks, counts = maps.peaks(), card.calibration.counts
    # Weak candidates are kept for relearning, in proportion to the fish that seem to be there.
    likely = max(int((peaks[:, 2] >= _WEAK_SCORE).sum()), round(density_sum))
    peaks = peaks[: likely + likely // 4 + _SPARE_CANDIDATES]
    density = maps.density if counts else maps.centres
    blank = top < _BLANK_TOP and density_sum < _BLANK_DENSITY
    return Observation(
        frame,
        _detections(peaks, maps, frame.picture, card.architecture.stride),
        density_sum,
        top,
        float(np.sqrt(maps.variance.sum(dtype=float))),
        density,
        b"" if blank else pack_heat(density, counts),
        frame.picture.placement.zoom,
    )


def candidates_at(xy: Floats, maps: Maps, picture: Picture, stride: int) -> Detections:
    """What the maps hold at points that are given in source units, be there a peak or not."""
    last_cell = np.subtract(maps.centres.shape[::-1], 0.01)
    cells = (picture.placement.to_working(xy) / stride).clip(0, last_cell)
    columns, rows = cells.astype(int).T
    return _detections(np.column_stack([cells, maps.centres[rows, columns]]), maps, picture, stride)


def _detections(peaks: Floats, maps: Maps, picture: Picture, stride: int) -> Detections:
    columns, rows = peaks[:, :2].astype(int).T
    # The last row and column of cells can reach past the picture.
    working = np.minimum(peaks[:, :2] * stride, np.subtract(picture.pixels.shape[1::-1], 0.5))
    sizes = maps.sizes[:, rows, columns].T if len(maps.sizes) == 2 else np.full(2, np.nan)
    return Detections.of(
        picture.placement.to_source(working),
        peaks[:, 2],
        wh=sizes * stride * np.abs(picture.placement.scale_xy),
        features=maps.features[:, rows, columns].T.round().clip(-127, 127),
    )
