"""YOLO text labels: a file for each image, with positions as fractions."""

import re
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from fincount.core.errors import InputError
from fincount.core.names import fold
from fincount.formats.base import Annotated, Format, LabelFile, Shape, class_names, outline
from fincount.formats.document import read_text
from fincount.formats.splits import SplitLists, split_named, split_of_path
from fincount.media.files import footage_under, kind_of, natural_order

_NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
_LINE = re.compile(r"\s*\d+(\.0*)?([ \t]+-?[\d.]+(e-?\d+)?){4}", re.IGNORECASE)


@dataclass
class _Description:
    """What a set's YAML file says. `folders` and `lists` hold the images of each split."""

    names: dict[int, str] = field(default_factory=dict)
    has_keypoints: bool = False
    folders: dict[Path, str] = field(default_factory=dict)
    lists: list[tuple[str, Path]] = field(default_factory=list)


def read(source: LabelFile) -> list[Annotated]:
    home, whole = source.home, source.path.is_dir()
    description = _description(home)
    places = [place for place in dict.fromkeys([home, _beside_images(home)]) if place.is_dir()]
    stills = [f for place in places for f in footage_under(place) if kind_of(f) == "still"]
    by_stem = {fold(str(file.with_suffix(""))): file for file in stills}
    images = []
    for file in _text_files(home) if whole else [source.path.absolute()]:
        stem, text = file.with_suffix(""), read_text(file)
        image = by_stem.pop(fold(str(stem)), None)
        image = image or by_stem.pop(fold(str(_beside_images(stem))), None)
        if whole and not image and not _LINE.match(text) and (text.strip() or file.parent == home):
            if split := split_named(file.stem):
                description.lists.append((split, file))
            elif file.name not in _NAME_LISTS and not fold(file.name).startswith("readme"):
                source.notes.add("text files hold no YOLO labels", file.name)
            continue
        name = str(image or file.with_suffix(".jpg"))
        shapes = _shapes(file, text, description)
        images.append(Annotated(name, shapes, visited=True, fractions=True))
    if not whole:
        return images
    # An image with no label file may never have been opened.
    images += [Annotated(str(file)) for file in by_stem.values()]
    lists = SplitLists(description.lists)
    for each in images:
        path = Path(each.name)
        stated = (description.folders.get(folder, "") for folder in path.parents)
        below = path.parent.relative_to(next(p for p in [*places, home] if p in path.parents))
        each.split = lists.split_of(path) or next(filter(None, stated), "") or split_of_path(below)
    # A folder that holds one split of a set is being used by itself.
    if len({each.split for each in images}) == 1 and split_of_path(Path(*home.parts[-2:])):
        for each in images:
            each.split = ""
    return images


def _text_files(folder: Path) -> list[Path]:
    files = folder.rglob("*.txt", case_sensitive=False)
    return sorted((file for file in files if not file.name.startswith(".")), key=natural_order)


def _beside_images(path: Path) -> Path:
    """The same place in the images tree that mirrors the last labels folder."""
    parts = list(path.parts)
    if "labels" in parts:
        parts[len(parts) - 1 - parts[::-1].index("labels")] = "images"
    return Path(*parts)


def _description(home: Path) -> _Description:
    for place in (home, *home.parents[:2]):
        if data := _set_yaml(place):
            listed = data["names"]
            pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
            # Only plain names: printing a nest of YAML aliases could fill the memory.
            names = {int(i): str(name) for i, name in pairs if isinstance(name, str | int)}
            return _Description(names, "kpt_shape" in data, *_stated_splits(place, data))
        if listing := next(filter(Path.is_file, (place / name for name in _NAME_LISTS)), None):
            lines = read_text(listing).strip().splitlines()
            return _Description(dict(enumerate(map(str.strip, lines))))
    return _Description()


def _set_yaml(folder: Path) -> dict[Any, Any] | None:
    """data.yaml, or a YAML file of any other name that lists classes."""
    for path in sorted(folder.glob("*.y*ml"), key=lambda path: (path.stem != "data", path)):
        try:
            data = yaml.safe_load(read_text(path))
        except yaml.YAMLError as error:
            if path.stem == "data":
                raise InputError(path, "it is not valid YAML") from error
            continue
        if isinstance(data, dict) and isinstance(data.get("names"), dict | list):
            return data
    return None


def _stated_splits(
    folder: Path, data: dict[Any, Any]
) -> tuple[dict[Path, str], list[tuple[str, Path]]]:
    folders, lists = dict[Path, str](), []
    for key, value in data.items():
        names = (value if isinstance(value, list) else [value]) if split_named(str(key)) else []
        for name in (name for name in names if isinstance(name, str)):
            # The start of the path may be from another machine, and Roboflow's begins with "..".
            parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
            ends = (folder.joinpath(*parts[start:]) for start in range(len(parts)))
            if (path := next(filter(Path.exists, ends), None)) and path.is_file():
                lists.append((split_named(key), path))
            elif path:
                # One folder under two names is no split.
                folders[path] = "" if path in folders else split_named(key)
    return folders, lists


def _shapes(file: Path, text: str, description: _Description) -> list[Shape]:
    shapes = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            shapes += [_shape(line.split(), description)] if line.strip() else []
        except (ValueError, OverflowError) as error:
            raise InputError(file, f"line {number} is not a YOLO label ({error})") from error
    return shapes


def _shape(cells: list[str], description: _Description) -> Shape:
    index, *values = map(float, cells)
    label = description.names.get(int(index), str(int(index)))
    if len(values) < 4 or not all(-0.5 <= value <= 1.5 for value in values[:4]):
        raise ValueError("it needs a class and four fractions of the picture")
    # A 2 marks a keypoint as visible, and cannot be a corner of an outline.
    if description.has_keypoints or 2 in values:
        return Shape(label, values[0], values[1], values[2], values[3])
    score = values.pop() if len(values) % 2 else None
    if len(values) == 4:
        return Shape(label, values[0], values[1], values[2], values[3], score=score)
    return outline(label, list(batched(values, 2, strict=True)))._replace(score=score)


def to_texts(images: list[Annotated]) -> dict[str, str]:
    """data.yaml, a list for each split, and a label file for each image in `images/`."""
    names = dict(enumerate(class_names(images)))
    index = {name: number for number, name in names.items()}
    lists = {"train": "train.txt", "val": "val.txt"}
    texts = {"data.yaml": yaml.safe_dump({**lists, "names": names})}
    for split, name in lists.items():
        # Only with "./" does Ultralytics take a path to start beside the list.
        texts[name] = "".join(f"./{image.name}\n" for image in images if image.split == split)
    for image in images:
        size = (image.size_wh or (1, 1)) * 2
        lines = (
            [
                str(index[shape.label]),
                *(f"{(v or 0) / s:.6f}" for v, s in zip(shape[1:5], size, strict=True)),
            ]
            for shape in image.shapes
        )
        name = f"labels/{PurePosixPath(image.name).stem}.txt"
        texts[name] = "".join(" ".join(line) + "\n" for line in lines)
    return texts


def _recognises(source: LabelFile) -> bool:
    if not source.path.is_dir():
        return source.suffix == ".txt" and bool(_LINE.match(source.text) or not source.text.strip())
    return any(
        "labels" in file.relative_to(source.home.parent).parts or _LINE.match(read_text(file))
        for file in source.home.rglob("*.txt", case_sensitive=False)
        if not file.name.startswith(".")
    )


FORMAT = Format("yolo", "YOLO text", _recognises, read)
