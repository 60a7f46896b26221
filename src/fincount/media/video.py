"""Video files, decoded no further than the wanted frames need."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.codec.hwaccel import HWAccel
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter

from fincount.core.arrays import Pixels
from fincount.core.errors import describe
from fincount.core.geometry import MAX_PIXELS, Layout, View
from fincount.core.types import Picture, Unread
from fincount.media.hardware import hardware_decoder
from fincount.media.packets import PacketIndex, Run, index_video, open_container
from fincount.media.source import laid_out, resize

_SEEK_BEYOND_BYTES = 1 << 20
_SEEK_MARGINS_S = (0, 2, 30)
_ALL_ROUND = (".360", ".insv", ".osv")


class _Scaled(NamedTuple):
    """One track's share of a picture, at the scale of the `layout` of the whole."""

    number: int
    pixels: Pixels
    layout: Layout


class Video:
    """A 360 camera keeps each half of its view in a track. They are shown one above the other."""

    random_access = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index, self.timeline = index_video(path)
        self.indexes = [self.index]
        if (tracks := len(self.index.tracks)) > 1:
            if path.suffix.lower() in _ALL_ROUND:
                self.indexes = [index_video(path, track)[0] for track in self.index.tracks]
            else:
                only = f"only one of its {tracks} video tracks was read; save each as a file"
                self.timeline = replace(self.timeline, damage=(*self.timeline.damage, only))

    def read(self, frames: Sequence[int], view: View) -> Iterator[Picture | Unread]:
        for parts in zip(*(self._track(i, frames, view) for i in self.indexes), strict=True):
            scaled = [part for part in parts if isinstance(part, _Scaled)]
            if len(scaled) < len(parts):
                yield next(part for part in parts if isinstance(part, Unread))
                continue
            number, pixels, layout = scaled[0]
            if len(scaled) > 1:
                pixels = np.vstack([resize(part.pixels, pixels.shape[1::-1]) for part in scaled])
            yield laid_out(number, pixels, layout)

    def _track(
        self, index: PacketIndex, frames: Sequence[int], view: View
    ) -> Iterator[_Scaled | Unread]:
        length = index.shown_as.max() + 1
        hardware = hardware_decoder(self.path, index.track, view.device)
        with closing(Packets(self.path, index, index.needs_probe, hardware)) as packets:
            decoder = _Decoder(packets, view, len(self.indexes))
            for run in index.runs([frame for frame in frames if frame < length]):
                yield from decoder.pictures(run)
        yield from (Unread(frame, "a video track ends here") for frame in frames if frame >= length)


class Packets:
    """A video's packets by their place in its index."""

    def __init__(
        self, path: Path, index: PacketIndex, probe: bool = True, decoder: HWAccel | None = None
    ) -> None:
        self.index = index
        self._container, self.stream = open_container(path, probe, index.track, decoder)
        self._path = path
        self._restart(self._container)
        self._next: int | None = 0

    def close(self) -> None:
        self._current.close()
        self._container.close()

    def between(self, first: int, last: int) -> Iterator[tuple[int, av.Packet[av.VideoStream]]]:
        """Packets `first` to `last`, which start at a keyframe. Ends early at damage."""
        try:
            packet = self._reach(first)
            for number in range(first, last + 1):
                if number > first:
                    packet = next(self._incoming, None)
                if packet is None or packet.size != self.index.sizes[number]:
                    self._next = None
                    return
                self._next = number + 1
                yield number, packet
        except av.FFmpegError:
            self._next = None

    def _restart(self, container: av.container.InputContainer) -> None:
        self._current = container
        stream = container.streams.video[self._container.streams.video.index(self.stream)]
        self._incoming = (packet for packet in container.demux(stream) if packet.size)

    def _reach(self, number: int) -> av.Packet[av.VideoStream] | None:
        index = self.index
        ahead = self._next is not None and self._next <= number
        if ahead and index.sizes[self._next : number].sum() < _SEEK_BEYOND_BYTES:
            return self._scan(number)
        # Some containers seek only roughly, and land past the keyframe.
        for margin_s in _SEEK_MARGINS_S:
            margin = round(margin_s / (self.stream.time_base or 1))
            try:
                self._container.seek(int(index.stamps[number]) - margin, stream=self.stream)
            except av.FFmpegError:
                continue
            self._restart(self._container)
            if (packet := self._scan(number)) is not None:
                return packet
        if index.positions[number] >= self._container.size:
            return None
        self._restart(open_container(self._path)[0])
        return self._scan(number)

    def _scan(self, number: int) -> av.Packet[av.VideoStream] | None:
        position, size = self.index.positions[number], self.index.sizes[number]
        for packet in self._incoming:
            here = -1 if packet.pos is None else packet.pos
            if here == position and packet.size == size:
                return packet
            if here > position >= 0:
                break
        return None


