"""Detections on the original footage, for DIVE and for Timelapse."""

import logging
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from fincount.analysis.series import maxn_sample, supported_counts
from fincount.core.errors import FincountError
from fincount.core.names import some_of
from fincount.core.system import relative_name
from fincount.formats import megadetector, viame
from fincount.formats.base import UNNAMED, Shape
from fincount.media.files import open_source
from fincount.media.source import Timeline
from fincount.results.corrected import RecordingView
from fincount.results.exports.by_file import FileResult, FrameResult, confidence, results_by_file
from fincount.results.exports.request import Request

_log = logging.getLogger("fincount")


def write_viame(request: Request) -> Path:
    """A CSV for each video, and for each folder of stills."""
    recordings = request.view.recordings()
    shown = [each for each in recordings if not each.info.traits.in_metres]
    if not (names := [name for each in shown for name in _datasets(each)]):
        raise FincountError("DIVE opens video and stills, and this survey read none; try overlay")
    paths = request.files(names, ".csv")
    for recording in shown:
        files = results_by_file(recording)
        for name, numbers in _datasets(recording).items():
            own = [files[number] for number in numbers]
            request.outputs.write(paths[name], _viame_text(own, paths[name].parent))
    if left := [r.name for r in recordings if r not in shown or not r.frames.read.any()]:
        _log.warning("Left out, as they are raw sonar or were not read: %s", some_of(left))
    return request.path


def _datasets(recording: RecordingView) -> dict[str, list[int]]:
    """What DIVE opens as one, with the numbers of its files that were read."""
    read = np.unique(recording.frames.file[recording.frames.read]).tolist()
    if not recording.info.traits.file_is_frame:
        return {recording.info.files[number].name: [number] for number in read}
    folders = defaultdict(list)
    for number in read:
        folders[str(PurePosixPath(recording.info.files[number].name).parent)].append(number)
    return {recording.name if len(folders) == 1 or f == "." else f: n for f, n in folders.items()}


def _viame_text(files: list[FileResult], folder: Path) -> str:
    first = files[0]
    if first.traits.file_is_frame:
        boxes = {
            PurePosixPath(file.name).name: found.boxes(file.size_wh()) if len(found.fish) else []
            for file in files
            for found in file.frames
        }
        return viame.stills_text(first.path.parent, boxes)
    timeline, size_wh = open_source(first.path).timeline, first.size_wh()
    frames = ((timeline.times_s[f.frame], f.boxes(size_wh)) for f in first.frames if len(f.fish))
    return viame.video_text(relative_name(first.path, folder), _rate(timeline), frames)


def write_megadetector(request: Request) -> Path:
    path = request.file("megadetector.json")
    files = (file for each in request.view.recordings() for file in results_by_file(each))
    request.outputs.write(path, megadetector.to_text(map(_result, files)))
    return path


def _result(file: FileResult) -> megadetector.Result:
    is_video = not file.traits.file_is_frame and not file.traits.in_metres
    if file.traits.in_metres or not file.frames:
        cause = file.view.summary.get("message") or "it is outside the soak window"
        failure = "raw sonar has no picture" if file.traits.in_metres else cause
        return megadetector.Result(file.name, failure=failure, is_video=is_video)
    found = _maxn_frame(file)
    fish = []
    if len(found.fish):
        width, height = size_wh = file.size_wh()
        whole = np.array([width, height] * 2)
        fish = [
            Shape(box.label, *(np.array(box[1:5]) / whole).tolist())._replace(score=box.score)
            for box in found.boxes(size_wh)
        ]
    # Fish that were counted but not placed get the whole picture, so that the total is right.
    total = int(found.has_fish if np.isnan(found.count) else found.count)
    score = confidence(np.array([found.p_fish])).item()
    fish += [Shape(UNNAMED, 0.5, 0.5, 1, 1, score=score)] * (total - len(fish))
    if not is_video:
        return megadetector.Result(file.name, fish)
    rate, frames = _rate(open_source(file.path).timeline), [f.frame for f in file.frames]
    return megadetector.Result(file.name, fish, "", True, rate, frames, found.frame)


def _maxn_frame(file: FileResult) -> FrameResult:
    """Timelapse adds up all of a file's detections, so only one frame's are given."""
    frames = file.frames
    if best := next((found for found in frames if found.row == file.view.best_row), None):
        return best
    counts = np.array([found.count for found in frames])
    if np.isnan(counts).all():
        return max(frames, key=lambda found: found.p_fish)
    supported = supported_counts(counts, np.array([found.reviewed for found in frames]))
    return frames[maxn_sample(supported, counts, counts)]


def _rate(timeline: Timeline) -> float:
    return round(len(timeline.times_s) / timeline.duration_s, 5)
