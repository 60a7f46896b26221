"""A network's output maps, for pictures of any size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.core.peaks import local_peaks, without_doubles

type Backend = Callable[[Pixels], dict[str, Floats]]
"""From (frames, 8, height, width) to maps by name, each (frames, channels, rows, columns)."""

_WHOLE_UP_TO_PIXELS = 1_200_000
_TILE = 896
_MARGIN = 96
_PEAK_FLOOR = 0.03
_UNMISTAKABLE = (0.75, 0.85)
_DOUBLE_WITHIN_SIZES = 0.3
_MOVED_CELLS = 6


@dataclass(frozen=True)
class Maps:
    """For each cell: the fish in it, the chance that a fish's centre is there, and its share of
    the squared uncertainty.

    `sizes` and `features` describe the fish that would be there, and have channels first. A size
    is a width and a height in cells. Formats 1 and 2 have one length instead, and no features.
    """

    density: Floats
    centres: Floats
    variance: Floats
    sizes: Floats
    features: Floats

    @classmethod
    def of(cls, outputs: dict[str, Floats], frame: int) -> Maps:
        density, centres, variance = (
            outputs[n][frame, 0] for n in ("density", "centres", "variance")
        )
        sizes = outputs["sizes"][frame] if "sizes" in outputs else 0 * density[None]
        features = outputs["features"][frame] if "features" in outputs else sizes[:0]
        return cls(density, centres, variance, sizes, features)

    def peaks(self, floor: float = _PEAK_FLOOR) -> Floats:
        """Rows (x, y, score) in cells, strongest first, with one for each fish."""
        peaks = local_peaks(self.centres, floor)
        columns, rows = peaks[:, :2].astype(int).T
        return without_doubles(peaks, _DOUBLE_WITHIN_SIZES * self.sizes[:, rows, columns].T)

    def with_patches(self, patches: list[Maps], corners: list[list[int]]) -> Maps:
        """With the maps of parts of the picture, each from a row and a column of these on.

        A patch's outermost cells are left out where it was cut, as the network takes a cut for
        the edge of the view.
        """
        if not patches or patches[0].centres.shape == self.centres.shape:
            return patches[0] if patches else self
        layers = {name: layer.copy() for name, layer in vars(self).items()}
        for patch, corner in zip(patches, corners, strict=True):
            ours, theirs, shape = [], [], patch.centres.shape
            for start, size, full in zip(corner, shape, self.centres.shape, strict=True):
                first, stop = int(start > 0), size - (start + size < full)
                ours.append(slice(start + first, start + stop))
                theirs.append(slice(first, stop))
            for name, layer in layers.items():
                layer[..., *ours] = getattr(patch, name)[..., *theirs]
        return Maps(**layers)

    def with_large_fish(self, coarser: Maps, ratio: float, least_cells: float) -> Maps:
        """Add the fish of `least_cells` or more from a look at a picture `ratio` times smaller.

        The network sees only so far around each spot, so it knows a large fish best from afar.
        """
        peaks = coarser.peaks()
        theirs = tuple(peaks[:, 1::-1].astype(int).T)
        last = np.subtract(self.centres.shape, 1)
        ours = tuple(np.minimum(peaks[:, 1::-1] * ratio, last).astype(int).T)
        large = np.sqrt(coarser.sizes[:, *theirs].prod(axis=0)) * ratio >= least_cells
        if not (taken := large & (peaks[:, 2] > self.centres[ours])).any():
            return self
        theirs, ours = (tuple(axis[taken] for axis in cells) for cells in (theirs, ours))
        centres, sizes, features = self.centres.copy(), self.sizes.copy(), self.features.copy()
        centres[ours] = coarser.centres[theirs]
        sizes[:, *ours] = coarser.sizes[:, *theirs] * ratio
        features[:, *ours] = coarser.features[:, *theirs]
        return replace(self, centres=centres, sizes=sizes, features=features)

    def within(self, inside: Bools) -> Maps:
        """With nothing in the other cells."""
        density, centres, variance = np.stack([self.density, self.centres, self.variance]) * inside
        return replace(self, density=density, centres=centres, variance=variance)

    def near_peaks(self, least: float) -> Maps:
        """Without the density that has no likely fish near it. Over a large fan, a little in each
        cell adds up to several fish."""
        share = (2 * _spread(self.centres, 2) / least - 1).clip(0, 1)
        return replace(self, density=self.density * share)

    def without_scenery(self, background: Maps) -> Maps:
        """Take away what the network also sees in the background alone: leaves, stones, gaps in
        roots. What looks unmistakably like a fish stays, since a fish can hold still."""
        share = np.interp(_spread(background.centres, 3), _UNMISTAKABLE, (1, 0)).astype(np.float32)
        # A leaf sways, so it is discounted a little way around where the background has it.
        return replace(
            self,
            density=np.maximum(self.density - share * _spread(background.density, 1), 0),
            centres=self.centres * (1 - share * _spread(background.centres, 2)),
        )


def correction(given: Maps, wanted: Maps) -> Callable[[Maps], Maps]:
    """What brings maps like `given` to the strength of `wanted`, even if their fish have moved."""
    density, centres = (
        (_spread(to, _MOVED_CELLS) + least) / (_spread(own, _MOVED_CELLS) + least)
        for own, to, least in (
            (given.density, wanted.density, 1e-3),
            (given.centres, wanted.centres, _PEAK_FLOOR),
        )
    )
    return lambda maps: replace(
        maps, density=maps.density * density, centres=np.minimum(maps.centres * centres, 1)
    )


def _spread(values: Floats, cells: int) -> Floats:
    return np.asarray(cv2.dilate(values, np.ones((2 * cells + 1,) * 2, np.uint8)))


def run_tiled(backend: Backend, stacks: Pixels, stride: int) -> list[Maps]:
    """Large pictures go tile by tile. Only maps are joined, so no fish is counted twice."""
    height, width = stacks.shape[2:]

    def tile(top: int, left: int) -> dict[str, Floats]:
        above, before = min(top, _MARGIN), min(left, _MARGIN)
        rows = slice(top - above, top + _TILE + _MARGIN)
        columns = slice(left - before, left + _TILE + _MARGIN)
        outputs = backend(np.ascontiguousarray(stacks[:, :, rows, columns]))
        cells = _TILE // stride
        return {
            name: maps[:, :, above // stride :, before // stride :][:, :, :cells, :cells]
            for name, maps in outputs.items()
        }

    if height * width <= _WHOLE_UP_TO_PIXELS:
        outputs = backend(stacks)
    else:
        grid = [[tile(y, x) for x in range(0, width, _TILE)] for y in range(0, height, _TILE)]
        outputs = {n: np.block([[each[n] for each in row] for row in grid]) for n in grid[0][0]}
    return [Maps.of(outputs, frame) for frame in range(len(stacks))]
