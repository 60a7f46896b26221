"""Decoding video on the GPU that runs the network, where PyAV offers that."""

from pathlib import Path

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from fincount.core.errors import InputError
from fincount.media.packets import open_container

_DECODERS = {"cuda": "cuda", "directml": "d3d11va", "coreml": "videotoolbox"}


def hardware_decoder(path: Path, track: int, device: str) -> HWAccel | None:
    """The device's decoder, if it starts and gives the first frame as the CPU does.

    Drivers differ in the codecs that they take, and in what they keep of a frame's properties.
    """
    if (kind := _DECODERS.get(device)) is None or kind not in hwdevices_available():
        return None
    decoder = HWAccel(kind)
    try:
        agrees = _first_frame(path, track, decoder) == _first_frame(path, track, None)
    except InputError, av.FFmpegError, RuntimeError, StopIteration:
        return None
    return decoder if agrees else None


def _first_frame(path: Path, track: int, decoder: HWAccel | None) -> object:
    container, stream = open_container(path, track=track, decoder=decoder)
    with container:
        frame = next(container.decode(stream))
        return frame.width, frame.height, frame.rotation, frame.pts, frame.color_range
