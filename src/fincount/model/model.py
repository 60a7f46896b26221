"""A loaded model: frames in, predictions out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.errors import InputError
from fincount.core.geometry import View
from fincount.core.peaks import exactly
from fincount.core.system import usable_cores
from fincount.core.types import Frame, Picture, Prediction
from fincount.media.motion import as_stills_while_moving
from fincount.media.stills import array_picture, read_still
from fincount.model.card import Card
from fincount.model.file import GRAPH, locate, read_card, read_part
from fincount.model.inputs import stack_frame, stack_planes
from fincount.model.maps import Backend, Maps, run_tiled
from fincount.model.pooling import Sighting, pooled
from fincount.model.runtime import OnnxBackend

Image = Pixels | str | PathLike[str]

# No reef passes for this many fish. A school that lingers does, and is no scenery.
_SCHOOL_IN_BACKGROUND = 12


@dataclass(frozen=True)
class Model:
    card: Card
    backend: Backend
    batch_size: int = 1

    @overload
    def predict(self, image: Image) -> Prediction: ...
    @overload
    def predict(self, image: list[Image]) -> list[Prediction]: ...
    def predict(self, image: Image | list[Image]) -> Prediction | list[Prediction]:
        """Count the fish in a still, given as a path or as an RGB or grey array.

        A list of stills, or an array of shape (stills, height, width, 3), gives a list.
        """
        if isinstance(image, list) or (isinstance(image, np.ndarray) and image.ndim == 4):
            frames = (Frame(self._picture(each)) for each in image)
            return [self.read(sighting) for sighting in self.watch(frames)]
        return self.predict([image])[0]

    def watch(self, frames: Iterable[Frame]) -> Iterator[Sighting]:
        """A sighting for each frame, in order. `read` turns it into figures."""
        sightings, calibration = self._one_by_one(frames), self.card.calibration
        return pooled(sightings, calibration.counts) if calibration.pools_frames else sightings

    def _one_by_one(self, frames: Iterable[Frame]) -> Iterator[Sighting]:
        pairs = self._with_scenery(frames)
        for _, alike in groupby(pairs, lambda pair: pair[0].picture.pixels.shape[:2]):
            while batch := list(islice(alike, self.batch_size)):
                outputs = self._run([stack_frame(frame) for frame, _ in batch])
                for (frame, scenery), maps in zip(batch, outputs, strict=True):
                    yield Sighting.of(frame, maps.without_scenery(scenery) if scenery else maps)

    def _with_scenery(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Maps | None]]:
        """Each frame, and what the network sees in its background alone. Where the background
        would mislead, the frame goes as a still, if the model is calibrated for stills."""
        calibration = self.card.calibration
        may_go_still = calibration.discounts_scenery and calibration.for_stills is not None
        window, scenery = None, None
        for frame in as_stills_while_moving(frames) if may_go_still else frames:
            if frame.background is None or not calibration.discounts_scenery:
                yield frame, None
                continue
            if scenery is None or frame.window != window:
                window = frame.window
                (scenery,) = self._run([stack_planes(frame.background)])
            if may_go_still and scenery.density.sum() > _SCHOOL_IN_BACKGROUND:
                yield Frame(frame.picture), None
            else:
                yield frame, scenery

    def _run(self, stacks: list[Pixels]) -> list[Maps]:
        outputs = run_tiled(self.backend, np.stack(stacks), self.card.architecture.stride)
        return [Maps(*output) for output in outputs]

    def read(self, sighting: Sighting) -> Prediction:
        maps, figures = sighting.maps, self.card.calibration.figures(sighting.evidence)
        if figures.count is None:
            return Prediction(*figures, np.empty((0, 3)), maps.centres)
        points = exactly(figures.count, sighting.peaks, maps.density)
        return Prediction(*figures, self._in_source(points, sighting.frame.picture), maps.density)

    def _in_source(self, points: Floats, picture: Picture) -> Floats:
        # The last row and column of cells can reach past the picture.
        inside = np.subtract(picture.pixels.shape[1::-1], 0.5)
        working = np.minimum(points[:, :2] * self.card.architecture.stride, inside)
        return np.column_stack([picture.placement.to_source(working), points[:, 2]])

    def _picture(self, image: Image) -> Picture:
        view = View(self.card.sizing)
        if isinstance(image, str | PathLike):
            return read_still(Path(image), view)
        return array_picture(np.asarray(image), view)


def load_model(model: str | PathLike[str] = "camera", threads: int | None = None) -> Model:
    """A bundled model by name (`camera` or `sonar`), or a `.fincount` file, ready on the CPU."""
    path = locate(model)
    card, graph = read_card(path), read_part(path, GRAPH)
    try:
        return Model(card, OnnxBackend(graph, threads or usable_cores()))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(path, f"its network cannot be loaded ({error})") from error
