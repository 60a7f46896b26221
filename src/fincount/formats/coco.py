"""COCO JSON, with the additions of CVAT, LVIS and COCO Camera Traps."""

import json
from itertools import batched
from typing import Any

from fincount.formats.base import (
    UNNAMED,
    Annotated,
    Format,
    LabelFile,
    Shape,
    box,
    class_names,
    outline,
    says_present,
    stated_size,
)
from fincount.formats.document import Document


def read(source: LabelFile) -> list[Annotated]:
    document = _with_images(source) if _is_results(source) else source.json
    # Some tools write an id as a number in one place and as text in another.
    classes = {str(each["id"]): str(each["name"]) for each in document.get("categories", [])}
    # CVAT keeps the pictures of instances_NAME.json in images/NAME.
    subset = source.path.stem.partition("instances_")[2]
    images = {
        str(image["id"]): Annotated(
            image["file_name"],
            size_wh=stated_size(image.get("width"), image.get("height")),
            visited=image.get("checked") is True,
            complete=not image.get("not_exhaustive_category_ids"),
            site=str(image.get("location") or ""),
            subset=subset,
        )
        for image in document["images"]
    }
    for annotation in document["annotations"]:
        image, category = images[str(annotation["image_id"])], annotation.get("category_id", "")
        shape = _shape(classes.get(str(category), str(category)), annotation)
        if shape.x is None and (present := says_present(shape.label)) is not None:
            image.present = present
        else:
            image.shapes.append(shape)
    return list(images.values())


def _is_results(source: LabelFile) -> bool:
    """A detector's results are a bare list of annotations."""
    first = source.json[0] if isinstance(source.json, list) and source.json else None
    return bool(source.truth) and isinstance(first, dict) and "image_id" in first


def _with_images(source: LabelFile) -> dict[str, Any]:
    """Their ids are those of the COCO file that they are scored on, or else the images' stems."""
    labels = Document(source.truth.path) if source.truth and source.truth.path.is_file() else None
    known = labels.json if labels and isinstance(labels.json, dict) else {}
    names = {str(image["id"]): image["file_name"] for image in known.get("images", [])}
    ids = {str(found["image_id"]): found.get("file_name") for found in source.json}
    images = [{"id": id, "file_name": name or names.get(id, id)} for id, name in ids.items()]
    return {"images": images, "annotations": source.json, "categories": known.get("categories", [])}


def _shape(label: str, annotation: dict[str, Any]) -> Shape:
    left, top, width, height = map(float, annotation.get("bbox") or (0, 0, 0, 0))
    keypoints = batched(annotation.get("keypoints") or (), 3, strict=True)
    points = [(x, y) for x, y, shown in keypoints if shown]
    if isinstance(polygons := annotation.get("segmentation"), list) and not points:
        points = [(x, y) for polygon in polygons for x, y in batched(polygon, 2, strict=True)]
    if width or height or (annotation.get("bbox") and not points):
        shape = box(label, left, top, left + width, top + height)
    else:
        shape = outline(label, points) if points else Shape(label)
    # CVAT, which always writes `occluded`, sets iscrowd on every mask, even of one fish.
    attributes = annotation.get("attributes") or {}
    cvat_mask = isinstance(polygons, dict) and "occluded" in attributes
    score, track = annotation.get("score"), attributes.get("track_id", annotation.get("track_id"))
    return shape._replace(
        crowd=bool(int(annotation.get("iscrowd") or 0)) and not cvat_mask,
        score=None if score is None else float(score),
        track="" if track is None else str(track),
    )


def to_text(images: list[Annotated]) -> str:
    """The images need their sizes, and their shapes need boxes."""
    ids = {name: number for number, name in enumerate(class_names(images), 1)}
    entries, annotations = [], list[dict[str, Any]]()
    for number, image in enumerate(images, 1):
        width, height = image.size_wh or (0, 0)
        entry = {"id": number, "file_name": image.name, "width": width, "height": height}
        entries.append(entry | {"checked": image.visited})
        for shape in image.shapes:
            bbox = shape.corner_and_size(1)
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number, "category_id": ids[shape.label]}
                | {"bbox": bbox, "area": round(bbox[2] * bbox[3], 1), "iscrowd": 0}
                | {"segmentation": [], "score": shape.score}
            )
    categories = [{"id": n, "name": name, "supercategory": UNNAMED} for name, n in ids.items()]
    document = {"info": {"description": "Exported by fincount"}, "licenses": [], "images": entries}
    return json.dumps(document | {"annotations": annotations, "categories": categories}, indent=1)


def _recognises(source: LabelFile) -> bool:
    return _is_results(source) or ("images" in source.json and "annotations" in source.json)


FORMAT = Format("coco", "COCO JSON", _recognises, read, (".json",))
