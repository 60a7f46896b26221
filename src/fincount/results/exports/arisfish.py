"""Marks for ARISFish: a file for each raw sonar file."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from fincount.analysis.tracks import Members
from fincount.core.detections import NO_TRACK
from fincount.core.errors import FincountError
from fincount.formats.arisfish import MarkedFish, file_stem, marks_xml
from fincount.results.corrected import RecordingView
from fincount.results.exports.request import Request


def write(request: Request) -> Path:
    sonar = [each for each in request.view.recordings() if each.info.traits.in_metres]
    if not sonar:
        raise FincountError("arisfish is for raw sonar files, and this survey has none")
    marks: dict[str, list[MarkedFish]] = {}
    for recording in sonar:
        by_file = _marks(recording)
        # A file of which nothing was read must not pass for one without fish.
        for file in np.unique(recording.frames.file[recording.frames.read]).tolist():
            marks[file_stem(recording.info.files[file].name)] = by_file[file]
    for name, path in request.files(list(marks), ".xml").items():
        request.outputs.write(path, marks_xml(marks[name]))
    return request.path


def _marks(recording: RecordingView) -> dict[int, list[MarkedFish]]:
    """By file. A fish is drawn along its course, head first."""
    passage, fish, frames = recording.passage, recording.fish, recording.frames
    members, best = Members.of(fish.track), recording.tracks.best
    steps = (fish.xy[members.last] - fish.xy[members.first]) @ (1, 1j)
    halves = 0.5 * passage.length_m * np.exp(1j * np.angle(steps))
    half_of = dict(zip(members.track.tolist(), halves, strict=True)) | {NO_TRACK: np.nan}
    track, rows, xy = members.track, recording.frame_of[best], fish.xy[best]
    if passage.gate:
        track, rows, xy = passage.crossings.track, passage.crossings.sample, passage.crossings.xy
    by_file: dict[int, list[MarkedFish]] = defaultdict(list)
    for n in np.argsort(rows, kind="stable"):
        middle, half, own = xy[n] @ (1, 1j), half_of[track[n]], by_file[int(frames.file[rows[n]])]
        ends = [middle] if np.isnan(half) else [middle + half, middle - half]
        nodes = [(end.real, end.imag) for end in ends]
        own.append(MarkedFish(len(own) + 1, int(frames.frame[rows[n]]), nodes))
    return by_file
