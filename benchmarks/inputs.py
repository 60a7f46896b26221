"""The inputs that `speed.py` times, made once from the 1080p sample clip and the simulator."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from fincount.core.geometry import View
from fincount.media.files import open_source
from fincount.simulate.recordings import Scenario, write_scenarios

GOPRO = {"b": "45M", "g": "10", "bf": "0", "sc_threshold": "0", "preset": "veryfast"}
GRAIN, FPS, FULL_HD = 3, 30, (1920, 1080)
# The school has left by the last frames of the clip.
SCHOOL, EMPTY = range(150), range(220, 230)


def grainy_frames(data: Path, numbers: Sequence[int]) -> Iterator[av.VideoFrame]:
    """The clip is smooth and has 15 frames a second, so each frame serves twice, with grain."""
    rng = np.random.default_rng(0)
    grains = cycle(rng.normal(0, GRAIN, (13, 1080, 1920)).round().astype(np.int16))
    with av.open(str(data / "video/brackish_school.mp4")) as clip:
        frames = list(islice(clip.decode(video=0), max(numbers) + 1))
    for number in np.repeat(numbers, 2):
        planes = frames[number].to_ndarray(format="yuv420p").copy()
        grain = np.roll(next(grains), rng.integers(1080), 0)
        planes[:1080] = (planes[:1080] + grain).clip(0, 255)
        yield av.VideoFrame.from_ndarray(planes, "yuv420p")


def looped_video(
    path: Path, frames: Iterable[av.VideoFrame], pieces: list[range], codec: str, size, options
) -> None:
    """Encode a few seconds, then repeat `pieces` of their packets, each from a keyframe."""
    once = path.with_name("once.mp4")
    with av.open(str(once), "w") as target:
        stream = target.add_stream(codec, FPS, options)
        stream.width, stream.height = size
        for frame in frames:
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    with av.open(str(path), "w") as target:
        written = 0
        for piece in pieces:
            with av.open(str(once)) as source:
                if not written:
                    stream = target.add_stream_from_template(source.streams.video[0])
                for packet in islice(source.demux(), piece.start, piece.stop):
                    shift = round((written - piece.start) / FPS / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    target.mux(packet)
            written += len(piece)
    once.unlink()


def some_frames(folder: Path) -> Path:
    """A few frames of a sonar recording as fincount draws them, for a peer that takes pictures."""
    source, drawn = open_source(next(folder.glob("*.aris"))), folder.with_suffix(".frames")
    drawn.mkdir(exist_ok=True)
    for picture in source.read(range(0, len(source.timeline.times_s), 100), View()):
        cv2.imwrite(drawn / f"{picture.number}.bmp", picture.pixels)
    return drawn


def make(name: str, data: Path, work: Path) -> Path:
    if name == "baited":
        return data / name
    folder = work / name
    if folder.exists():
        return folder
    draft = work / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    video, fast = draft / "a.mp4", {"preset": "veryfast"}
    if name in ("gopro", "chapter"):
        # A GoPro starts a new chapter at about 4 GB, which is ten minutes.
        pieces = [range(300)] * (12 if name == "gopro" else 60)
        looped_video(video, grainy_frames(data, SCHOOL), pieces, "libx264", FULL_HD, GOPRO)
    elif name == "empty":
        # Two visits of 6 s in 2 minutes. Between them, the empty frames run back and forth.
        frames = grainy_frames(data, [*SCHOOL[30:120], *[*EMPTY, *EMPTY[-2:0:-1]] * 5])
        visit, quiet = [range(180)], [range(180, 360)]
        pieces = quiet * 4 + visit + quiet * 10 + visit + quiet * 4
        looped_video(video, frames, pieces, "libx264", FULL_HD, GOPRO)
    elif name == "h264":
        frames = grainy_frames(data, SCHOOL[:125])
        looped_video(video, frames, [range(250)] * 10, "libx264", FULL_HD, fast)
    elif name == "hevc":
        options = {"preset": "ultrafast", "x265-params": "log-level=none"}
        frames = grainy_frames(data, SCHOOL[:125])
        looped_video(video, frames, [range(250)] * 5, "libx265", (3840, 2160), options)
    elif name == "small":
        for number, clip in zip(range(20), cycle(sorted(data.glob("video/*.flv")))):
            shutil.copyfile(clip, draft / f"{number}.flv")
    elif name == "sonar":
        school = Scenario(42, 1500, dolphins=1, window_m=(3, 17), beams=128, fps=3)
        write_scenarios(draft, [school], seed=5)
    elif name == "passage":
        # A fish every four seconds, which is a strong run.
        river = Scenario(30, 1200, fps=10, river=True, window_m=(1, 10))
        write_scenarios(draft, [river], seed=5)
    else:
        pictures = [frame.to_image() for frame in grainy_frames(data, SCHOOL[:10])]
        for number, picture in zip(range(600 if name == "stills" else 1), cycle(pictures)):
            picture.save(draft / f"{number}.jpg", quality=90)
    return draft.rename(folder)
