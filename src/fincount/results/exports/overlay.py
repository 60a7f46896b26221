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
from fincount.media.overlay import GREEN, WHITE, draw_overlay
from fincount.results.exports.by_file import FileResult, results_by_file
from fincount.results.exports.request import Request

_LONGEST_SIDE = 960


def write(request: Request) -> Path:
    read = [each for each in request.view.recordings() if each.frames.read.any()]
    paths = request.files([each.name for each in read], ".overlay.mp4")
    for recording in read:
        with request.outputs.writing(paths[recording.name]) as draft:
            _encode(_drawn(results_by_file(recording)), request.view.run.settings.fps, draft)
    return request.path


def _drawn(files: list[FileResult]) -> Iterator[Pixels]:
    recording = files[0].view
    view = recording.picture_view(Sizing(max_pixels=_LONGEST_SIDE * 540))
    for file in (file for file in files if file.frames):
        pictures = file.pictures(file.frames, view)
        for found, picture in zip(file.frames, pictures, strict=True):
            when = "" if np.isnan(found.time_s) else f"{clock_text(found.time_s)}  "
            what = f"p {found.p_fish:.2f}" if np.isnan(found.count) else f"{found.count:.0f} fish"
            heat = None if found.reviewed else recording.heat(found.row)
            points = {GREEN if found.reviewed else WHITE: found.fish.xy}
            yield draw_overlay(
                picture, heat, points, when + what + ", checked" * found.reviewed, _LONGEST_SIDE
            )


def _encode(pictures: Iterator[Pixels], fps: float, path: Path) -> None:
    with av.open(path, "w") as container:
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
