"""Only the stretches with fish, cut without re-encoding."""

import shutil
from pathlib import Path

import numpy as np

from fincount.analysis.series import find_events
from fincount.formats.outputs import Outputs
from fincount.media.excerpts import excerpt_suffix, write_excerpt
from fincount.media.files import open_source
from fincount.results.csv_files import write_records
from fincount.results.exports.by_file import FileResult, results_by_file
from fincount.results.exports.request import Request
from fincount.results.summary import Record

PADDING_S = 2.0
_INDEX = "clip recording file first_frame last_frame file_start_s start_s end_s".split()


def write(request: Request) -> Path:
    folder, outputs, index = request.folder(), request.outputs, list[Record]()
    outputs.claim(folder / "index.csv")
    for files in map(results_by_file, request.view.recordings()):
        stills = files[0].traits.file_is_frame
        spans = [] if stills or not files[0].view.timed else _padded_events(files)
        for file in files:
            if stills and any(frame.has_fish for frame in file.frames):
                with outputs.writing(folder / file.name) as draft:
                    shutil.copyfile(file.path, draft)
                index.append(
                    dict.fromkeys(_INDEX)
                    | {"clip": file.name, "recording": file.view.name, "file": file.name}
                )
            elif file.frames and spans:
                index += _cut(file, spans, folder, outputs)
    with outputs.writing(folder / "index.csv") as draft:
        write_records(draft, index, _INDEX)
    return folder


def _padded_events(files: list[FileResult]) -> list[list[float]]:
    frames = [frame for file in files for frame in file.frames]
    times = np.array([frame.time_s for frame in frames])
    events = times[find_events(np.array([f.has_fish for f in frames], bool), times)].tolist()
    # One frame is enough when a person has seen the fish.
    events += [[f.time_s, f.time_s] for f in frames if f.reviewed and f.has_fish]
    spans: list[list[float]] = []
    for start, end in sorted(events):
        if spans and start - PADDING_S <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end + PADDING_S)
        else:
            spans.append([start - PADDING_S, end + PADDING_S])
    return spans


def _cut(
    file: FileResult, spans: list[list[float]], folder: Path, outputs: Outputs
) -> list[Record]:
    source = open_source(file.path)
    in_file = source.timeline.times_s
    times = in_file + file.frames[0].time_s - in_file[file.frames[0].frame]
    suffix = excerpt_suffix(source, file.path)
    records = []
    for first, stop in np.searchsorted(times, spans).tolist():
        if stop > first:
            name = f"{file.name}_{in_file[first]:07.1f}s{suffix}"
            with outputs.writing(folder / name) as draft:
                first, stop = write_excerpt(source, first, stop, draft)
            values = (
                name,
                file.view.name,
                file.name,
                first,
                stop - 1,
                in_file[first],
                times[first],
                times[stop - 1],
            )
            records.append(dict(zip(_INDEX, values, strict=True)))
    return records
