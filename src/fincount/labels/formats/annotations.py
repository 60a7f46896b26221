"""What the readers of other tools' files find, and how it becomes rows of the label CSV."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fincount.core.errors import InputError
from fincount.media.files import footage_under, kind_of
from fincount.media.stills import still_size

_NAMED = 3


class Shape(NamedTuple):
    """A centre and a size in pixels. A point has no size. A `crowd` is many fish in one box."""

    label: str
    x: float
    y: float
    width: float | None = None
    height: float | None = None
    crowd: bool = False


def box(label: str, left: float, top: float, right: float, bottom: float) -> Shape:
    return Shape(
        label, (left + right) / 2, (top + bottom) / 2, abs(right - left), abs(bottom - top)
    )


def outline(label: str, xs: Sequence[float], ys: Sequence[float]) -> Shape:
    return box(label, min(xs), min(ys), max(xs), max(ys))


@dataclass
class Annotated:
    """One image or video frame. `visited` means that it is known to have been looked at.
    With `fractions`, coordinates run from 0 to 1."""

    name: str
    shapes: list[Shape] = field(default_factory=list)
    frame: int | None = None
    size_wh: tuple[int, int] | None = None
    present: bool | None = None
    visited: bool = False
    fractions: bool = False


@dataclass(frozen=True)
class Choices:
    """The user's answers to what other tools' formats leave open."""

    fish_classes: Sequence[str] = ()
    noise_classes: Sequence[str] = ()
    unvisited: str | None = None


def to_rows(
    path: Path, images: list[Annotated], choices: Choices
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    kinds = _kinds(path, images, choices)
    finder = ImageFinder(path)
    rows: list[dict[str, Any]] = []
    notes: dict[str, list[str]] = defaultdict(list)
    for image in images:
        file = finder.find(image.name)
        size = _true_size(file) if image.size_wh or image.fractions else None
        if size and image.size_wh and size != image.size_wh:
            notes["were left out: their size is not the one they were labelled at"].append(
                image.name
            )
            continue
        row = {"file": str(file), "frame": image.frame}
        shapes = [shape for shape in image.shapes if shape.label in kinds]
        fish = [shape for shape in shapes if kinds[shape.label] == "fish"]
        if any(shape.crowd for shape in fish):
            notes["have a crowd box, so they count as fish present, number unknown"].append(
                image.name
            )
            rows.append(row | {"present": 1})
        elif image.fractions and not size and shapes:
            notes["have counts only: positions need the picture's size"].append(image.name)
            rows.append(row | {"count": len(fish)})
        elif shapes:
            scale = np.tile(size if size and image.fractions else (1, 1), 2)
            for shape in shapes:
                x, y, width, height = np.array(shape[1:5], float) * scale
                kind = kinds[shape.label]
                place = {"x": x, "y": y, "width": width, "height": height}
                rows.append(
                    row | place | {"kind": kind, "taxon": shape.label if kind == "fish" else ""}
                )
        elif image.present is not None:
            rows.append(row | {"present": float(image.present)})
        elif image.shapes or image.visited or choices.unvisited == "empty":
            rows.append(row)
        elif choices.unvisited is None:
            note = "have no marks and were left out: if they were looked at, use --unvisited empty"
            notes[note].append(image.name)
    notes["match several files by name, and so none"] = finder.ambiguous
    problems = [
        f"{len(names)} images {note} ({', '.join(names[:_NAMED])}{', ...' * (len(names) > _NAMED)})"
        for note, names in notes.items()
        if names
    ]
    return pd.DataFrame(rows), tuple(problems)


def _kinds(path: Path, images: list[Annotated], choices: Choices) -> dict[str, str]:
    """fish or noise, by class. Other classes are left out."""
    found = Counter(shape.label for image in images for shape in image.shapes)
    listing = ", ".join(f"{label or '(unnamed)'} ({n})" for label, n in sorted(found.items()))
    asked = {name.casefold(): "noise" for name in choices.noise_classes}
    asked |= {name.casefold(): "fish" for name in choices.fish_classes}
    names = {label: (label or "(unnamed)").casefold() for label in found}
    if found and (unknown := asked.keys() - {*names.values(), "all"}):
        raise InputError(path, f"it has no class {min(unknown)!r}; its classes are {listing}")
    kinds = {label: asked[name] for label, name in names.items() if name in asked}
    rest = [label for label in found if label not in kinds]
    if not choices.fish_classes and len(rest) > 1:
        raise InputError(path, f"choose --fish-classes (or all) from its classes: {listing}")
    return kinds | dict.fromkeys(rest if not choices.fish_classes or "all" in asked else (), "fish")


def _true_size(file: Path) -> tuple[int, int] | None:
    try:
        return still_size(file) if kind_of(file) == "still" else None
    except InputError:
        return None  # A missing or broken picture is reported where it is needed.


class ImageFinder:
    """Matches names by path first, and then by a file name that is unique nearby."""

    def __init__(self, labels: Path) -> None:
        home = labels.absolute() if labels.is_dir() else labels.absolute().parent
        self._places = [home, home / "images", home.parent / "images"]
        self._by_name: dict[str, set[Path]] | None = None
        self.ambiguous: list[str] = []

    def find(self, name: str) -> Path:
        """The file, or where it was expected."""
        name = name.replace("\\", "/")
        expected = [Path(os.path.normpath(place / name)) for place in self._places]
        if found := next(filter(Path.is_file, expected), None):
            return found
        if self._by_name is None:
            self._by_name = defaultdict(set)
            for file in (
                f for place in self._places if place.is_dir() for f in footage_under(place)
            ):
                self._by_name[file.name.casefold()].add(file)
        matches = self._by_name.get(Path(name).name.casefold(), set())
        if len(matches) > 1:
            self.ambiguous.append(name)
        return next(iter(matches)) if len(matches) == 1 else expected[0]
