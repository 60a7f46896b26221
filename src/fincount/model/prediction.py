"""What a model says of one picture."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.detections import Detections
from fincount.core.geometry import Sizing, View
from fincount.core.plots import axes
from fincount.core.types import Picture
from fincount.media.source import as_rgb
from fincount.media.stills import array_picture, read_still

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Image = Pixels | str | PathLike[str]


def picture_of(image: Image, view: View) -> Picture:
    if isinstance(image, str | PathLike):
        return read_still(Path(image), view)
    return array_picture(np.asarray(image), view)


@dataclass(frozen=True)
class Prediction:
    """What a model sees in one `image`. The counts are None from a model that only detects.

    `count_low` and `count_high` bound a 90% interval. `detections` are the counted fish that
    could be located. `density` covers the picture on a coarse grid; for a model that only detects
    it is the heatmap.
    """

    p_fish: float
    count: int | None
    expected: float | None
    count_low: int | None
    count_high: int | None
    uncertainty: float | None
    detections: Detections
    density: Floats
    image: Image

    @property
    def points(self) -> Floats:
        """A row (x, y, score) for each of the detections, in source coordinates."""
        return self.detections.points

    def __repr__(self) -> str:
        return f"<Prediction: {self._summary}>"

    @property
    def _summary(self) -> str:
        count = f"{self.count} fish (90% interval {self.count_low} to {self.count_high}), "
        return count * (self.count is not None) + f"p_fish {self.p_fish:.2f}"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the picture, with a box or a ring on each fish, and return Matplotlib's axes.

        >>> ax = load_model("camera").predict("reef.jpg").plot()
        """
        from matplotlib.patches import Rectangle

        picture = picture_of(self.image, View(Sizing(max_pixels=2_000_000)))
        width, height = np.multiply(picture.pixels.shape[1::-1], picture.placement.scale_xy)
        ax, fish = axes(ax, (7, 7 * min(1, height / width) + 0.4)), self.detections
        ax.imshow(as_rgb(picture.pixels), extent=(0, width, height, 0))
        boxed = np.isfinite(fish.wh).all(axis=1)
        for (x, y), (w, h) in zip(fish.xy[boxed].tolist(), fish.wh[boxed].tolist(), strict=True):
            ax.add_patch(Rectangle((x - w / 2, y - h / 2), w, h, fill=False, color="yellow"))
        across, down = fish.xy[~boxed].T
        ax.scatter(across, down, s=90, facecolors="none", edgecolors="yellow")
        ax.set(title=self._summary, xlim=(0, width), ylim=(height, 0))
        return ax
