"""How the kinds of footage differ, so that the layers above need not ask which one they have."""

from dataclasses import dataclass
from pathlib import Path

from fincount.core.system import PathName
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
    """

    model: str = "camera"
    file_is_frame: bool = False
    in_metres: bool = False
    placed_by_clock: bool = False
    timed: bool = True


KINDS: dict[Kind, Traits] = {
    "video": Traits(),
    "still": Traits(file_is_frame=True, timed=False),
    "sonar": Traits("sonar", in_metres=True, placed_by_clock=True),
    "array": Traits("sonar", timed=False),
}


def traits_of(path: PathName) -> Traits:
    """A file of no known kind is tried as video."""
    return KINDS[kind_of(Path(path)) or "video"]
