"""The headers of ARIS (DDF 5) and DIDSON (DDF 3 and 4) files, read into one kind of record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fincount.core.arrays import Bools, Floats, Ints, Pixels
from fincount.core.errors import InputError

MAGIC = b"DDF"
ARIS_SIGNATURE = 0x05464444
ARIS_HEADER_BYTES = 1024
# name: (offset, type), in a frame header
ARIS_FIELDS = {
    "index": (0, "<u4"),
    "time_us": (4, "<u8"),
    "signature": (12, "<u4"),
    "other_time_us": (20, "<u8"),
    "stored_start_m": (52, "<f4"),
    "stored_length_m": (56, "<f4"),
    "gain_db": (68, "<u4"),
    "ping_mode": (436, "<u4"),
    "sample_period_us": (452, "<u4"),
    "frame_rate": (460, "<f4"),
    "sound_speed": (464, "<f4"),
    "samples": (468, "<u4"),
    "start_delay_us": (476, "<u4"),
    "telephoto": (480, "<u4"),
    "model": (484, "<u4"),
    "serial": (488, "<u4"),
    "reordered": (516, "<u4"),
}
FILE_FIELDS = {
    "signature": (0, "<u4"),
    "frames": (4, "<u4"),
    "frame_rate": (8, "<u4"),
    "beams": (16, "<u4"),
    "sample_rate": (20, "<f4"),
    "samples": (24, "<u4"),
    "reverse": (40, "u1"),
    "serial": (44, "<u4"),
}
_DIDSON_FIELDS = {
    "unix_s": (4, "<u4"),
    "calendar": (20, "(7,)<u4"),
    "transmit": (48, "<u4"),
    "start_code": (52, "<u4"),
    "length_code": (56, "<u4"),
    "gain_db": (68, "<u4"),
    "configuration": (192, "<u4"),
}
_DIDSON_HEADER_BYTES = {3: (512, 256), 4: (1024, 1024)}
_BEAMS_BY_PING_MODE = np.array([0, 48, 48, 96, 96, 96, 64, 64, 64, 128, 128, 128, 128, 0])
_REORDERABLE_MODES = (1, 3, 6, 9)
_CHANNEL_ORDER = np.argsort([10, 2, 14, 6, 8, 0, 12, 4, 11, 3, 15, 7, 9, 1, 13, 5])
_YEAR_2200_US = 7_258_118_400 * 10**6
_MAX_RANGE_M = 200
_HEADERS_AT_ONCE = 512


@dataclass(frozen=True)
class Headers:
    """Everything but the samples. Arrays run over the frames; a time of 0 is unknown."""

    header_bytes: int
    frame_header_bytes: int
    beams: int
    samples: int
    serial: int
    declared_frames: int
    spare_bytes: int
    rightmost_first: bool
    lens: str
    sound: Bools
    ordered: Bools
    time_us: Ints
    frame_rate: Floats
    start_m: Floats
    length_m: Floats
    gain_db: Ints


def record_type(fields: dict[str, tuple[int, str]], size: int) -> np.dtype[np.void]:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    )


def read_headers(path: Path, ends_only: bool = False) -> Headers:
    """With `ends_only`, just the first and last frame: a quick look at a large file."""
    try:
        with path.open("rb") as file:
            head = file.read(2 * ARIS_HEADER_BYTES)
    except OSError as error:
        raise InputError(path, error) from error
    if head.startswith(b"version"):
        raise InputError(path, "it is a Git LFS pointer, not the recording itself")
    if not head.startswith(MAGIC) or len(head) < 4:
        raise InputError(path, "not an ARIS or DIDSON recording" if head else "the file is empty")
    if head[3] not in (3, 4, 5):
        raise InputError(path, f"it is DDF version {head[3]}; versions 3, 4 and 5 can be read")
    if len(head) < 2 * ARIS_HEADER_BYTES:
        raise InputError(path, "it holds no complete frame")
    file_header = np.frombuffer(head, record_type(FILE_FIELDS, 512), 1)[0]
    # Damaged floats may be NaN or huge. The frames that hold them are marked as not sound.
    with np.errstate(all="ignore"):
        if head[3] == 5:
            first = np.frombuffer(head, record_type(ARIS_FIELDS, 1024), 1, ARIS_HEADER_BYTES)[0]
            headers = _aris(path, file_header, first, ends_only)
        else:
            headers = _didson(path, file_header, head[3], ends_only)
    if not headers.sound.any():
        raise InputError(path, "every frame header is damaged or in a mode that cannot be read")
    return headers


def reorder(samples: Pixels, beams: int) -> Pixels:
    """Samples as they come off the ARIS network (ping, sample, channel) as (sample, beam)."""
    by_ping = samples.reshape(beams // 16, -1, 16)
    return by_ping[:, :, _CHANNEL_ORDER].transpose(1, 2, 0).reshape(-1, beams)


def _frame_headers(
    path: Path, fields: dict[str, tuple[int, str]], offset: int, stride: int, ends_only: bool
) -> tuple[dict[str, NDArray[Any]], int]:
    """The frame count in the file header is often wrong, so it comes from the file's size."""
    frames, spare = divmod(path.stat().st_size - offset, stride)
    if frames < 1:
        raise InputError(path, "it holds no complete frame")
    numbers = [0, frames - 1] if ends_only else range(frames)
    packed = np.empty(len(numbers), [(name, kind) for name, (_, kind) in fields.items()])
    # In pieces, since every page that a map touches counts as memory in use until it is closed.
    piece = 1 if ends_only else _HEADERS_AT_ONCE
    for at in range(0, len(numbers), piece):
        into, start = packed[at : at + piece], offset + numbers[at] * stride
        into[:] = np.memmap(path, record_type(fields, stride), "r", start, into.shape)
    return {name: packed[name] for name in fields}, spare


