"""VIA 2 annotation JSON, for relabelling. VIA opens only stills, so frames are saved beside it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fincount.core.arrays import Floats
from fincount.core.geometry import Sizing, View
from fincount.core.system import relative_name, replacing
from fincount.media.files import open_source
from fincount.media.overlay import as_jpeg, visible
from fincount.results.exports.findings import FileFindings, Finding, read_findings
from fincount.results.results import Results

_FRAME_EVERY_S = 5


def write(results: Results, path: Path) -> None:
    entries: dict[str, Any] = {}
    path.parent.mkdir(parents=True, exist_ok=True)
    for file in (file for files in read_findings(results) for file in files if file.findings):
        if file.kind == "still":
            images = iter([(file.path, file.findings[0], file.findings[0].points[:, :2])])
        else:
            images = _save_frames(file, file.view.picture_view(Sizing()), path.with_suffix(""))
        for image, found, points in images:
            name, size = relative_name(image, path.parent), image.stat().st_size
            regions = [
                {
                    "shape_attributes": {"name": "point", "cx": x, "cy": y},
                    "region_attributes": {"class": taxon},
                }
                for (x, y), taxon in zip(
                    points.round().astype(int).tolist(), found.taxa, strict=True
                )
            ]
            checked = {"checked": "yes" if found.reviewed else "no"}
            entries[f"{name}{size}"] = {
                "filename": name,
                "size": size,
                "regions": regions,
                "file_attributes": checked,
            }
    with replacing(path) as draft:
        draft.write_text(json.dumps(entries, indent=1), encoding="utf-8")


def _save_frames(
    file: FileFindings, view: View, folder: Path
) -> Iterator[tuple[Path, Finding, Floats]]:
    """The frames with checked fish, and the fullest frame of every few seconds that have any."""
    with_fish = [found for found in file.findings if found.taxa or found.has_fish]
    fullest = {
        f.time_s // _FRAME_EVERY_S: f.frame for f in sorted(with_fish, key=lambda f: len(f.taxa))
    }
    frames = set(fullest.values())
    chosen = [found for found in with_fish if found.reviewed or found.frame in frames]
    pictures = file.pictures(open_source(file.path), chosen, view) if chosen else ()
    for found, picture in zip(chosen, pictures, strict=True):
        image = folder.with_name(f"{folder.name}_frames") / f"{file.name}_{found.frame:07d}.jpg"
        image.parent.mkdir(parents=True, exist_ok=True)
        image.write_bytes(as_jpeg(visible(picture), 92))
        yield image, found, picture.placement.to_working(found.points[:, :2])
