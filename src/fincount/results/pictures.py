"""The picture of a recording's best frame, for the report."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fincount.core.arrays import Floats
from fincount.core.errors import FincountError
from fincount.core.geometry import View
from fincount.core.types import Unread
from fincount.media.files import open_source
from fincount.media.overlay import GREEN, WHITE, as_jpeg, draw_overlay
from fincount.media.source import Source
from fincount.results.cache import Cache, key_of

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView

_MANY_RECORDINGS = 150


class Figure(NamedTuple):
    jpeg: bytes
    caption: str


class Drawing(NamedTuple):
    """All that a picture depends on. It is small enough to send to a worker."""

    content: str
    frame: int
    view: View
    heat: bytes
    xy: Floats
    checked: bool
    recordings: int

    def cached(self, cache: Cache, name: str, draw: Callable[[], bytes]) -> bytes:
        key = key_of(self._asdict() | {"xy": self.xy.tobytes(), "recordings": self._side})
        try:
            return cache.latest(f"picture of {name}", key, draw)
        except FincountError:
            return b""  # The counts stand without their picture.

    def draw(self, source: Source, number: int) -> bytes:
        """`number` is the frame's in `source`."""
        (picture,) = source.read([number], self.view)
        if isinstance(picture, Unread):
            return b""
        points = {GREEN if self.checked else WHITE: self.xy}
        return as_jpeg(draw_overlay(picture, self.heat, points, "", self._side), quality=72)

    @property
    def _side(self) -> int:
        return 400 if self.recordings > _MANY_RECORDINGS else 720


def best_figure(recording: RecordingView) -> Figure | None:
    if (row := recording.best_row) is None:
        return None
    frames, survey = recording.frames, recording.survey
    file, checked = int(frames.file[row]), bool(frames.checked[row])
    drawing = Drawing(
        *recording.key(row),
        recording.picture_view(recording.model.card.sizing),
        b"" if checked else recording.heat(row),
        recording.fish_at(row).xy,
        checked,
        len(survey.infos),
    )
    jpeg = drawing.cached(
        survey.cache,
        recording.name,
        lambda: drawing.draw(open_source(recording.path(file)), drawing.frame),
    )
    frame = "" if recording.info.traits.file_is_frame else f", frame {drawing.frame}"
    name = recording.info.files[file].name.rpartition("/")[2]
    return Figure(jpeg, name + frame) if jpeg else None