def _aris(path: Path, file_header: np.void, first: np.void, ends_only: bool) -> Headers:
    beams, samples = int(_BEAMS_BY_PING_MODE[min(first["ping_mode"], 13)]), int(first["samples"])
    if not (beams and 128 <= samples <= 4096 and first["signature"] == ARIS_SIGNATURE):
        # The file header often repeats the frame size, which saves the rest of the recording.
        damage = f"ping mode {first['ping_mode']}, {samples} samples per beam"
        beams, samples = int(file_header["beams"]), int(file_header["samples"])
        if beams not in (48, 64, 96, 128) or not 128 <= samples <= 4096:
            raise InputError(path, f"the first frame header is damaged ({damage})")
    size = ARIS_HEADER_BYTES
    frame, spare = _frame_headers(path, ARIS_FIELDS, size, size + beams * samples, ends_only)
    speed, period, delay = frame["sound_speed"], frame["sample_period_us"], frame["start_delay_us"]
    timed = np.isfinite(speed) & (speed != 0) & (period > 0) & (delay > 0)
    metres_per_us = speed.astype(float) * 1e-6 / 2
    start = np.where(timed, delay * metres_per_us, frame["stored_start_m"])
    length = np.where(timed, period * metres_per_us * samples, frame["stored_length_m"])
    sound = (
        (frame["signature"] == ARIS_SIGNATURE)
        & (_BEAMS_BY_PING_MODE[np.minimum(frame["ping_mode"], 13)] == beams)
        & (frame["samples"] == samples)
        & (~timed | ((speed > 1300) & (speed < 1700) & (period <= 100) & (delay <= 65535)))
        & ((start >= 0) & (length > 0.1) & (start + length < _MAX_RANGE_M))
        & ((frame["reordered"] != 0) | np.isin(frame["ping_mode"], _REORDERABLE_MODES))
    )
    time_us = np.where(frame["time_us"] > 0, frame["time_us"], frame["other_time_us"])
    return Headers(
        header_bytes=size,
        frame_header_bytes=size,
        beams=beams,
        samples=samples,
        serial=int(frame["serial"][sound.argmax()]),
        declared_frames=int(file_header["frames"]),
        spare_bytes=spare,
        rightmost_first=True,
        lens="telephoto" if frame["telephoto"][sound.argmax()] else "aris",
        sound=sound,
        ordered=frame["reordered"] != 0,
        time_us=np.where(sound & (time_us < _YEAR_2200_US), time_us, 0).astype(np.int64),
        frame_rate=frame["frame_rate"].astype(float),
        start_m=start,
        length_m=length,
        gain_db=frame["gain_db"],
    )


def _didson(path: Path, file_header: np.void, version: int, ends_only: bool) -> Headers:
    beams, samples, serial = (int(file_header[name]) for name in ("beams", "samples", "serial"))
    if beams not in (48, 96) or not 16 <= samples <= 4096:
        raise InputError(path, f"the file header is damaged ({beams} beams, {samples} samples)")
    size, frame_size = _DIDSON_HEADER_BYTES[version]
    frame, spare = _frame_headers(
        path, _DIDSON_FIELDS, size, frame_size + beams * samples, ends_only
    )
    configuration = frame["configuration"] & 3
    if serial < 19:
        configuration[:] = 3 if serial == 15 else 1
    classic, long_range = configuration & 1, configuration >> 1
    low_frequency = 1 - (frame["transmit"] & 1)
    sound = (frame["start_code"] <= 31) & (frame["length_code"] <= 3)
    doublings = (frame["length_code"] & 3) + long_range + 2 * low_frequency
    calendar_us = _calendar_us(frame["calendar"].astype(np.int64))
    time_us = np.where(calendar_us > 0, calendar_us, frame["unix_s"].astype(np.int64) * 10**6)
    return Headers(
        header_bytes=size,
        frame_header_bytes=frame_size,
        beams=beams,
        samples=samples,
        serial=serial,
        declared_frames=int(file_header["frames"]),
        spare_bytes=spare,
        rightmost_first=not file_header["reverse"],
        lens="didson",
        sound=sound,
        ordered=np.ones(len(sound), bool),
        time_us=np.where(sound, time_us, 0),
        frame_rate=np.full(len(sound), float(file_header["frame_rate"])),
        start_m=frame["start_code"] * np.where(classic, 0.375, 0.419) * 2.0**low_frequency,
        length_m=np.where(classic, 1.125, 1.25) * 2.0**doublings,
        gain_db=frame["gain_db"],
    )


def _calendar_us(fields: Ints) -> Ints:
    """Rows of year to hundredths as microseconds since 1970, or 0 where they are no date."""
    earliest, latest = (1990, 1, 1, 0, 0, 0, 0), (2199, 12, 31, 23, 59, 59, 99)
    valid = np.asarray(((fields >= earliest) & (fields <= latest)).all(axis=1))
    year, month, day, hour, minute, second, hundredths = (fields * valid[:, None]).T
    days = ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[D]")
    seconds = (((days.astype(np.int64) + day - 1) * 24 + hour) * 60 + minute) * 60 + second
    return np.asarray(np.where(valid, seconds * 10**6 + hundredths * 10**4, 0))
