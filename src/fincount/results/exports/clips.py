"""Only the stretches with fish, cut without re-encoding."""

import shutil
from contextlib import closing
from pathlib import Path

import av
import numpy as np

from fincount.analysis.series import find_events
from fincount.core.errors import InputError
from fincount.core.system import replacing
from fincount.media.files import open_source
from fincount.media.sonar.recording import Sonar
from fincount.media.video import Packets, Video
from fincount.results.csv_files import write_records
from fincount.results.exports.findings import FileFindings, read_findings
from fincount.results.results import Results
from fincount.results.summary import Record

PADDING_S = 2.0
_INDEX = "clip recording file first_frame last_frame file_start_s start_s end_s".split()
_KEPT_CONTAINERS = {".mp4", ".mov", ".avi", ".flv", ".mkv", ".webm", ".mts", ".m2ts", ".ts"}


def write(results: Results, folder: Path) -> None:
    index: list[Record] = []
    for files in read_findings(results):
        spans = [] if files[0].kind == "still" else _padded_events(files)
        for file in files:
            (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
            if file.kind == "still" and any(finding.has_fish for finding in file.findings):
                shutil.copyfile(file.path, folder / file.name)
                index.append(
                    dict.fromkeys(_INDEX)
                    | {"clip": file.name, "recording": file.recording, "file": file.name}
                )
            elif file.findings and spans:
                index += _cut(file, spans, folder)
    write_records(folder / "index.csv", index, _INDEX)


def _padded_events(files: list[FileFindings]) -> list[list[float]]:
    findings = [finding for file in files for finding in file.findings]
    times = np.array([finding.time_s for finding in findings])
    events = times[find_events(np.array([f.has_fish for f in findings], bool), times)].tolist()
    # One frame is enough when a person has seen the fish.
    events += [[f.time_s, f.time_s] for f in findings if f.reviewed and f.has_fish]
    spans: list[list[float]] = []
    for start, end in sorted(events):
        if spans and start - PADDING_S <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end + PADDING_S)
        else:
            spans.append([start - PADDING_S, end + PADDING_S])
    return spans


def _cut(file: FileFindings, spans: list[list[float]], folder: Path) -> list[Record]:
    source = open_source(file.path)
    in_file = source.timeline.times_s
    times = in_file + file.findings[0].time_s - in_file[file.findings[0].frame]
    suffix = file.path.suffix.lower()
    if isinstance(source, Video) and suffix not in _KEPT_CONTAINERS:
        suffix = ".mp4" if suffix in (".m4v", ".360") else ".mkv"
    records = []
    for first, stop in np.searchsorted(times, spans).tolist():
        if stop > first:
            name = f"{file.name}_{in_file[first]:07.1f}s{suffix}"
            with replacing(folder / name) as draft:
                if isinstance(source, Video):
                    first, stop = _cut_video(source, first, stop, draft)
                elif isinstance(source, Sonar):
                    source.copy_frames(first, stop, draft)
            values = (
                name,
                file.recording,
                file.name,
                first,
                stop - 1,
                in_file[first],
                times[first],
                times[stop - 1],
            )
            records.append(dict(zip(_INDEX, values, strict=True)))
    return records


def _cut_video(video: Video, first: int, stop: int, path: Path) -> tuple[int, int]:
    """Returns the frames that the clip really holds: it has to begin at a keyframe."""
    runs, shown_as = video.index.runs(list(range(first, stop))), video.index.shown_as
    begin, written = runs[0].first, []
    try:
        with closing(Packets(video.path, video.index)) as packets, av.open(path, "w") as clip:
            stream = clip.add_stream_from_template(packets.stream, opaque=True)
            zero = None
            for number, packet in packets.between(begin, runs[-1].last):
                stamp = int(video.index.stamps[number]) if packet.pts is None else packet.pts
                zero = stamp if zero is None else zero
                # An open GOP's leading frames rest on footage before the clip.
                if stamp >= zero:
                    packet.pts = stamp - zero
                    packet.dts = None if packet.dts is None else packet.dts - zero
                    packet.stream = stream
                    clip.mux(packet)
                    written.append(int(shown_as[number]))
    except av.FFmpegError as error:
        raise InputError(
            video.path, f"frames {first} to {stop - 1} could not be copied ({error})"
        ) from error
    if not written:
        raise InputError(video.path, f"frame {first} can no longer be read")
    return max(0, min(written)), max(written) + 1
