"""A video's packet index: which frames it holds, and what each needs in order to be decoded."""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.lib.stride_tricks import sliding_window_view

from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.clocks import parse_zone
from fincount.core.errors import FincountError, InputError
from fincount.media.source import Timeline, are_gaps, typical_step

# No playlists or other formats that name further files.
_CONTAINERS = "mov,avi,flv,mpegts,matroska,mpeg,asf,mxf,ogg,dv,dhav,gif,yuv4mpegpipe,mpegvideo"
# Bare streams of pictures, as a Raspberry Pi writes them, with no time on any frame.
_BARE = ("h264", "hevc", "mjpeg", "jpeg_pipe")
_CLOCK_JUMP_S = 3600.0
_CCTV_EPOCH_S = 946_684_800  # Its years count from 2000.
_CUT_SHORT_S = 0.5
_REORDER_DEPTH = 16


def open_container(
    path: Path, probe: bool = True, track: int | None = None, decoder: HWAccel | None = None
) -> tuple[InputContainer, VideoStream]:
    """To `probe`, FFmpeg decodes the first frames, which costs as much as counting one or two."""
    try:
        container = av.open(
            path.absolute(),
            options={} if probe else {"skip_frame": "all"},
            container_options={"format_whitelist": ",".join([_CONTAINERS, *_BARE])},
            hwaccel=decoder,
        )
    except OSError as error:
        raise InputError(path, error) from error
    except av.FFmpegError as error:
        cause = "not a video, or its header or index is damaged or missing"
        raise InputError(path, cause if path.stat().st_size else "the file is empty") from error
    stream = container.streams.best("video") if track is None else container.streams[track]
    if not isinstance(stream, VideoStream) or stream.cctx is None:
        container.close()
        raise InputError(path, "it has no video track that can be decoded")
    return container, stream


class Header(NamedTuple):
    """What a video states of itself. `first_stamp_s` is where its own running clock begins."""

    duration_s: float
    first_stamp_s: float
    started_at: datetime | None


def read_header(path: Path) -> Header:
    """Quicker than an index, as it reads no more than the ends of a file."""
    container, stream = open_container(path)
    with container:
        unit = float(stream.time_base or 0)
        duration_s = (stream.duration or 0) * unit or (container.duration or 0) / av.time_base
        return Header(duration_s, (stream.start_time or 0) * unit, _creation_time(container))


@dataclass(frozen=True)
class Run:
    """Packets `first` to `last`, which start at a keyframe and decode to give `frames`."""

    first: int
    last: int
    frames: list[int]


@dataclass(frozen=True)
class PacketIndex:
    """Arrays over the packets in file order. `shown_as` is -1 for a packet that is never shown.

    A stream that `needs_probe` has to be probed each time that it is opened for decoding.
    `tracks` are the file's video tracks of this one's size or more, and `track` is this one.
    """

    stamps: Ints
    positions: Ints
    sizes: Ints
    keyframes: Bools
    shown_as: Ints
    knows_order: bool
    pixel_aspect: float
    needs_probe: bool
    track: int
    tracks: tuple[int, ...]

    def runs(self, frames: list[int]) -> list[Run]:
        """The fewest packets that give the ascending `frames`."""
        shown = np.flatnonzero(self.shown_as >= 0)
        packets = shown[np.argsort(self.shown_as[shown])][frames]
        keys = np.flatnonzero(self.keyframes)
        # By display order: an open GOP's leading frames need the keyframe before their own.
        key_frames = np.maximum.accumulate(self.shown_as[keys])
        groups = np.maximum(np.searchsorted(key_frames, frames, "right") - 1, 0)
        if not self.knows_order:
            group_ends = np.append(keys[1:], len(self.stamps))[groups] - 1
            packets = np.minimum(packets + _REORDER_DEPTH, group_ends)
        runs: list[Run] = []
        for frame, first, last in zip(frames, keys[groups].tolist(), packets.tolist(), strict=True):
            if runs and first <= runs[-1].last:
                runs[-1].frames.append(frame)
                runs[-1] = Run(runs[-1].first, max(last, runs[-1].last), runs[-1].frames)
            else:
                runs.append(Run(first, last, [frame]))
        return runs


