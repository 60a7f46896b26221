"""A first look at each recording, which settles its model and checks the counting line."""

from concurrent.futures import CancelledError, Executor
from dataclasses import dataclass
from pathlib import Path

from fincount.core.arrays import Floats
from fincount.core.errors import FincountError, InputError
from fincount.core.gate import Gate
from fincount.core.geometry import Sizing, View
from fincount.core.types import Picture
from fincount.media.files import open_source
from fincount.media.sonar.rendered import Wedge, find_wedge, is_rendered_sonar
from fincount.results.settings import Settings
from fincount.surveying.discover import Recording
from fincount.surveying.workers import Workers

_PATIENCE_S = 120
_SMALL = Sizing(max_pixels=400 * 400)


@dataclass(frozen=True)
class Glance:
    """`corners` bound the counted area in source units. A file that cannot be read has none."""

    rendered_sonar: bool = False
    fan: Wedge | None = None
    corners: Floats | None = None


def glance_at(
    recordings: list[Recording],
    settings: Settings,
    choose_model: bool,
    pool: Workers,
    threads: Executor,
) -> dict[str, Glance]:
    """By name. Footage is opened only if something hangs on it."""
    recognise = choose_model or bool(settings.scale_m)
    glances = threads.map(lambda each: _glance(each, settings, recognise, pool), recordings)
    return {each.name: glance for each, glance in zip(recordings, glances, strict=True)}


def _glance(recording: Recording, settings: Settings, recognise: bool, pool: Workers) -> Glance:
    traits = recording.traits
    if settings.upstream and traits.file_is_frame and not settings.sequence:
        raise InputError(
            recording.paths[0].parent,
            "passage cannot be counted in independent stills; if they are consecutive frames, "
            "add --sequence and their --fps",
        )
    may_be_rendered = recognise and traits.model != "sonar"
    if not may_be_rendered and not settings.line:
        return Glance()
    # A folder of stills goes by the one in the middle, and a video by its first file.
    path = recording.paths[len(recording.paths) // 2 * traits.file_is_frame]
    view = settings.view(recording.kind, _SMALL) if settings.line else None
    try:
        glance = pool.run(_PATIENCE_S, _look, path, may_be_rendered, view)
    except CancelledError:
        raise
    except Exception:  # Counting meets the same damage, and reports it with the recording.
        return Glance()
    if settings.upstream and settings.line and (corners := glance.corners) is not None:
        _check_line(
            path, Gate.of(settings.upstream, settings.line, corners), corners, traits.in_metres
        )
    return glance


def _check_line(path: Path, gate: Gate, corners: Floats, in_metres: bool) -> None:
    if gate.ends(corners) is None:
        (left, right), (near, far) = map(sorted, corners.T.round(1).tolist())
        raise FincountError(
            f"the line lies outside the counted part of {path.name}, where x runs from {left:g} to "
            f"{right:g} and y from {near:g} to {far:g} {'metres' if in_metres else 'pixels'}"
        )


def _look(path: Path, may_be_rendered: bool, view: View | None) -> Glance:
    source, corners = open_source(path), None
    if view and isinstance(picture := next(source.read([0], view)), Picture):
        corners = picture.placement.corners(picture.pixels.shape[1::-1])
    rendered = may_be_rendered and is_rendered_sonar(source)
    return Glance(rendered, find_wedge(source) if rendered else None, corners)
