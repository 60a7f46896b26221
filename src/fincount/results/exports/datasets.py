"""Pictures with their fish, to relabel or to train another detector: VIA, COCO and YOLO."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.geometry import Sizing, View
from fincount.core.system import relative_name
from fincount.formats import coco, via, yolo
from fincount.formats.base import Annotated
from fincount.labels.splits import hold_out
from fincount.media.overlay import as_jpeg, visible
from fincount.media.stills import still_header
from fincount.results.corrected import RecordingView
from fincount.results.exports.by_file import FileResult, FrameResult, results_by_file
from fincount.results.exports.request import Request

_FRAME_EVERY_S = 5
_UNSAFE = re.compile(r"[^A-Za-z0-9._-]+")
_LONGEST_STEM = 100


def write_via(request: Request) -> Path:
    path = request.file("via.json")
    images = _images(request, _beside(path), path.parent, for_training=False)
    request.outputs.write(path, via.to_text([*chain(*images.values())], path))
    return path


def write_coco(request: Request) -> Path:
    path = request.file("coco.json")
    images = _images(request, _beside(path), path.parent)
    request.outputs.write(path, coco.to_text([*chain(*images.values())]))
    return path


def write_yolo(request: Request) -> Path:
    folder = request.folder()
    request.outputs.claim(folder / "data.yaml")
    texts = yolo.to_texts(_with_splits(_images(request, folder / "images", folder)))
    for name in texts:
        request.outputs.claim(folder / name)
    for name, text in texts.items():
        request.outputs.write(folder / name, text)
    # YOLO trains on whatever lies there, so frames that a correction has dropped must go.
    for path in request.outputs.outdated(folder, "labels/*"):
        path.unlink()
    for path in request.outputs.outdated(folder, "images/*"):
        if not (folder / "labels" / f"{path.stem}.txt").exists():
            path.unlink()
    return folder


def _with_splits(by_recording: dict[RecordingView, list[Annotated]]) -> list[Annotated]:
    """Like frames on both sides of a split would flatter the detector that is trained on it."""
    images = [*chain(*by_recording.values())]
    rows = [
        (image.name, 0, recording.info.site, recording.name, bool(image.shapes))
        for recording, own in by_recording.items()
        for image in own
    ]
    frames = pd.DataFrame(rows, columns=["file", "frame", "site", "clip", "present"])
    splits = hold_out(frames, np.random.default_rng(0))[0] if images else {}
    for number, split in splits.items():
        images[number].split = split
    return images


def _beside(path: Path) -> Path:
    return path.with_name(f"{_safe(path.stem)}_frames")


def _safe(name: str) -> str:
    """A name for any URL and any disk. One that had to change gains a mark, so that none clash."""
    safe = _UNSAFE.sub("_", name).lstrip("._-")[-_LONGEST_STEM:]
    mark = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return name if safe == name else f"{mark}_{safe}"


def _images(
    request: Request, folder: Path, home: Path, for_training: bool = True
) -> dict[RecordingView, list[Annotated]]:
    """Save the chosen frames in `folder`, and describe them under names that start from `home`."""
    images = {recording: list[Annotated]() for recording in request.view.recordings()}
    for recording, own in images.items():
        accepted = {row for row, _ in recording.accepted}
        for file in results_by_file(recording):
            chosen = _chosen(file, accepted)
            # A fish that has no place would be learned as water.
            chosen = [f for f in chosen if not for_training or len(f.fish) or not _shows_fish(f)]
            for path, image in _saved(
                request, file, chosen, folder, None if for_training else home
            ):
                image.name, image.size_bytes = relative_name(path, home), path.stat().st_size
                own.append(image)
    return images


def _shows_fish(found: FrameResult) -> bool:
    return found.count > 0 or (found.has_fish and found.count != 0)


def _chosen(file: FileResult, accepted: set[int]) -> list[FrameResult]:
    """Every still. Of a recording, the accepted frames and the fullest of every few seconds."""
    if file.traits.file_is_frame or not file.view.timed:
        return file.frames
    with_fish = sorted(filter(_shows_fish, file.frames), key=lambda found: len(found.fish))
    rows = accepted | {*{found.time_s // _FRAME_EVERY_S: found.row for found in with_fish}.values()}
    return [found for found in file.frames if found.row in rows]


def _saved(
    request: Request, file: FileResult, chosen: list[FrameResult], folder: Path, near: Path | None
) -> Iterator[tuple[Path, Annotated]]:
    """A still that every tool shows alike is copied, or used in place if it is safe from `near`."""
    view, stem = file.view.picture_view(Sizing()), _safe(file.name)
    if chosen and file.traits.file_is_frame and view == View() and still_header(file.path).is_plain:
        path, size_wh = file.path, file.size_wh()
        if near is None or _UNSAFE.search(relative_name(path, near).replace("/", "")):
            # The suffix stays in the stem, where it tells a.jpg's labels from a.png's.
            path = folder / f"{stem}{path.suffix.lower()}"
            with request.outputs.writing(path) as draft:
                shutil.copyfile(file.path, draft)
        shapes = chosen[0].boxes(size_wh)
        yield path, Annotated("", shapes, size_wh=size_wh, visited=chosen[0].reviewed)
        return
    for found, picture in zip(chosen, file.pictures(chosen, view), strict=True):
        path, (height, width) = folder / f"{stem}_{found.frame:07d}.jpg", picture.pixels.shape[:2]
        request.outputs.write(path, as_jpeg(visible(picture), 92))
        shapes = found.boxes((width, height), picture.placement)
        yield path, Annotated("", shapes, size_wh=(width, height), visited=found.reviewed)
