"""COCO JSON, with the additions of CVAT, LVIS and COCO Camera Traps."""

from itertools import batched
from typing import Any

from fincount.formats.base import (
    Annotated,
    Format,
    LabelFile,
    Shape,
    box,
    outline,
    says_present,
    stated_size,
)


def read(source: LabelFile) -> list[Annotated]:
    document = source.json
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


def _recognises(source: LabelFile) -> bool:
    return "images" in source.json and "annotations" in source.json


FORMAT = Format("coco", "COCO JSON", _recognises, read, (".json",))
