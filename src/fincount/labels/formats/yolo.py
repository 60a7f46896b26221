"""YOLO text labels: a file for each image, with positions as fractions."""

from pathlib import Path

import yaml

from fincount.core.errors import InputError
from fincount.labels.formats.annotations import Annotated, Shape, outline
from fincount.labels.spreadsheet import read_text
from fincount.media.files import footage_under, kind_of, natural_order

_NAME_LISTS = ("classes.txt", "obj.names")
_NOT_LABELS = {*_NAME_LISTS, "train.txt", "val.txt", "valid.txt", "test.txt"}


def label_files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*.txt"), key=natural_order) if path.is_dir() else [path]
    return [
        f
        for f in files
        if f.name not in _NOT_LABELS and not f.name.lower().startswith((".", "readme"))
    ]


def is_tree(folder: Path) -> bool:
    return (folder / "data.yaml").is_file() or any(folder.glob("**/labels/**/*.txt"))


def read(path: Path) -> list[Annotated]:
    path = path.absolute()
    home = path if path.is_dir() else path.parent
    names, has_keypoints = _description(home)
    places = {home, _beside_images(home)}
    stills = [
        f
        for place in places
        if place.is_dir()
        for f in footage_under(place)
        if kind_of(f) == "still"
    ]
    by_stem = {file.with_suffix(""): file for file in stills}
    images = []
    for file in label_files(path):
        stem = file.with_suffix("")
        image = by_stem.pop(stem, None) or by_stem.pop(
            _beside_images(stem), file.with_suffix(".jpg")
        )
        shapes = []
        for number, line in enumerate(read_text(file).splitlines(), 1):
            try:
                shapes += [_shape(line.split(), names, has_keypoints)] if line.strip() else []
            except ValueError as error:
                raise InputError(file, f"line {number} is not a YOLO label ({error})") from error
        images.append(Annotated(str(image), shapes, visited=True, fractions=True))
    # An image with no label file may never have been opened.
    return images + [Annotated(str(file)) for file in by_stem.values() if path.is_dir()]


def _beside_images(path: Path) -> Path:
    """The same place in the images tree that mirrors the last labels folder."""
    parts = list(path.parts)
    if "labels" in parts:
        parts[len(parts) - 1 - parts[::-1].index("labels")] = "images"
    return Path(*parts)


def _description(home: Path) -> tuple[dict[int, str], bool]:
    """Class names, and whether lines end in keypoints."""
    for place in (home, *home.parents[:2]):
        if (path := place / "data.yaml").is_file():
            try:
                data = yaml.safe_load(read_text(path))
            except yaml.YAMLError as error:
                raise InputError(path, "it is not valid YAML") from error
            listed = data["names"]
            pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
            # Only plain names: printing a nest of YAML aliases could fill the memory.
            names = {int(i): str(name) for i, name in pairs if isinstance(name, str | int)}
            return names, "kpt_shape" in data
        if listing := next(filter(Path.is_file, (place / name for name in _NAME_LISTS)), None):
            return dict(enumerate(map(str.strip, read_text(listing).strip().splitlines()))), False
    return {}, False


def _shape(cells: list[str], names: dict[int, str], has_keypoints: bool) -> Shape:
    index, *values = map(float, cells)
    label = names.get(int(index), str(int(index)))
    if len(values) < 4 or not all(-0.5 <= value <= 1.5 for value in values[:4]):
        raise ValueError("it needs a class and four fractions of the picture")
    if len(values) <= 5 or has_keypoints:
        return Shape(label, values[0], values[1], values[2], values[3])
    return outline(label, values[0:-1:2], values[1::2])
