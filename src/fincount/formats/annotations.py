"""How the images that another tool's files describe become rows of the label CSV."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.core.names import fold, one_spelling
from fincount.formats.base import Annotated, LabelFile, Notes, Shape
from fincount.formats.finder import expected_path
from fincount.media.size import picture_size

MIN_SCORE = 0.1

type Found = Sequence[tuple[Path, Annotated]]
"""Each image with the label file that describes it."""


@dataclass(frozen=True)
class Choices:
    """The user's answers to what other tools' formats leave open."""

    fish_classes: Sequence[str] = ()
    noise_classes: Sequence[str] = ()
    unvisited: str | None = None
    min_score: float = MIN_SCORE

    def __post_init__(self) -> None:
        if self.unvisited not in (None, "empty", "unlabelled"):
            raise FincountError(f"unvisited is empty or unlabelled, not {self.unvisited!r}")


def to_rows(source: LabelFile, found: Found, choices: Choices) -> pd.DataFrame:
    images = [image for _, image in found]
    _drop_low_scores(images, choices.min_score, source.notes)
    kinds = _kinds(source.path, images, choices)
    size_of = cache(_true_size)
    rows: list[dict[str, Any]] = []
    for image, file in zip(images, _files(source, found), strict=True):
        if not (image.shapes or image.visited or image.present is not None):
            if choices.unvisited is None:
                source.notes.add(
                    "frames with no marks were left out; if they were looked at, use "
                    "--unvisited empty",
                    image.name,
                )
            if choices.unvisited != "empty":
                continue
        size = size_of(file) if image.size_wh or (image.fractions and image.shapes) else None
        if size and image.size_wh and size != image.size_wh:
            source.notes.add(
                "frames were left out, as their size is not the one that they were labelled at",
                "{} is {}x{}, not {}x{}".format(image.name, *size, *image.size_wh),
            )
            continue
        row = {"file": str(file), "frame": image.frame, "complete": float(image.complete)}
        row |= {"split": image.split, "site": image.site}
        rows += [row | each for each in _marks(image, kinds, size, source.notes)]
    return pd.DataFrame(rows)


def _drop_low_scores(images: list[Annotated], min_score: float, notes: Notes) -> None:
    for image in images:
        kept = [s for s in image.shapes if s.score is None or s.score >= min_score]
        for _ in range(len(image.shapes) - len(kept)):
            notes.add(f"detections scored under {min_score:g} were left out", image.name)
            image.visited = True
        image.shapes = kept


def _marks(
    image: Annotated, kinds: dict[str, str], size: tuple[int, int] | None, notes: Notes
) -> list[dict[str, Any]]:
    shapes = [shape for shape in image.shapes if shape.label in kinds]
    fish = [shape for shape in shapes if kinds[shape.label] == "fish"]
    placed = [shape for shape in shapes if shape.x is not None]
    if not any(shape.x is not None for shape in fish) and (fish or image.present):
        return [{"present": 1.0}]
    if image.fractions and not size and placed:
        notes.add("frames have counts only, as positions need the picture's size", image.name)
        return [{"count": len(fish)}]
    scale = size if size and image.fractions else (1, 1)
    return [_mark(shape, kinds[shape.label], scale) for shape in placed] or [{}]


def _mark(shape: Shape, kind: str, scale: tuple[int, int]) -> dict[str, Any]:
    place = zip(("x", "y", "width", "height"), shape[1:5], scale * 2, strict=True)
    return {name: float(value) * factor for name, value, factor in place if value is not None} | {
        "kind": "crowd" if shape.crowd and kind == "fish" else kind,
        "taxon": shape.label if kind == "fish" else "",
        "score": shape.score,
        "track": shape.track,
    }


def _kinds(path: Path, images: list[Annotated], choices: Choices) -> dict[str, str]:
    """fish or noise, by class. Other classes are left out."""
    labels = [shape.label for image in images for shape in image.shapes]
    classes = {k: v or "(unnamed)" for k, v in one_spelling(dict.fromkeys(labels)).items()}
    found = Counter(classes[label] for label in labels)
    listing = ", ".join(f"{name} ({n})" for name, n in sorted(found.items()))
    asked = {fold(name): "noise" for name in choices.noise_classes}
    asked |= {fold(name): "fish" for name in choices.fish_classes}
    if found and (unknown := asked.keys() - {*map(fold, found), "all"}):
        raise InputError(path, f"it has no class {min(unknown)!r}; its classes are {listing}")
    if not choices.fish_classes and sum(fold(name) not in asked for name in found) > 1:
        raise InputError(path, f"choose --fish-classes (or all) from its classes: {listing}")
    rest = "fish" if not choices.fish_classes or "all" in asked else ""
    return {label: kind for label, name in classes.items() if (kind := asked.get(fold(name), rest))}


def _true_size(file: Path) -> tuple[int, int] | None:
    try:
        return picture_size(file)
    except InputError:
        return None  # Missing or broken footage is reported where it is needed.


def _files(source: LabelFile, found: Found) -> list[Path]:
    """The file of each image, or where it was expected. No file serves for two images."""
    keys = [(path, image.name, image.subset, image.size_bytes) for path, image in found]
    claims: dict[Path, dict[Any, tuple[bool, bool]]] = defaultdict(dict)
    for key in dict.fromkeys(keys):
        if match := _match(source, *key):
            claims[match[0]][key] = match[1]
    files: dict[Any, Path] = {}
    for file, rivals in claims.items():
        strongest = max(rivals.values())
        best = [key for key, strength in rivals.items() if strength == strongest]
        same_name = len({fold(key[1]) for key in best}) == 1
        if len(paths := sorted({key[0] for key in best})) > 1 and (same_name or strongest[1]):
            raise InputError(
                source.path, f"{paths[0]} and {paths[1]} both label {file.name}; give one of them"
            )
        if len(best) == 1 or (strongest[1] and len({key[3] for key in best}) == 1):
            files |= dict.fromkeys(best, file)
    for key in dict.fromkeys(keys).keys() - files.keys():
        path, name, subset, size_bytes = key
        file = Path(expected_path(name, _home(source, path) / subset))
        files[key] = file.with_stem(f"{file.stem} ({size_bytes} bytes)") if file in claims else file
    return [files[key] for key in keys]


def _match(
    source: LabelFile, path: Path, name: str, subset: str, size_bytes: int | None
) -> tuple[Path, tuple[bool, bool]] | None:
    """The best file, and whether its size and its path are the stated ones."""
    home = _home(source, path)
    exact = source.finder.by_path(name, home, subset)
    if exact and (size_bytes is None or exact.stat().st_size == size_bytes):
        return exact, (size_bytes is not None, True)
    named = source.finder.by_name(name, home)
    sized = [file for file in named if size_bytes and file.stat().st_size == size_bytes]
    if len(sized) == 1:
        return sized[0], (True, False)
    if exact:
        return exact, (False, True)
    named = [f for f in named if fold(subset) in map(fold, f.parent.parts)] or named
    if len(named) > 1:
        source.notes.add("names match several files, and so none", name)
    return (named[0], (False, False)) if len(named) == 1 else None


def _home(source: LabelFile, path: Path) -> Path:
    return source.home if path == source.path else path.absolute().parent
