"""Footage with known answers. A "fish" is a white square, and each frame spells its own number."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 256, 128
_BITS = 16


def fish_centre(i):
    return 24 + 32 * (i % 7), 24 + 32 * (i // 7)


def scene(fish=0, number=0):
    image = np.full((HEIGHT, WIDTH, 3), 30, np.uint8)
    for x, y in map(fish_centre, range(fish)):
        image[y - 8 : y + 8, x - 8 : x + 8] = 255
    image[-16:] = np.repeat(120 * (number >> np.arange(_BITS) & 1), 16)[:, None]
    return image


def number_in(pixels):
    return int(((pixels[-8, 8::16].mean(axis=1) > 60) << np.arange(_BITS)).sum())


def write_still(path, fish=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene(fish)).save(path, **options)
    return path


def write_video(
    path,
    fish,
    rate=30,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    stamps=None,
    first_number=0,
    change=lambda image: image,
    prepare=lambda container, stream: None,
    **container_options,
):
    """`fish` has a count for each frame. `stamps` are in frame periods."""
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = {"g": "10", "bf": "0", "preset": "veryfast", "sc_threshold": "0"}
    if codec != "libx264":
        settings = {"x265-params": "log-level=none"} if codec == "libx265" else {"qmax": "4"}
    with av.open(path, "w", **container_options) as container:
        stream = container.add_stream(codec, rate, settings | (options or {}))
        stream.cctx.height, stream.cctx.width = change(scene()).shape[:2]
        stream.cctx.pix_fmt = pix_fmt
        stream.cctx.thread_count = 2  # Or the bytes would depend on the machine's cores.
        prepare(container, stream)
        for i, count in enumerate(fish):
            image = np.ascontiguousarray(change(scene(count, first_number + i)))
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = stamps[i] if stamps else i, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def seconds(*counts, rate=30):
    """Frame by frame, from a count for each second."""
    return np.repeat(counts, rate).tolist()


def packet_positions(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def with_weed(fish, weed):
    """Red squares after the white ones, which the square model also takes for fish."""
    image = scene(fish + weed)
    for x, y in map(fish_centre, range(fish, fish + weed)):
        image[y - 8 : y + 8, x - 8 : x + 8, 1:] = 0
    return image
