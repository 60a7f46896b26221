"""LabelMe: a JSON file for each image."""

import math
from collections import defaultdict
from typing import Any

from fincount.formats.base import (
    Annotated,
    Format,
    LabelFile,
    Shape,
    outline,
    says_present,
    stated_size,
)


def read(source: LabelFile) -> list[Annotated]:
    document = source.json
    name = document["imagePath"]
    if not source.finder.find(name, source.home):
        name = str(source.finder.find(source.path.stem, source.home) or name)
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    image = Annotated(name, size_wh=size, visited=True)
    flags = [says_present(flag) for flag, on in (document.get("flags") or {}).items() if on]
    image.present = any(flags) or None

    # Outlines with one label and group are parts of one fish, and the group's points lie on it.
    outlines: dict[tuple[object, str], list[list[float]]] = defaultdict(list)
    points = []
    for number, shape in enumerate(document["shapes"]):
        group = shape.get("group_id")
        group, label = ("alone", number) if group is None else group, str(shape["label"])
        if shape.get("shape_type") in ("point", "points"):
            points += [(group, Shape(label, float(x), float(y))) for x, y in shape["points"]]
        else:
            outlines[group, label] += _corners(shape)
    outlined = {group for group, _ in outlines}
    image.shapes = [outline(label, corners) for (_, label), corners in outlines.items()]
    image.shapes += [point for group, point in points if group not in outlined]
    return [image]


def _corners(shape: dict[str, Any]) -> list[list[float]]:
    if shape.get("shape_type") != "circle":
        return list(shape["points"])
    (x, y), radius = shape["points"][0], math.dist(*shape["points"])
    return [[x - radius, y - radius], [x + radius, y + radius]]


def _recognises(source: LabelFile) -> bool:
    return "shapes" in source.json and "imagePath" in source.json


FORMAT = Format("labelme", "LabelMe JSON", _recognises, read, (".json",))