def index_video(path: Path, track: int | None = None) -> tuple[PacketIndex, Timeline]:
    container, stream = open_container(path, track=track)
    with container:
        is_bare = container.format.name in _BARE
        is_mp4 = container.format.name.startswith("mov")
        in_order = not stream.cctx.has_b_frames
        listed = is_mp4 and in_order and len(stream.index_entries) == stream.frames > 0
        table, missing_s = (_listed(stream), 0.0) if listed else _demuxed(container, stream)
        stamps, positions, sizes, keyframes, hidden = table.T
        if not keyframes.any():
            raise InputError(path, "it holds no frame that can be decoded")
        nominal_step = 1 / float(stream.guessed_rate or 25)
        if is_bare:
            stamps = np.arange(len(stamps)) * round(nominal_step / float(stream.time_base or 1))
        times = _running_times(stamps * float(stream.time_base or 1), nominal_step)
        first_key = keyframes.argmax()
        visible = (hidden == 0) & (times >= times[first_key])
        visible[:first_key] = False
        if not visible.any():
            raise InputError(path, "it holds no frame that is shown")
        order = np.flatnonzero(visible)[np.argsort(times[visible], kind="stable")]
        shown_as = np.full(len(stamps), -1)
        shown_as[order] = np.arange(len(order))
        # These store no display times, so only the decoder can put their B-frames in order.
        untimed = is_bare or container.format.name in ("avi", "dhav")
        knows_order = in_order or not untimed or (np.diff(stamps) < 0).any()
        started_at, aspect = _creation_time(container), float(stream.sample_aspect_ratio or 1)
        needs_probe = not (listed and stream.cctx.name == "h264")
        tracks = stream.index, _tracks_like(container, stream)

    times = times[order] - times[order[0]]
    steps = np.diff(times)
    damage = []
    if early := int((hidden[:first_key] == 0).sum()):
        damage.append(f"its first {early} frames have no keyframe and are lost; times start after")
    if not is_mp4 and (gaps := np.flatnonzero(are_gaps(steps))).size:
        damage.append(f"{steps[gaps].sum():.1f} s have no frames, first at {times[gaps[0]]:.1f} s")
    duration_s = float(times[-1]) + (typical_step(steps) or nominal_step)
    lost_s = min(missing_s, 24 * _CLOCK_JUMP_S) if missing_s > _CUT_SHORT_S else 0.0
    if lost_s:
        damage.append(f"the file is cut short: {lost_s:.1f} s are lost after {duration_s:.1f} s")
    packets = stamps, positions, sizes, keyframes > 0, shown_as
    index = PacketIndex(*packets, bool(knows_order), aspect, needs_probe, *tracks)
    no_clock = (
        f"it has no clock, so times assume {1 / nominal_step:.4g} frames a second; for another "
        "rate, wrap it with: ffmpeg -r RATE -i FILE -c copy FILE.mp4"
    )
    return index, Timeline(
        times,
        duration_s,
        index.keyframes[order],
        started_at=started_at,
        lost_tail_s=lost_s,
        damage=tuple(damage),
        notes=(no_clock,) * is_bare,
    )


def _tracks_like(container: InputContainer, stream: VideoStream) -> tuple[int, ...]:
    """A smaller track is a preview, and one of a single frame is a cover picture."""
    return tuple(
        other.index
        for other in container.streams.video
        if other.index == stream.index
        or (
            other.cctx is not None
            and other.cctx.width * other.cctx.height >= stream.cctx.width * stream.cctx.height
            and other.frames != 1
            and av.stream.Disposition.attached_pic not in other.disposition
        )
    )


