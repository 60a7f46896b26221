"""Only the stretches with fish, cut without re-encoding."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream

from fincount.analysis.series import find_events
from fincount.core.errors import InputError
from fincount.formats.outputs import Outputs
from fincount.media.files import open_source
from fincount.media.sonar.recording import Sonar
from fincount.media.video import Packets, Video
from fincount.results.csv_files import write_records
from fincount.results.exports.by_file import FileResult, results_by_file
from fincount.results.exports.request import Request
from fincount.results.summary import Record

PADDING_S = 2.0
_INDEX = "clip recording file first_frame last_frame file_start_s start_s end_s".split()
_KEPT_CONTAINERS = (
    ".mp4 .mov .avi .flv .mkv .webm .mts .m2ts .ts .gif .h264 .264 .h265 .265 .hevc".split()
)
_LIKE_MP4 = (".m4v", ".3gp", ".360", ".insv", ".osv")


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
    suffix = file.path.suffix.lower()
    if isinstance(source, Video) and suffix not in _KEPT_CONTAINERS:
        suffix = ".mp4" if suffix in _LIKE_MP4 else ".mkv"
    records = []
    for first, stop in np.searchsorted(times, spans).tolist():
        if stop > first:
            name = f"{file.name}_{in_file[first]:07.1f}s{suffix}"
            with outputs.writing(folder / name) as draft:
                if isinstance(source, Video):
                    first, stop = _cut_video(source, first, stop, draft)
                elif isinstance(source, Sonar):
                    source.copy_frames(first, stop, draft)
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


def _cut_video(video: Video, first: int, stop: int, path: Path) -> tuple[int, int]:
    """Returns the frames that the clip really holds: it has to begin at a keyframe."""
    try:
        with ExitStack() as stack:
            tracks = [stack.enter_context(closing(Packets(video.path, i))) for i in video.indexes]
            clip = stack.enter_context(av.open(path, "w"))
            streams = [clip.add_stream_from_template(each.stream, opaque=True) for each in tracks]
            written, *_ = [
                _copy(packets, first, stop, clip, stream)
                for packets, stream in zip(tracks, streams, strict=True)
            ]
    except (av.FFmpegError, ValueError) as error:
        raise InputError(
            video.path, f"frames {first} to {stop - 1} could not be copied ({error})"
        ) from error
    if not written:
        raise InputError(video.path, f"frame {first} can no longer be read")
    return max(0, min(written)), max(written) + 1


def _copy(
    packets: Packets, first: int, stop: int, clip: OutputContainer, stream: VideoStream
) -> list[int]:
    index, written, zero = packets.index, [], None
    runs = index.runs(list(range(first, min(stop, index.shown_as.max() + 1))))
    for number, packet in packets.between(runs[0].first, runs[-1].last) if runs else ():
        stamp = int(index.stamps[number]) if packet.pts is None else packet.pts
        zero = stamp if zero is None else zero
        # An open GOP's leading frames rest on footage before the clip.
        if stamp >= zero:
            packet.pts = stamp - zero
            packet.dts = None if packet.dts is None else packet.dts - zero
            packet.stream = stream
            clip.mux(packet)
            written.append(int(index.shown_as[number]))
    return written
