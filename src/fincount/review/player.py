"""Pictures for the page: one frame, a quick stand-in for it, and a run of them to play."""

from collections.abc import Iterator, Set

import msgspec

from fincount.core.errors import InputError
from fincount.core.geometry import Sizing
from fincount.core.types import Picture
from fincount.review.answers import fish_near, marks_of
from fincount.review.frames import Shown
from fincount.review.places import Footage, Place

_FULL, _SMALL = Sizing(max_pixels=1920 * 1080), Sizing(max_pixels=960 * 540)
_READ_AHEAD = 6
_PLAY_FPS, _LOOP_FPS, _LOOP_S = 30, 12, 1.5


def picture(footage: Footage, place: Place, ahead: str) -> Shown:
    """`ahead` says which frames to read with it: `samples`, or single ones `forward` or `back`."""
    recording, likely = footage.recording, []
    if ahead == "samples":
        likely = recording.frames.frame[recording.between(place.file, place.frame + 1)].tolist()
    elif ahead == "forward":
        likely = list(
            range(place.frame + 1, len(footage.source(place.file).timeline.times_s))[:_READ_AHEAD]
        )
    elif ahead == "back":
        likely = list(range(place.frame)[: -_READ_AHEAD - 1 : -1])
    path, view = recording.path(place.file), recording.picture_view(_FULL)
    return footage.server.picture(path, view, place.frame, likely[:_READ_AHEAD])


def preview(footage: Footage, place: Place) -> Shown:
    """The nearest keyframe, which needs no other frame to be decoded."""
    view = footage.recording.picture_view(_SMALL)
    (frame,) = footage.source(place.file).read([footage.keyframe_near(place)], view)
    if not isinstance(frame, Picture):
        raise InputError(footage.recording.path(place.file), frame.cause)
    return Shown.of(frame, 75)


def play(footage: Footage, place: Place, speed: float, hidden: Set[int]) -> Iterator[bytes]:
    """From a frame to the recording's end, as lines of JSON with the picture in base 64."""
    return _lines(footage, footage.position(place), float("inf"), speed, _PLAY_FPS, hidden)


def loop(footage: Footage, place: Place, hidden: Set[int] | None) -> Iterator[bytes]:
    """The seconds around a frame, since faint fish show only when they move."""
    middle, reach = footage.position(place), _LOOP_S * footage.recording.timed
    return _lines(footage, middle - reach, middle + reach, 1, _LOOP_FPS, hidden)


def stretch(footage: Footage, first: float, last: float) -> Iterator[bytes]:
    """A span to count blind."""
    return _lines(footage, first, last, 1, _LOOP_FPS, None)


def _lines(
    footage: Footage, first: float, last: float, speed: float, fps: float, hidden: Set[int] | None
) -> Iterator[bytes]:
    """With `hidden` None, no fish are sent at all."""
    recording, view = footage.recording, footage.recording.picture_view(_SMALL)
    for file, numbers, positions in footage.between(first, last, speed, fps):
        frames = footage.source(file).read(numbers.tolist(), view)
        for frame, position in zip(frames, positions.tolist(), strict=True):
            if not isinstance(frame, Picture):
                continue
            shown = Shown.of(frame, 75)
            line = {
                "place": Place(recording.number, file, frame.number)._asdict(),
                "time_s": position,
                "marks": [] if hidden is None else marks_of(fish_near(footage, position, hidden)),
                "placement": shown.placement,
                "jpeg": shown.jpeg,
            }
            yield msgspec.json.encode(line) + b"\n"