def _listed(stream: VideoStream) -> Ints:
    """An MP4's own index, which saves reading gigabytes from a slow disk."""
    fields = array("q")
    for entry in stream.index_entries:
        fields.extend((entry.timestamp, entry.pos, entry.size, entry.is_keyframe, entry.is_discard))
    return np.array(fields).reshape(-1, 5)


def _demuxed(container: InputContainer, stream: VideoStream) -> tuple[Ints, float]:
    """The packets that are really there, and the seconds by which they fall short of the header."""
    fields = array("q")
    stamp, end_s = 0, 0.0
    try:
        for packet in container.demux():
            known = packet.dts if packet.pts is None else packet.pts
            if known is not None and packet.time_base:
                end_s = max(end_s, float((known + (packet.duration or 0)) * packet.time_base))
            if packet.size and packet.stream_index == stream.index:
                stamp = stamp + (packet.duration or 1) if known is None else known
                position = -1 if packet.pos is None else packet.pos
                fields.extend((stamp, position, packet.size, packet.is_keyframe, packet.is_discard))
    except av.FFmpegError, IndexError:
        pass  # The rest is reported as lost, from the length in the header.
    declared_s = (container.duration or 0) / av.time_base
    if container.format.name == "avi":
        # FFmpeg shortens a cut AVI's duration to fit, but leaves its frame count.
        declared_s = stream.frames * float(stream.time_base or 0)
    return np.array(fields).reshape(-1, 5), declared_s - end_s


def _running_times(times_s: Floats, step_s: float) -> Floats:
    """Close up restarts of the clock, as in joined camcorder files."""
    recent = _REORDER_DEPTH + 2
    if len(times_s) <= recent:
        return times_s
    # B-frames step back too, but never behind all the recent frames.
    earlier = sliding_window_view(times_s[:-1], recent)
    restarts = (times_s[recent:] < earlier.min(axis=1)) | (
        times_s[recent:] > earlier.max(axis=1) + _CLOCK_JUMP_S
    )
    shifts = np.where(restarts, earlier.max(axis=1) + step_s - times_s[recent:], 0)
    # An open GOP's leading frames, just after a restart, are part of it.
    shifts[1:][restarts[:-1]] = 0
    return np.asarray(times_s + np.r_[np.zeros(recent), np.cumsum(shifts)])


def _creation_time(container: InputContainer) -> datetime | None:
    """The recorder's clock, with a zone only if the file shows that it knew one. Most cameras
    write local time and call it UTC. Phones do write UTC, and say that they are phones."""
    if (
        container.format.name == "dhav"
        and (container.start_time or 0) > _CCTV_EPOCH_S * av.time_base
    ):
        # A CCTV recorder stamps each frame with its wall clock.
        return datetime(1970, 1, 1) + timedelta(seconds=(container.start_time or 0) / av.time_base)
    # FFmpeg joins the values of a tag that a file holds twice.
    tags = {key.lower(): value.partition(";")[0] for key, value in container.metadata.items()}
    for key in ("com.apple.quicktime.creationdate", "date"):
        with suppress(KeyError, ValueError):
            if (stated := datetime.fromisoformat(tags[key])).tzinfo:
                return stated
    try:
        clock = datetime.fromisoformat(tags["creation_time"])
    except KeyError, ValueError:
        return None
    # A file without a date holds its format's year zero: 1601, 1904 or 1970.
    if clock.year <= 1970:
        return None
    if not any(key.startswith(("com.android.", "com.samsung.android.")) for key in tags):
        return clock if clock.utcoffset() else clock.replace(tzinfo=None)
    zone: tzinfo = UTC
    with suppress(KeyError, FincountError):
        zone = parse_zone(tags["com.samsung.android.utc_offset"])
    return clock.replace(tzinfo=clock.tzinfo or UTC).astimezone(zone)
