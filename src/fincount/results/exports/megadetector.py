"""MegaDetector results JSON 1.6, for Timelapse."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fincount.core.system import replacing
from fincount.results.exports.findings import UNNAMED, FileFindings, read_findings
from fincount.results.exports.viame import BOX_SHARE
from fincount.results.results import Results

# Every counted fish stays above the threshold that viewers apply by default.
_THRESHOLD = 0.2


def write(results: Results, path: Path) -> None:
    messages = {row["recording"]: row["message"] for row in results.records("recordings")}
    taxa: dict[str, str] = {}
    images = [
        _entry(file, messages[file.recording], taxa)
        for files in read_findings(results)
        for file in files
    ]
    document = {
        "info": {
            "format_version": "1.6",
            "detector": f"fincount {results.run.program_version}",
            "detector_metadata": {
                "typical_detection_threshold": _THRESHOLD,
                "conservative_detection_threshold": _THRESHOLD,
            },
        },
        "detection_categories": {"1": "animal"},
        **({"classification_categories": {n: name for name, n in taxa.items()}} if taxa else {}),
        "images": images,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, indent=1), encoding="utf-8")


def _entry(file: FileFindings, message: str, taxa: dict[str, str]) -> dict[str, Any]:
    if file.kind == "sonar" or not file.findings:
        cause = "raw sonar has no picture" if file.kind == "sonar" else message or "not surveyed"
        return {"file": file.name, "failure": cause, "detections": None}
    entry: dict[str, Any] = {"file": file.name, "detections": []}
    if file.kind == "still" and not (file.findings[0].taxa or file.findings[0].has_fish):
        return entry
    source, size = file.open()
    if file.kind == "video":
        entry["frame_rate"] = round(len(source.timeline.times_s) / source.timeline.duration_s, 5)
        entry["frames_processed"] = [found.frame for found in file.findings]
    box = BOX_SHARE * size[0] / size
    for found in file.findings:
        frame = {"frame_number": found.frame} if file.kind == "video" else {}
        # Fish that were found but not placed get the whole picture.
        seen = [([0.0, 0.0, 1.0, 1.0], found.p_fish, UNNAMED)] * (found.has_fish and not found.taxa)
        for point, taxon in zip(found.points, found.taxa, strict=True):
            corner = np.clip(point[:2] / size - box / 2, 0, 1 - box)
            seen.append(([*corner.round(5).tolist(), *box.round(5).tolist()], point[2], taxon))
        for bbox, score, taxon in seen:
            confidence = round(_THRESHOLD + 0.01 + (0.99 - _THRESHOLD) * float(score), 3)
            detection = {"category": "1", "conf": confidence, "bbox": bbox, **frame}
            if taxon not in (UNNAMED, "animal"):
                detection["classifications"] = [[taxa.setdefault(taxon, str(len(taxa) + 1)), 1.0]]
            entry["detections"].append(detection)
    return entry
