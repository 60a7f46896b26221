"""COCO JSON."""

from typing import Any

from fincount.labels.formats.annotations import Annotated, Shape, box, outline


def read_json(document: dict[str, Any]) -> list[Annotated]:
    # Some tools write an id as a number in one place and as text in another.
    classes = {str(category["id"]): category["name"] for category in document.get("categories", [])}
    images = {
        str(image["id"]): Annotated(
            image["file_name"],
            size_wh=(int(image["width"]), int(image["height"])) if image.get("width") else None,
        )
        for image in document["images"]
    }
    for annotation in document["annotations"]:
        category = str(annotation.get("category_id", ""))
        shape = _shape(classes.get(category, category), annotation)
        crowd = bool(annotation.get("iscrowd"))
        images[str(annotation["image_id"])].shapes.append(shape._replace(crowd=crowd))
    return list(images.values())


def _shape(label: str, annotation: dict[str, Any]) -> Shape:
    left, top, width, height = annotation.get("bbox") or (0, 0, 0, 0)
    keypoints = annotation.get("keypoints", [])
    placed = [keypoints[i : i + 2] for i in range(0, len(keypoints), 3) if keypoints[i + 2]]
    if width or height or (annotation.get("bbox") and not placed):
        return box(label, left, top, left + width, top + height)
    corners = [v for part in placed or annotation["segmentation"] for v in part]
    return outline(label, corners[0::2], corners[1::2])
