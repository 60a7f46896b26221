"""VIAME CSV, for DIVE: a file for each video or folder of stills."""

import csv
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from urllib.parse import quote

from fincount.core.cells import escape_cell
from fincount.core.errors import FincountError
from fincount.core.system import relative_name, replacing
from fincount.results.exports.findings import FileFindings, read_findings
from fincount.results.exports.places import places
from fincount.results.results import Results

BOX_SHARE = 0.03
_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,"
    "4-7: Img-bbox(TL_x,TL_y,BR_x,BR_y),8: Detection or Length Confidence,"
    "9: Target Length (0 or -1 if invalid),10-11+: Repeated Species,Confidence Pairs or Attributes"
)


def write(results: Results, output: Path) -> None:
    groups: dict[str, list[FileFindings]] = {}
    for files in read_findings(results):
        if files[0].kind == "still":
            groups[files[0].recording] = files
        elif files[0].kind == "video":
            groups |= {file.name: [file] for file in files if file.findings}
    if not groups:
        raise FincountError("DIVE opens video and stills, and this survey read none; try overlay")
    for name, path in places(output, list(groups), ".csv").items():
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.write(_HEADER + "\n")
            csv.writer(file, lineterminator="\n").writerows(_rows(groups[name], path.parent))


def _rows(files: list[FileFindings], folder: Path) -> Iterator[list[object]]:
    ids = count()
    if files[0].kind == "still":
        yield ["# metadata", "fps: 1"]
    for number, file in enumerate(files):
        if file.kind == "still" and not (file.findings and file.findings[0].taxa):
            continue
        source, size = file.open()
        times, half = source.timeline.times_s, BOX_SHARE * size[0] / 2
        rate = round(len(times) / source.timeline.duration_s, 5)
        if file.kind == "video":
            yield ["# metadata", f"fps: {rate:g}" if rate % 1 == 0 else f"fps: {rate}"]
            yield [f"# video: {quote(relative_name(file.path, folder))}"]
        for found in file.findings:
            minutes, seconds = divmod(round(times[found.frame], 6), 60)
            moment = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
            place = [moment, round(times[found.frame] * rate)]
            if file.kind == "still":
                place = [escape_cell(file.path.name), number]
            for (x, y, score), taxon in zip(
                found.points.round(3).tolist(), found.taxa, strict=True
            ):
                # Smaller at an edge, so that the box stays inside and keeps its centre.
                dx, dy = (
                    max(0.5, min(half, v, side - v)) for v, side in zip((x, y), size, strict=True)
                )
                corners = [round(float(v), 1) for v in (x - dx, y - dy, x + dx, y + dy)]
                yield [next(ids), *place, *corners, score, -1, escape_cell(taxon), score]
