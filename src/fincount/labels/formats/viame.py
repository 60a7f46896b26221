"""VIAME and DIVE CSV."""

import csv
import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from fincount.core.cells import unescape_cell
from fincount.core.durations import parse_duration
from fincount.core.errors import FincountError, InputError
from fincount.labels.formats.annotations import Annotated, box
from fincount.media.files import footage_under, kind_of, open_source

_WHOLE_FRAME = {"has_fish": True, "no_fish": False}
_ROW = re.compile(r'^-?\d+,("[^"]*"|[^,]*),\d+(, ?-?[\d.e+-]+){5}', re.MULTILINE)
_TIME = re.compile(r"\d+:\d\d:\d\d(\.\d+)?")


def recognises(text: str) -> bool:
    return bool(_ROW.search(text[:10_000])) or "Detection or Track-id" in text[:200]


def read(path: Path, text: str) -> list[Annotated]:
    rate = re.search(r"^#.*fps: *([\d.]+)", text, re.MULTILINE)
    images: dict[object, Annotated] = {}
    moments: dict[float, Annotated] = {}
    for number, cells in enumerate(csv.reader(text.splitlines()), 1):
        if not any(cells) or cells[0].lstrip().startswith("#"):
            continue
        try:
            name, frame, corners = (
                unescape_cell(cells[1].strip()),
                int(cells[2]),
                [float(c) for c in cells[3:7]],
            )
            shape = box(_best_class(cells[9:]), *corners)
            if name and not _TIME.fullmatch(name):
                image = images.setdefault(name, Annotated(name))
            else:
                # Frames are numbered at the annotation rate, which may not be the video's.
                time_s = frame / float(rate[1]) if rate else parse_duration(name)
                image = moments.setdefault(time_s, Annotated(""))
        except (ValueError, IndexError, TypeError, ZeroDivisionError, FincountError) as error:
            raise InputError(
                path, f"row {number} is not a VIAME detection with an image or a time"
            ) from error
        if shape.label in _WHOLE_FRAME:
            image.present = _WHOLE_FRAME[shape.label]
        else:
            image.shapes.append(shape)
    return [*images.values(), *(_on_video(path, text, moments) if moments else ())]


def _best_class(cells: list[str]) -> str:
    pairs = [
        (float(score), unescape_cell(name.strip()))
        for name, score in zip(cells[::2], cells[1::2], strict=False)
        if name.strip() and not name.lstrip().startswith("(")
    ]
    return max(pairs, key=lambda pair: pair[0], default=(0, ""))[1]


def _on_video(path: Path, text: str, moments: dict[float, Annotated]) -> list[Annotated]:
    """Our own exports name their video. Otherwise it has the file's name, or is the only one."""
    home = path.absolute().parent
    if named := re.search(r"^# video: (\S+)", text, re.MULTILINE):
        videos = [home / unquote(named[1])]
    else:
        videos = [f for f in footage_under(home) if kind_of(f) == "video"]
        videos = [f for f in videos if path.stem in (f.stem, f.name)] or videos
    if len(videos) != 1:
        raise InputError(path, "it labels a video: put that video beside it, under the same name")
    timeline = open_source(videos[0]).timeline
    if max(moments) > timeline.duration_s:
        raise InputError(path, f"it labels {max(moments):.1f} s, past the end of {videos[0].name}")
    boundaries = (timeline.times_s[1:] + timeline.times_s[:-1]) / 2
    for time_s, image in moments.items():
        image.name, image.frame = str(videos[0]), int(np.searchsorted(boundaries, time_s))
    return list(moments.values())
