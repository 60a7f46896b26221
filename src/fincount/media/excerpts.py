"""A run of a recording's frames as a file of its own, without re-encoding."""

from contextlib import ExitStack, closing
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from fincount.core.errors import InputError
from fincount.media.sonar.recording import Sonar
from fincount.media.source import Source
from fincount.media.video import Packets, Video

_KEPT_CONTAINERS = (
    ".mp4 .mov .avi .flv .mkv .webm .mts .m2ts .ts .gif .h264 .264 .h265 .265 .hevc".split()
)
_LIKE_MP4 = (".m4v", ".3gp", ".360", ".insv", ".osv")


def excerpt_suffix(source: Source, path: Path) -> str:
    """That of the source's own file at `path`, if such a file can be written."""
    suffix = path.suffix.lower()
    if not isinstance(source, Video) or suffix in _KEPT_CONTAINERS:
        return suffix
    return ".mp4" if suffix in _LIKE_MP4 else ".mkv"


def write_excerpt(source: Source, first: int, stop: int, path: Path) -> tuple[int, int]:
    """Returns the frames that the file really holds, since a video has to begin at a keyframe."""
    match source:
        case Video():
            return _cut_video(source, first, stop, path)
        case Sonar():
            source.copy_frames(first, stop, path)
            return first, stop
    raise TypeError("only a recording can be cut")


def _cut_video(video: Video, first: int, stop: int, path: Path) -> tuple[int, int]:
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
