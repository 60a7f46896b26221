"""A loaded model: frames in, raw output out."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, groupby
from math import isnan
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np

from fincount.analysis.counts import estimate
from fincount.core.arrays import Pixels
from fincount.core.detections import Detections
from fincount.core.errors import FincountError, InputError
from fincount.core.geometry import View
from fincount.core.observations import Observation, Observations
from fincount.core.system import usable_cores
from fincount.core.types import Frame, Picture, Prediction, Unread
from fincount.media.context import Window, read_frames
from fincount.media.motion import as_stills_while_moving
from fincount.media.overlay import pack_heat
from fincount.media.source import Source
from fincount.media.stills import array_picture, read_still
from fincount.model.card import Card
from fincount.model.file import GRAPH, locate, read_card, read_part
from fincount.model.inputs import stack_frame, stack_planes
from fincount.model.maps import Backend, Maps, run_tiled
from fincount.model.runtime import OnnxBackend

Image = Pixels | str | PathLike[str]

# No reef passes for this many fish. A school that lingers does, and is no scenery.
_SCHOOL_IN_BACKGROUND = 12
# Below both, a heatmap shows nothing that is worth its space.
_BLANK_TOP, _BLANK_DENSITY = 0.15, 0.3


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
            return [self._prediction(each) for each in self.observe(frames)]
        return self.predict([image])[0]

    def observe(self, frames: Iterable[Frame | Unread]) -> Iterator[Observation | Unread]:
        """The raw output for each frame, in order. `analysis.counts` turns it into counts."""
        waiting: deque[Unread | None] = deque()

        def readable() -> Iterator[Frame]:
            for frame in frames:
                waiting.append(frame if isinstance(frame, Unread) else None)
                if isinstance(frame, Frame):
                    yield frame

        for observation in self._observe(readable()):
            while unread := waiting.popleft():
                yield unread
            yield observation
        yield from filter(None, waiting)

    def _observe(self, frames: Iterable[Frame]) -> Iterator[Observation]:
        pairs = self._with_scenery(frames)
        for _, alike in groupby(pairs, lambda pair: pair[0].picture.pixels.shape[:2]):
            for batch in batched(alike, self.batch_size, strict=False):
                outputs = self._run([stack_frame(frame) for frame, _ in batch])
                for (frame, scenery), maps in zip(batch, outputs, strict=True):
                    seen = maps.without_scenery(scenery) if scenery else maps
                    yield self._observation(frame, seen)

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

    def _observation(self, frame: Frame, maps: Maps) -> Observation:
        peaks, picture, counts = maps.peaks(), frame.picture, self.card.calibration.counts
        # The last row and column of cells can reach past the picture.
        inside = np.subtract(picture.pixels.shape[1::-1], 0.5)
        working = np.minimum(peaks[:, :2] * self.card.architecture.stride, inside)
        density_sum, top = float(maps.density.sum(dtype=float)), float(maps.centres.max())
        density = maps.density if counts else maps.centres
        blank = top < _BLANK_TOP and density_sum < _BLANK_DENSITY
        return Observation(
            frame,
            Detections.of(picture.placement.to_source(working), peaks[:, 2]),
            density_sum,
            top,
            float(np.sqrt(maps.variance.sum(dtype=float))),
            density,
            b"" if blank else pack_heat(density, counts),
        )

    def _prediction(self, seen: Observation | Unread) -> Prediction:
        if isinstance(seen, Unread):
            raise FincountError(seen.cause)
        estimates = estimate(Observations.of([seen]), self.card.calibration)
        count, expected, low, high, doubt, p_fish = (
            float(column[0]) for column in estimates.counts.columns().values()
        )
        fish = seen.candidates[estimates.is_fish]
        if isnan(count):
            return Prediction(p_fish, None, None, None, None, None, fish, seen.density)
        figures = p_fish, int(count), expected, int(low), int(high), doubt
        return Prediction(*figures, fish, seen.density)

    def _picture(self, image: Image) -> Picture:
        view = View(self.card.sizing)
        if isinstance(image, str | PathLike):
            return read_still(Path(image), view)
        return array_picture(np.asarray(image), view)


def observe_windows(
    model: Model, source: Source, windows: Sequence[Window], view: View
) -> Observations:
    """Decode the windows and run the model: a row for each shot, in order.

    This is the one slow step of a survey or an evaluation.
    """
    return Observations.of(model.observe(read_frames(source, windows, view)))


def load_model(model: str | PathLike[str] = "camera", threads: int | None = None) -> Model:
    """A bundled model by name (`camera` or `sonar`), or a `.fincount` file, ready on the CPU."""
    path = locate(model)
    card, graph = read_card(path), read_part(path, GRAPH)
    try:
        return Model(card, OnnxBackend(graph, threads or usable_cores()))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(path, f"its network cannot be loaded ({error})") from error