class _Decoder:
    def __init__(self, packets: Packets, view: View, tracks: int) -> None:
        self._packets, self._view, self._tracks = packets, view, tracks
        self._scaler = VideoReformatter()
        self._codec = packets.stream.cctx
        self._codec.thread_count = 1
        self._codec.options = {"max_pixels": str(MAX_PIXELS)}
        # Unless told to stop, FFmpeg paints over damage, and the patch would be counted as empty.
        # Its H.264 decoder flags such frames instead, and would stop at every open GOP.
        if self._codec.name != "h264":
            self._codec.options["err_detect"] = "explode"
        self._cause = ""

    def pictures(self, run: Run) -> Iterator[_Scaled | Unread]:
        waiting = deque(run.frames)
        self._cause = "the file is cut short or damaged here"
        for number, frame in self._decode(run):
            while waiting and waiting[0] < number:
                yield Unread(waiting.popleft(), self._cause)
            if waiting and waiting[0] == number:
                yield self._upright(waiting.popleft(), frame)
        yield from (Unread(number, self._cause) for number in waiting)

    def _decode(self, run: Run) -> Iterator[tuple[int, VideoFrame]]:
        """The run's sound frames by number. Damage spoils the frames up to the next keyframe."""
        index, wanted = self._packets.index, set(run.frames)
        in_sequence = count(index.shown_as[run.first])
        damaged_from = len(index.stamps)
        drain = [(run.last, None)]
        for number, packet in chain(self._packets.between(run.first, run.last), drain):
            if packet is not None:
                # The decoder hands this back on the frame, even if the file's own stamps repeat.
                packet.pts = packet.dts = number
                needed = index.shown_as[number] in wanted or not index.knows_order
                self._codec.skip_frame = "DEFAULT" if needed else "NONREF"
            try:
                frames = self._codec.decode(packet)
            except av.FFmpegError as error:
                frames, damaged_from = [], min(damaged_from, number)
                self._cause = f"the picture data is damaged ({describe(error).lower()})"
            for frame in frames:
                origin = frame.pts or 0
                if frame.is_corrupt:
                    damaged_from = min(damaged_from, origin)
                shown = index.shown_as[origin] if index.knows_order else next(in_sequence)
                if origin > damaged_from and index.keyframes[origin] and not frame.is_corrupt:
                    damaged_from = len(index.stamps)
                if origin < damaged_from:
                    yield int(shown), frame
        self._codec.flush_buffers()

    def _upright(self, number: int, frame: VideoFrame) -> _Scaled:
        width = round(frame.width * self._packets.index.pixel_aspect)
        turns = round(frame.rotation / 90) % 4
        across, down = (frame.height, width) if turns % 2 else (width, frame.height)
        layout = self._view.layout((across, down * self._tracks))
        across, down = layout.scaled_wh[0], max(1, layout.scaled_wh[1] // self._tracks)
        width, height = (down, across) if turns % 2 else (across, down)
        # FFmpeg writes four bytes a pixel twice as fast as three.
        scaled = self._scaler.reformat(
            frame, width, height, "rgba", interpolation="AREA", threads=1
        )
        pixels = cv2.cvtColor(scaled.to_ndarray(), cv2.COLOR_RGBA2RGB)
        return _Scaled(number, np.rot90(pixels, turns), layout)
