"""A raw sonar file as a source of frames."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from fincount.core.arrays import Pixels
from fincount.core.errors import FincountError, describe
from fincount.core.geometry import View
from fincount.core.types import Picture, Unread
from fincount.media.sonar.fan import Fan, canvas
from fincount.media.sonar.formats import FILE_FIELDS, Headers, read_headers, record_type, reorder
from fincount.media.source import Timeline, typical_step

_CLOCK_JUMP_S = 86_400


class Sonar:
    random_access = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self.headers = read_headers(path)
        self.timeline = _timeline(self.headers)

    def samples(self, frame: int) -> Pixels:
        """One frame as (sample, beam), with the beams in the order of the file format."""
        headers = self.headers
        size = headers.beams * headers.samples
        stride = headers.frame_header_bytes + size
        # Mapping one frame at a time keeps resident memory flat on files of any size.
        offset = headers.header_bytes + int(frame) * stride + headers.frame_header_bytes
        stored = np.array(np.memmap(self.path, np.uint8, "r", offset, (size,)))
        if headers.ordered[frame]:
            return stored.reshape(headers.samples, headers.beams)
        return reorder(stored, headers.beams)

    def copy_frames(self, first: int, stop: int, path: Path) -> None:
        """Write a recording of just these frames."""
        headers = self.headers
        stride = headers.frame_header_bytes + headers.beams * headers.samples
        with self.path.open("rb") as source, path.open("wb") as target:
            head = bytearray(source.read(headers.header_bytes))
            np.frombuffer(head, record_type(FILE_FIELDS, len(head)))["frames"] = stop - first
            target.write(head)
            source.seek(headers.header_bytes + first * stride)
            target.writelines(source.read(stride) for _ in range(first, stop))

    def fan(self, frame: int) -> Fan:
        headers = self.headers
        # To half a centimetre, so that a drifting sound speed seldom calls for a new canvas.
        start, length = (round(m[frame] * 200) / 200 for m in (headers.start_m, headers.length_m))
        return Fan(headers.lens, headers.beams, headers.samples, start, length)

    def read(self, frames: Sequence[int], view: View) -> Iterator[Picture | Unread]:
        for frame in frames:
            try:
                yield self._picture(frame, view)
            except (FincountError, OSError) as error:
                yield Unread(frame, describe(error))

    def _picture(self, frame: int, view: View) -> Picture:
        if not self.headers.sound[frame]:
            raise FincountError("the frame header is damaged")
        fan = self.fan(frame)
        target = canvas(fan, view)
        samples = self.samples(frame)
        return Picture(
            frame,
            target.draw(samples[:, ::-1] if self.headers.rightmost_first else samples),
            target.placement,
            _clock(self.headers.time_us[frame]),
            target.area_m2,
            (round(fan.start_m, 1), round(fan.length_m, 1), self.headers.gain_db[frame]),
        )


def _clock(time_us: int) -> datetime | None:
    """The recorder's clock, which has no time zone."""
    return datetime(1970, 1, 1) + timedelta(microseconds=int(time_us)) if time_us else None


def _timeline(headers: Headers) -> Timeline:
    """Time from the stamps, since frames can be dropped; from the rate where stamps fail."""
    frames = len(headers.sound)
    rate = float(np.median(headers.frame_rate[headers.sound]))
    nominal_step = 1 / rate if 0.01 <= rate <= 100 else 0.1
    steps = np.diff(headers.time_us) / 1e6
    stamped = (headers.time_us[1:] > 0) & (headers.time_us[:-1] > 0)
    # A clock in whole seconds cannot time the frames within one.
    coarse = not (headers.time_us % 10**6).any() and (steps == 0).any()
    trusted = stamped & (steps > 0) & (steps < _CLOCK_JUMP_S) & (not coarse)
    # One wild stamp shows as a leap and then a step back.
    trusted[:-1] &= ~(stamped[1:] & (steps[1:] < 0))
    steps = np.where(trusted, steps, nominal_step)
    times = np.r_[0.0, np.cumsum(steps)]

    damage, notes = [], []
    if headers.spare_bytes:
        damage.append("the last frame is cut short")
    if broken := frames - int(headers.sound.sum()):
        damage.append(f"{broken} of {frames} frame headers are damaged")
    if headers.declared_frames not in (0, frames):
        mismatch = f"the header says {headers.declared_frames} frames; the file holds {frames}"
        notes.append(mismatch)
    window = np.column_stack([headers.start_m, headers.length_m])[headers.sound]
    if (changes := np.flatnonzero(np.abs(np.diff(window, axis=0)).max(axis=1) > 0.1)).size:
        at_s = times[headers.sound][changes[0] + 1]
        notes.append(f"the range window changes, first at {at_s:.1f} s")
    first = int((headers.time_us > 0).argmax())
    started_at = _clock(headers.time_us[first])
    return Timeline(
        times,
        float(times[-1]) + (typical_step(steps) or nominal_step),
        np.ones(frames, bool),
        started_at=started_at and started_at - timedelta(seconds=times[first]),
        damage=tuple(damage),
        notes=tuple(notes),
    )
