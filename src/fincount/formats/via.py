"""VGG Image Annotator 2: annotation JSON, project JSON and CSV."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fincount.formats.base import UNNAMED, Annotated, Format, LabelFile, Shape, box, outline
from fincount.formats.sheets import Sheet, find_header

_CLASS_FIELDS = ("class", "label", "species", "taxon", "type", "name", "category", "kind")
_CSV_KEY = "region_shape_attributes"


def read(source: LabelFile) -> list[Annotated]:
    if not source.json:
        return _read_csv(Sheet(source, _CSV_KEY))
    images = []
    for entry in _entries(source.json):
        regions = entry["regions"]
        image = _image(entry["filename"], entry.get("size"), entry.get("file_attributes", {}))
        image.shapes = [
            _shape(region["shape_attributes"], region.get("region_attributes", {}))
            for region in (regions.values() if isinstance(regions, dict) else regions)
        ]
        images.append(image)
    return images


def _entries(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return []
    return list(document.get("_via_img_metadata", document).values())


def _read_csv(sheet: Sheet) -> list[Annotated]:
    images: dict[tuple[str, str], Annotated] = {}
    columns = ("filename", "file_size", "file_attributes", _CSV_KEY, "region_attributes")
    for name, size, *cells in zip(*map(sheet.text, columns), strict=True):
        about, shape, attributes = (json.loads(cell or "{}") for cell in cells)
        image = images.setdefault((name, size), _image(name, size, about))
        if shape:
            image.shapes.append(_shape(shape, attributes))
    return list(images.values())


def _image(name: str, size: object, attributes: dict[str, Any]) -> Annotated:
    """VIA tells files of one name apart by their size, which is -1 if it never opened them."""
    size_bytes = int(str(size)) if str(size).isdecimal() else None
    return Annotated(name, visited=attributes.get("checked") == "yes", size_bytes=size_bytes)


def _shape(shape: dict[str, Any], attributes: dict[str, Any]) -> Shape:
    label = _label(attributes)
    match shape["name"]:
        case "point":
            return Shape(label, float(shape["cx"]), float(shape["cy"]))
        case "rect":
            x, y, width, height = (float(shape[name]) for name in ("x", "y", "width", "height"))
            return box(label, x, y, x + width, y + height)
        case "circle" | "ellipse":
            across, down = (float(shape[name if name in shape else "r"]) for name in ("rx", "ry"))
            return Shape(label, float(shape["cx"]), float(shape["cy"]), 2 * across, 2 * down)
        case _:
            return outline(label, [*zip(shape["all_points_x"], shape["all_points_y"], strict=True)])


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


def to_text(images: list[Annotated], path: Path) -> str:
    """A project to be saved at `path`, with each shape as a point.

    VIA joins the project's folder and an image's name into a URL, so names must be safe in one.
    """
    entries = {
        f"{image.name}{image.size_bytes}": {
            "filename": image.name,
            "size": image.size_bytes,
            "regions": list(map(_point, image.shapes)),
            "file_attributes": {"checked": "yes" if image.visited else "no"},
        }
        for image in images
    }
    folder = path.resolve().parent
    # A browser would take a drive letter for a protocol.
    url = folder.as_uri() if folder.drive else quote(bytes(folder), safe="/ ")
    checked = {"type": "radio", "options": {"yes": "", "no": ""}, "default_options": {}}
    project = {
        "_via_settings": {
            "ui": {"image": {"region_label": "class"}},
            "core": {"buffer_size": 18, "filepath": {}, "default_filepath": url.rstrip("/") + "/"},
            "project": {"name": path.stem},
        },
        "_via_img_metadata": entries,
        "_via_attributes": {
            "region": {"class": {"type": "text", "description": "", "default_value": UNNAMED}},
            "file": {"checked": checked | {"description": "Every fish is marked"}},
        },
        "_via_data_format_version": "2.0.10",
        "_via_image_id_list": list(entries),
    }
    return json.dumps(project, indent=1)


def _point(shape: Shape) -> dict[str, Any]:
    place = {"name": "point", "cx": round(shape.x or 0), "cy": round(shape.y or 0)}
    return {"shape_attributes": place, "region_attributes": {"class": shape.label}}


def _recognises(source: LabelFile) -> bool:
    if not source.json:
        return find_header(source, _CSV_KEY) is not None
    return any(isinstance(entry, dict) and "regions" in entry for entry in _entries(source.json))


FORMAT = Format("via", "VIA 2 JSON or CSV", _recognises, read, (".json", ".csv"))
