"""How the kinds of footage differ, so that the layers above need not ask which one they have."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fincount.core.system import PathName
from fincount.media import chapters
from fincount.media.files import Kind, kind_of


@dataclass(frozen=True)
class Traits:
    """What is true of one kind of footage.

    Attributes:
        model: The bundled model that counts it.
        file_is_frame: A recording has a file for each frame, and that frame's number is 0.
        in_metres: Positions are metres from the instrument, and not pixels.
        placed_by_clock: The files of a recording carry times that are exact enough to join them by.
        timed: Each file is a run of frames in time.
        timed_by_name: A time in a file's name is better than any that the file holds.
        paired_by_name: Two recordings whose names differ by a side are one stereo pair.
        series: Sorts files, in natural order, into those of each recording.
        span_s: About how long a recording's files last, by their headers.
    """

    model: str = "camera"
    file_is_frame: bool = False
    in_metres: bool = False
    placed_by_clock: bool = False
    timed: bool = True
    timed_by_name: bool = False
    paired_by_name: bool = False
    series: Callable[[list[Path]], list[chapters.Series]] = chapters.video_series
    span_s: Callable[[list[Path]], float] = chapters.video_span_s


KINDS: dict[Kind, Traits] = {
    "video": Traits(timed_by_name=True, paired_by_name=True),
    "still": Traits(
        file_is_frame=True,
        timed=False,
        series=chapters.still_series,
        span_s=chapters.stills_span_s,
    ),
    "sonar": Traits(
        "sonar",
        in_metres=True,
        placed_by_clock=True,
        series=chapters.sonar_series_by_folder,
        span_s=chapters.sonar_span_s,
    ),
    "array": Traits("sonar", timed=False),
}


def traits_of(path: PathName) -> Traits:
    """A file of no known kind is tried as video."""
    return KINDS[kind_of(Path(path)) or "video"]
