"""The files of one deployment as one recording, on one clock."""

import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from fincount.core.clocks import time_in_name
from fincount.core.deployment import Deployment
from fincount.media.chapters import Chapter, header_of, sonar_series
from fincount.media.stereo import GOPRO, is_right
from fincount.surveying.discover import Footage, Part, Recording

_SHORTEST_PAUSE_S = 2.0


def join_files(
    footage: Footage, files: list[Path], code: str
) -> tuple[list[Recording], list[Path]]:
    """The recordings of the deployment `code`, and the files of its second camera.

    There are several only if it has footage of several kinds, or from several sonars.
    """
    sonar = footage.of_kind("sonar", files)
    recordings = list(map(footage.recording, sonar_series(sonar, math.inf)))
    videos, second = _by_camera(footage, footage.of_kind("video", files), code)
    if videos:
        in_turn, beside = _in_turn(footage.recordings(videos))
        return [_end_to_end(in_turn), *recordings], second + beside
    if recordings:
        return recordings, []
    stills, second = _by_camera(footage, footage.of_kind("still", files), code)
    return [footage.recording(list(map(Chapter, stills)))] if stills else [], second


def _by_camera(footage: Footage, files: list[Path], code: str) -> tuple[list[Path], list[Path]]:
    right = {file: None for file in files if is_right(footage.name(file), code)}
    left = [file for file in files if file not in right]
    return (left, list(right)) if left else (files, [])


def _in_turn(recordings: list[Recording]) -> tuple[list[Recording], list[Path]]:
    """Those that follow the first, and the files of cameras that ran beside it without a mark:
    in another folder, under a camera's own names, and at the same time."""
    first, *rest = recordings
    kept, beside = [first], []
    for other in rest:
        a, b = first.paths[0], other.paths[0]
        own_names = a.name == b.name or (GOPRO.search(a.name) and GOPRO.search(b.name))
        starts = (
            [_started_at(first), _started_at(other)] if a.parent != b.parent and own_names else []
        )
        known = list(filter(None, starts))
        if len(known) == 2 and abs(known[0] - known[1]).total_seconds() < first.duration_s / 2:
            beside += other.paths
        else:
            kept.append(other)
    return kept, beside


def _end_to_end(recordings: list[Recording]) -> Recording:
    """Where their clocks show that the camera was off, what follows keeps its place in time."""
    if len(recordings) == 1:
        return recordings[0]
    timed = {start: each for each in recordings if (start := _started_at(each))}
    if len(timed) < len(recordings):
        return replace(recordings[0], parts=tuple(p for each in recordings for p in each.parts))
    parts, elapsed_s, zero = list[Part](), 0.0, min(timed)
    for start, recording in sorted(timed.items()):
        pause_s = (start - zero).total_seconds() - elapsed_s
        pause_s = pause_s if pause_s >= _SHORTEST_PAUSE_S else 0.0
        parts += [replace(recording.parts[0], pause_before_s=pause_s), *recording.parts[1:]]
        elapsed_s += pause_s + recording.duration_s
    return replace(timed[zero], parts=tuple(parts))


def _started_at(recording: Recording) -> datetime | None:
    header = header_of(first := recording.paths[0])
    clock = Deployment(recorded_start=time_in_name(first.name)).clock(header and header.started_at)
    return clock and clock.replace(tzinfo=None)
