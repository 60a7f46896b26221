"""A video of the sampled frames, with points, heatmap and count drawn in."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from fincount.core.arrays import Pixels
from fincount.core.durations import clock_text
from fincount.core.geometry import Sizing
from fincount.core.system import replacing
from fincount.media.files import open_source
from fincount.media.overlay import GREEN, WHITE, draw_overlay
from fincount.results.exports.findings import FileFindings, read_findings
from fincount.results.exports.places import places
from fincount.results.results import Results

_LONGEST_SIDE = 960


def write(results: Results, output: Path) -> None:
    read = [row["recording"] for row in results.records("recordings") if row["status"] != "failed"]
    paths = places(output, read, ".overlay.mp4")
    for files in read_findings(results):
        if path := paths.get(files[0].recording):
            _encode(_drawn(files), results.run.settings.fps, path)


def _drawn(files: list[FileFindings]) -> Iterator[Pixels]:
    recording = files[0].view
    counts = recording.model.card.calibration.counts
    view = recording.picture_view(Sizing(max_pixels=_LONGEST_SIDE * 540))
    for file in (file for file in files if file.findings):
        pictures = file.pictures(open_source(file.path), file.findings, view)
        for found, picture in zip(file.findings, pictures, strict=True):
            when = "" if np.isnan(found.time_s) else f"{clock_text(found.time_s)}  "
            what = (
                f"{len(found.points)} fish" if counts or found.reviewed else f"p {found.p_fish:.2f}"
            )
            heat = None if found.reviewed else recording.heat(found.row)
            points = {GREEN if found.reviewed else WHITE: found.points}
            yield draw_overlay(
                picture, heat, points, when + what + ", checked" * found.reviewed, _LONGEST_SIDE
            )


def _encode(pictures: Iterator[Pixels], fps: float, path: Path) -> None:
    with replacing(path) as draft, av.open(draft, "w") as container:
        rate = Fraction(fps).limit_denominator(1000)
        stream = container.add_stream("libx264", rate, {"preset": "superfast", "crf": "24"})
        for number, rgb in enumerate(pictures):
            if not number:
                stream.cctx.width, stream.cctx.height = (
                    side + side % 2 for side in rgb.shape[1::-1]
                )
            fitted = ImageOps.pad(Image.fromarray(rgb), (stream.cctx.width, stream.cctx.height))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(fitted), "rgb24")))
        container.mux(stream.encode())
