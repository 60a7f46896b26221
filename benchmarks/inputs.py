"""The inputs that `speed.py` times, made once from the 1080p sample clip and the simulator."""

import shutil
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from fincount.simulate.recordings import Scenario, write_scenarios

GOPRO = {"b": "45M", "g": "10", "bf": "0", "sc_threshold": "0", "preset": "veryfast"}
# A GoPro starts a new chapter at about 4 GB.
GOPRO_MINUTES = {"gopro": 2, "chapter": 10}
GRAIN = 3


def grainy_frames(data: Path, count: int) -> Iterator[av.VideoFrame]:
    """The clip is smooth and has 15 frames a second, so each frame serves twice, with grain."""
    rng = np.random.default_rng(0)
    grains = cycle(rng.normal(0, GRAIN, (13, 1080, 1920)).round().astype(np.int16))
    with av.open(str(data / "video/brackish_school.mp4")) as clip:
        for frame in islice(clip.decode(video=0), count // 2):
            for _ in range(2):
                planes = frame.to_ndarray(format="yuv420p").copy()
                planes[:1080] = (planes[:1080] + np.roll(next(grains), rng.integers(1080), 0)).clip(
                    0, 255
                )
                yield av.VideoFrame.from_ndarray(planes, "yuv420p")


def looped_video(
    path: Path, data: Path, frames: int, loops: int, codec: str, size, options
) -> None:
    """Encode a few seconds, then repeat their packets."""
    once = path.with_name("once.mp4")
    with av.open(str(once), "w") as target:
        stream = target.add_stream(codec, 30, options)
        stream.width, stream.height = size
        for frame in grainy_frames(data, frames):
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    with av.open(str(path), "w") as target:
        for loop in range(loops):
            with av.open(str(once)) as source:
                if not loop:
                    stream = target.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(loop * frames / 30 / packet.time_base)
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + shift,
                        packet.dts + shift,
                        stream,
                    )
                    target.mux(packet)
    once.unlink()


def make(name: str, data: Path, work: Path) -> Path:
    folder = work / name
    if folder.exists():
        return folder
    draft = work / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    if name in GOPRO_MINUTES:
        loops = 6 * GOPRO_MINUTES[name]
        looped_video(draft / "a.mp4", data, 300, loops, "libx264", (1920, 1080), GOPRO)
    elif name == "h264":
        looped_video(
            draft / "a.mp4", data, 250, 10, "libx264", (1920, 1080), {"preset": "veryfast"}
        )
    elif name == "hevc":
        options = {"preset": "ultrafast", "x265-params": "log-level=none"}
        looped_video(draft / "a.mp4", data, 250, 5, "libx265", (3840, 2160), options)
    elif name == "small":
        for number, clip in zip(range(20), cycle(sorted(data.glob("video/*.flv")))):
            shutil.copyfile(clip, draft / f"{number}.flv")
    elif name == "short":
        looped_video(draft / "0.mp4", data, 60, 1, "libx264", (640, 360), {"preset": "veryfast"})
        for number in range(1, 500):
            shutil.copyfile(draft / "0.mp4", draft / f"{number}.mp4")
    elif name == "sonar":
        write_scenarios(
            draft, [Scenario(42, 1500, dolphins=1, window_m=(3, 17), beams=128, fps=3)], seed=5
        )
    else:
        for number, frame in enumerate(grainy_frames(data, 20 if name == "stills" else 2)):
            frame.to_image().save(draft / f"{number}.jpg", quality=90)
        originals = sorted(draft.iterdir())
        if name == "still":
            originals[1].unlink()
        for number in range(20, 600 if name == "stills" else 0):
            shutil.copyfile(originals[number % 20], draft / f"{number}.jpg")
    return draft.rename(folder)
