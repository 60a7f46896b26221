"""What a format offers, and what its reader is given and gives back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fincount.core.names import fold, some_of
from fincount.formats.document import Document
from fincount.formats.finder import Finder

UNNAMED = "fish"
LEAST_CONFIDENCE = 0.2
"""Viewers hide detections under this, so an export scores every counted fish above it."""
_WHOLE_FRAME = {"has fish": True, "no fish": False, "empty": False, "blank": False}


class Shape(NamedTuple):
    """A centre and a size in pixels. A point has no size, and a class that is given to the whole
    picture has no centre either. A `crowd` is many fish in one box."""

    label: str
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    crowd: bool = False
    score: float | None = None
    track: str = ""

    def corner_and_size(self, decimals: int) -> list[float]:
        x, y, width, height = (float(value or 0) for value in self[1:5])
        return [round(v, decimals) + 0.0 for v in (x - width / 2, y - height / 2, width, height)]


def box(label: str, left: float, top: float, right: float, bottom: float) -> Shape:
    return Shape(
        label, (left + right) / 2, (top + bottom) / 2, abs(right - left), abs(bottom - top)
    )


def outline(label: str, points: Sequence[Sequence[float]]) -> Shape:
    xs, ys = ([float(point[axis]) for point in points] for axis in (0, 1))
    return box(label, min(xs), min(ys), max(xs), max(ys))


def says_present(label: str) -> bool | None:
    """What a class such as `no_fish` says of a whole picture. None for any other class."""
    return _WHOLE_FRAME.get(fold(label.replace("_", " ")))


@dataclass
class Annotated:
    """One image or video frame, under the name that the label file has for it.

    `visited` means that it is known to have been looked at. With `fractions`, coordinates run
    from 0 to 1. `size_bytes`, and the folder `subset`, tell files of one name apart.
    """

    name: str
    shapes: list[Shape] = field(default_factory=list)
    frame: int | None = None
    size_wh: tuple[int, int] | None = None
    present: bool | None = None
    visited: bool = False
    complete: bool = True
    fractions: bool = False
    split: str = ""
    site: str = ""
    subset: str = ""
    size_bytes: int | None = None


def class_names(images: Sequence[Annotated]) -> list[str]:
    return sorted({shape.label for image in images for shape in image.shapes}) or [UNNAMED]


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """Some tools write 0, or nothing, for a size that they did not know."""
    size = int(float(str(width or 0))), int(float(str(height or 0)))
    return size if min(size) > 0 else None


class Notes:
    """What a reader left out or assumed, gathered by cause."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, cause: str, name: str) -> None:
        self._names[cause].append(name)

    def lines(self) -> tuple[str, ...]:
        return tuple(
            f"{cause} ({len(names):,}): {some_of(list(dict.fromkeys(names)))}"
            for cause, names in self._names.items()
        )


class Truth(NamedTuple):
    """The labels that a detector's output is to be scored on, and their footage."""

    path: Path
    files: Sequence[Path]


class LabelFile(Document):
    """A label file or folder that is being read. `home` is the folder that its names start from.

    `truth` is given for a detector's output.
    """

    def __init__(
        self, path: Path, within: LabelFile | None = None, truth: Truth | None = None
    ) -> None:
        super().__init__(path)
        self.home = path.absolute() if path.is_dir() else path.absolute().parent
        self.notes: Notes = within.notes if within else Notes()
        self.finder: Finder = (
            within.finder if within else Finder(self.home, truth.files if truth else ())
        )
        self.truth: Truth | None = within.truth if within else truth


@dataclass(frozen=True)
class Format:
    """`read` gives annotated images, or else rows in the layout of the label CSV.

    A folder of files with one of the `suffixes` is read as one set. With `all_fish`, the user need
    not choose among the classes.
    """

    name: str
    title: str
    recognises: Callable[[LabelFile], bool]
    read: Callable[[LabelFile], list[Annotated] | pd.DataFrame]
    suffixes: tuple[str, ...] = ()
    all_fish: bool = False
