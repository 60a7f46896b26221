"""VGG Image Annotator 2: annotation JSON, project JSON and CSV."""

import json
from pathlib import Path
from typing import Any

from fincount.labels.formats.annotations import Annotated, Shape, box, outline
from fincount.labels.spreadsheet import Sheet

_CLASS_FIELDS = ("class", "label", "species", "taxon", "type", "name", "category", "kind")


def read_json(document: dict[str, Any]) -> list[Annotated]:
    images = []
    for entry in document.get("_via_img_metadata", document).values():
        regions = entry["regions"]
        shapes = [
            _shape(region["shape_attributes"], region.get("region_attributes", {}))
            for region in (regions.values() if isinstance(regions, dict) else regions)
        ]
        visited = entry.get("file_attributes", {}).get("checked") == "yes"
        images.append(Annotated(entry["filename"], shapes, visited=visited))
    return images


def read_csv(path: Path) -> list[Annotated]:
    sheet = Sheet(path, "region_shape_attributes")
    images: dict[str, Annotated] = {}
    columns = map(sheet.text, ("filename", "region_shape_attributes", "region_attributes"))
    for name, shape, attributes in zip(*columns, strict=True):
        image = images.setdefault(name, Annotated(name))
        if geometry := json.loads(shape or "{}"):
            image.shapes.append(_shape(geometry, json.loads(attributes or "{}")))
    return list(images.values())


def _shape(shape: dict[str, Any], attributes: dict[str, Any]) -> Shape:
    label = _label(attributes)
    match shape["name"]:
        case "point":
            return Shape(label, float(shape["cx"]), float(shape["cy"]))
        case "rect":
            x, y = shape["x"], shape["y"]
            return box(label, x, y, x + shape["width"], y + shape["height"])
        case "circle" | "ellipse":
            across, down = (shape[name if name in shape else "r"] for name in ("rx", "ry"))
            return Shape(label, float(shape["cx"]), float(shape["cy"]), 2.0 * across, 2.0 * down)
        case _:
            return outline(label, shape["all_points_x"], shape["all_points_y"])


def _label(attributes: dict[str, Any]) -> str:
    """VIA has no class field: take one with a telling name, or else all that the user filled in."""
    values = {
        name.lower(): "+".join(k for k, on in value.items() if on)
        if isinstance(value, dict)
        else str(value)
        for name, value in attributes.items()
    }
    named = next((values[name] for name in _CLASS_FIELDS if name in values), None)
    return (named if named is not None else "+".join(filter(None, values.values()))).strip()
