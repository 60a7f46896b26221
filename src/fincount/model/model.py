"""A loaded model: frames in, raw output out."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np

from fincount.analysis.counts import estimate
from fincount.core.arrays import Floats, Pixels
from fincount.core.detections import Detections
from fincount.core.errors import FincountError, InputError
from fincount.core.geometry import View
from fincount.core.observations import Observation, Observations
from fincount.core.system import usable_cores
from fincount.core.types import Frame, Picture, Prediction, Unread
from fincount.media.context import Window, read_frames
from fincount.media.source import Source
from fincount.media.stills import array_picture, read_still
from fincount.model.candidates import candidates_at, observation_of
from fincount.model.card import Card
from fincount.model.file import GRAPH, locate, read_card, read_part
from fincount.model.inference import look
from fincount.model.runtime import OnnxBackend, resolve_device

Image = Pixels | str | PathLike[str]


@dataclass(frozen=True)
class Model:
    card: Card
    backend: OnnxBackend

    @property
    def has_features(self) -> bool:
        """Whether its candidates can be relearned. Those of formats 1 and 2 cannot."""
        return "features" in self.backend.names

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
        for frame, maps in look(self.card, self.backend, frames):
            yield observation_of(frame, maps, self.card)

    def read(
        self, source: Source, windows: Sequence[Window], view: View
    ) -> Iterator[Frame | Unread]:
        """The shots of the windows, drawn as large as this model may need, with their context."""
        scenery = self.card.calibration.discounts_still_scenery
        return read_frames(source, windows, self._enlarged(view), screen=True, scenery=scenery)

    def features_at(self, frame: Frame, xy: Floats) -> Detections:
        """A candidate for each point, in source units, of a frame that `read` gave.

        It gives features to a fish that a person marked where the network found nothing.
        """
        ((seen, maps),) = look(self.card, self.backend, [frame])
        return candidates_at(xy, maps, seen.picture, self.card.architecture.stride)

    def _enlarged(self, view: View) -> View:
        return replace(view, zoom=rule.zoom) if (rule := self.card.closer_look) else view

    def _prediction(self, seen: Observation | Unread) -> Prediction:
        if isinstance(seen, Unread):
            raise FincountError(seen.cause)
        estimates = estimate(Observations.of([seen]), self.card.calibration)
        count, expected, low, high, doubt, p_fish = (
            float(column[0]) for column in estimates.counts.columns().values()
        )
        fish = replace(seen.candidates, score=estimates.score)[estimates.is_fish]
        if isnan(count):
            return Prediction(p_fish, None, None, None, None, None, fish, seen.density)
        figures = p_fish, int(count), expected, int(low), int(high), doubt
        return Prediction(*figures, fish, seen.density)

    def _picture(self, image: Image) -> Picture:
        view = self._enlarged(View(self.card.sizing))
        if isinstance(image, str | PathLike):
            return read_still(Path(image), view)
        return array_picture(np.asarray(image), view)


def observe_windows(
    model: Model, source: Source, windows: Sequence[Window], view: View
) -> Observations:
    """Decode the windows and run the model: a row for each shot, in order.

    This is the one slow step of a survey or an evaluation.
    """
    return Observations.of(model.observe(model.read(source, windows, view)))


def load_model(
    model: str | PathLike[str] = "camera", threads: int | None = None, device: str = "cpu"
) -> Model:
    """A bundled model by name (`camera` or `sonar`), or a `.fincount` file, ready to run.

    >>> load_model("camera").card.name
    'camera'
    """
    path, device = locate(model), resolve_device(device)
    card, graph = read_card(path), read_part(path, GRAPH)
    try:
        return Model(card, OnnxBackend(graph, threads or usable_cores(), device))
    except FincountError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(path, f"its network cannot be loaded ({error})") from error
