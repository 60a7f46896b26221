"""MegaDetector's results JSON, which Timelapse reads and other detectors write too."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fincount.core.version import __version__
from fincount.formats.base import LEAST_CONFIDENCE, UNNAMED, Annotated, Format, LabelFile, Shape


@dataclass(frozen=True)
class Result:
    """One file, with the `fish` of one frame in fractions of the picture, or else a `failure`.

    A video has a `frame_rate`, the `frames` that were counted, and the `frame` of its fish.
    """

    file: str
    fish: Iterable[Shape] = ()
    failure: str = ""
    is_video: bool = False
    frame_rate: float = -1
    frames: Iterable[int] = ()
    frame: int = 0


def to_text(results: Iterable[Result]) -> str:
    taxa: dict[str, str] = {}
    images = [_entry(result, taxa) for result in results]
    thresholds = ("typical_detection_threshold", "conservative_detection_threshold")
    document = {
        "info": {
            "format_version": "1.6",
            "detector": f"fincount {__version__}",
            "detector_metadata": dict.fromkeys(thresholds, LEAST_CONFIDENCE),
        },
        "detection_categories": {"1": "animal"},
        **({"classification_categories": {n: name for name, n in taxa.items()}} if taxa else {}),
        "images": images,
    }
    return json.dumps(document, indent=1)


def _entry(result: Result, taxa: dict[str, str]) -> dict[str, Any]:
    entry: dict[str, Any] = {"file": result.file}
    if result.is_video:
        # The validator wants both even of a video that failed.
        entry |= {"frame_rate": result.frame_rate, "frames_processed": list(result.frames)}
    if result.failure:
        return entry | {"failure": result.failure, "detections": None}
    entry["detections"] = []
    for fish in result.fish:
        detection: dict[str, Any] = {
            "category": "1",
            "conf": fish.score,
            "bbox": fish.corner_and_size(5),
        }
        if result.is_video:
            detection["frame_number"] = result.frame
        # Timelapse refuses a file in which a class has the name of a category.
        if fish.label not in (UNNAMED, "animal"):
            detection["classifications"] = [[taxa.setdefault(fish.label, str(len(taxa) + 1)), 1.0]]
        entry["detections"].append(detection)
    return entry


def read(source: LabelFile) -> list[Annotated]:
    document, images = source.json, []
    categories, taxa = document["detection_categories"], document.get("classification_categories")
    # Ours hold one frame of each video, and say nothing of the others.
    one_frame = str(document.get("info", {}).get("detector")).startswith("fincount")
    for entry in document["images"]:
        if entry.get("failure") or entry.get("detections") is None:
            source.notes.add("the detector failed on some files", entry["file"])
            # Left out of predictions, it would pass for a picture in which nothing was found.
            if source.truth:
                images.append(Annotated(entry["file"], visited=True, complete=False))
            continue
        numbers = [None] if "frame_rate" not in entry else entry.get("frames_processed", [])
        shapes: dict[int | None, list[Shape]] = {
            n: [] for n in numbers if n is None or not one_frame
        }
        for found in entry["detections"]:
            left, top, width, height = map(float, found["bbox"])
            named = taxa and found.get("classifications")
            label = taxa[named[0][0]] if named else categories[found["category"]]
            shape = Shape(label, left + width / 2, top + height / 2, width, height)
            shapes.setdefault(found.get("frame_number"), []).append(
                shape._replace(score=float(found["conf"]))
            )
        images += [
            Annotated(entry["file"], own, frame, visited=True, fractions=True)
            for frame, own in shapes.items()
        ]
    return images


def _recognises(source: LabelFile) -> bool:
    return "detection_categories" in source.json and "images" in source.json


FORMAT = Format("megadetector", "MegaDetector JSON", _recognises, read, (".json",))
