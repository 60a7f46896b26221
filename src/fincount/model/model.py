"""A loaded model: frames in, raw output out."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, overload

import numpy as np

from fincount.analysis.counts import estimate
from fincount.analysis.taxa import TaxonExamples, suggest
from fincount.core.arrays import Floats
from fincount.core.detections import Detections
from fincount.core.errors import FincountError, InputError
from fincount.core.geometry import View
from fincount.core.observations import Observation, Observations
from fincount.core.plots import axes, plain
from fincount.core.system import usable_cores
from fincount.core.types import Frame, Unread
from fincount.media.context import Window, read_frames
from fincount.media.source import Source
from fincount.model.candidates import candidates_at, observation_of
from fincount.model.card import Card
from fincount.model.crops import load_crop_model, read_examples
from fincount.model.file import GRAPH, locate, read_card, read_part
from fincount.model.inference import look
from fincount.model.prediction import Image, Prediction, picture_of
from fincount.model.runtime import OnnxBackend, resolve_device

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = {
    "coverage": "Counts within the 90% interval",
    "false_negative_rate": "Fish frames missed",
    "false_positive_rate": "Empty frames taken for fish",
}


@dataclass(frozen=True, eq=False)
class Model:
    """A network that is ready to run, with the `card` that describes it. See `load_model`."""

    card: Card
    backend: OnnxBackend
    path: Path | None = None

    @cached_property
    def examples(self) -> TaxonExamples:
        """The named fish that it suggests names from. Only `adapt` gives a model any."""
        return read_examples(self.path) if self.path else TaxonExamples.none()

    def __fspath__(self) -> str:
        """A model stands for its file, so it can be given wherever a model's path is taken."""
        if self.path is None:
            raise FincountError("this model has no file; load one with load_model")
        return str(self.path)

    def __repr__(self) -> str:
        card = self.card
        task = "counts fish" if card.calibration.counts else "tells fish from no fish"
        return f"<Model {card.name!r}: {task}, {card.architecture.backbone} backbone>"

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw how it did on the frames that calibrated it, and return Matplotlib's axes.

        >>> ax = load_model("camera").plot()
        """
        figures, ax = self.card.provenance.accuracy, axes(ax, (7, 2.5))
        shares = {
            text: share
            for name, text in _SHARES.items()
            if (share := figures.get(name)) is not None
        }
        ax.bar_label(ax.barh(list(shares), list(shares.values())), fmt="{:.0%}", padding=3)
        title = f"{self.card.name} on {figures.get('frames') or 0:,.0f} held-out frames"
        if (mae := figures.get("mae")) is not None:
            title += f", MAE {mae:.2f}"
        ax.set(title=plain(title), xlim=(0, 1.1))
        ax.invert_yaxis()
        return ax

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

        >>> prediction = load_model("camera").predict("reef.jpg")
        >>> prediction.count_low <= prediction.count <= prediction.count_high
        True
        """
        if isinstance(image, list) or (isinstance(image, np.ndarray) and image.ndim == 4):
            view = self._enlarged(View(self.card.sizing))
            frames = (Frame(picture_of(each, view)) for each in image)
            return list(map(self._prediction, self.observe(frames), image, strict=True))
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
        scenery = self.card.calibration.discounts_scenery
        view = replace(self._enlarged(view), device=self.backend.device)
        return read_frames(source, windows, view, screen=True, scenery=scenery)

    def features_at(self, frame: Frame, xy: Floats) -> Detections:
        """A candidate for each point, in source units, of a frame that `read` gave.

        It gives features to a fish that a person marked where the network found nothing.
        """
        ((seen, maps),) = look(self.card, self.backend, [frame])
        return candidates_at(xy, maps, seen.picture, self.card.architecture.stride)

    def _enlarged(self, view: View) -> View:
        return replace(view, zoom=rule.zoom) if (rule := self.card.closer_look) else view

    def _prediction(self, seen: Observation | Unread, image: Image) -> Prediction:
        if isinstance(seen, Unread):
            raise FincountError(seen.cause)
        estimates = estimate(Observations.of([seen]), self.card.calibration)
        count, expected, low, high, doubt, p_fish = (
            float(column[0]) for column in estimates.counts.columns().values()
        )
        fish = replace(seen.candidates, score=estimates.score)[estimates.is_fish]
        if len(self.examples):
            looks = load_crop_model().embed(seen.frame.picture, fish)
            taxon, taxon_score = suggest(looks, self.examples)
            fish = replace(fish, taxon=taxon, taxon_score=taxon_score)
        if isnan(count):
            return Prediction(p_fish, None, None, None, None, None, fish, seen.density, image)
        figures = p_fish, int(count), expected, int(low), int(high), doubt
        return Prediction(*figures, fish, seen.density, image)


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
        return Model(card, OnnxBackend(graph, threads or usable_cores(), device), path.absolute())
    except FincountError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(path, f"its network cannot be loaded ({error})") from error
