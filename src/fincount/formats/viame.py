"""VIAME and DIVE CSV."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from fincount.core.cells import escape_cell, unescape_cell
from fincount.core.durations import parse_duration
from fincount.core.errors import InputError
from fincount.formats.base import Annotated, Format, LabelFile, Shape, box, says_present
from fincount.formats.document import read_text
from fincount.media.files import footage_under, kind_of, open_source

_ROW = re.compile(r'^-?\d+([,;\t])("[^"]*"|[^,;\t]*)\1 ?\d+(\1 ?-?[\d.e+-]+){5}', re.MULTILINE)
_TIME = re.compile(r"\d+:\d\d:\d\d(\.\d+)?")
_RATE = re.compile(r"""^"?#.*\bfps["']? *[:=] *["']*(\d*\.?\d+)""", re.MULTILINE | re.IGNORECASE)
_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,"
    "4-7: Img-bbox(TL_x,TL_y,BR_x,BR_y),8: Detection or Length Confidence,"
    "9: Target Length (0 or -1 if invalid),10-11+: Repeated Species,Confidence Pairs or Attributes"
)
_DIVE_STILLS = (".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".sgi", ".tif", ".tiff", ".avif")


class _Detection(NamedTuple):
    name: str
    frame: int
    shape: Shape


def dive_order(name: str) -> list[tuple[int, int, str]]:
    """The key by which DIVE numbers stills: natural order, with capitals first."""
    chunks = filter(None, re.split(r"(\d+)", name))
    return [(0, int(chunk), "") if chunk.isdecimal() else (1, 0, chunk) for chunk in chunks]


def read(source: LabelFile) -> list[Annotated]:
    detections = list(_detections(source))
    if len({detection.shape.track for detection in detections}) == len(detections):
        # Every row has an id, so ids that never repeat say nothing of which fish is which.
        detections = [d._replace(shape=d.shape._replace(track="")) for d in detections]
    by_name: dict[str, list[_Detection]] = defaultdict(list)
    for detection in detections:
        by_name["" if _TIME.fullmatch(detection.name) else detection.name].append(detection)
    images: dict[tuple[str, int | None], Annotated] = {}
    for name, rows in by_name.items():
        for row, place in zip(rows, _places(source, name, rows), strict=True):
            if place is None:
                continue
            image = images.setdefault(place, Annotated(place[0], frame=place[1]))
            if (present := says_present(row.shape.label)) is None:
                image.shapes.append(row.shape)
            else:
                image.present = present
    return list(images.values())


def _detections(source: LabelFile) -> Iterator[_Detection]:
    delimiter = match[1] if (match := _ROW.search(source.text[:10_000])) else ","
    for number, cells in enumerate(csv.reader(source.text.splitlines(), delimiter=delimiter), 1):
        cells = [cell.strip() for cell in cells]
        if not any(cells) or cells[0].startswith("#"):
            continue
        try:
            # DIVE shows the best class, and filters by its score.
            pairs = [
                (float(score), unescape_cell(name))
                for name, score in zip(cells[9::2], cells[10::2], strict=False)
                if name and not name.startswith("(")
            ]
            score, label = max(pairs, key=lambda p: p[0], default=(float(cells[7] or 1), ""))
            shape = box(label, *map(float, cells[3:7]))
            shape = shape._replace(score=score if score >= 0 else None, track=cells[0])
            yield _Detection(unescape_cell(cells[1]), int(cells[2]), shape)
        except (ValueError, IndexError) as error:
            raise InputError(source.path, f"row {number} is not a VIAME detection") from error


type _Place = tuple[str, int | None] | None


def _places(source: LabelFile, name: str, rows: list[_Detection]) -> list[_Place]:
    """The file and frame of rows with one `name`: of an image, a video, a list, or none."""
    found = source.finder.find(name, source.home) if name else None
    kind = kind_of(found or Path(name))
    if kind == "video":
        if found is None:
            raise InputError(source.path, f"it labels {name}: put that video beside it")
        return _on_video(source, found, rows)
    is_list = PurePosixPath(name).suffix.lower() == ".txt"
    if kind or (name and not is_list and len({row.frame for row in rows}) == 1):
        return [(name, None)] * len(rows)
    listed = read_text(found).splitlines() if found and is_list else []
    stills = [line.strip() for line in listed if kind_of(Path(line.strip())) == "still"]
    if not stills:
        nearby = list(footage_under(source.home))
        if video := _video_among(source, nearby):
            return _on_video(source, video, rows)
        stills = _stills_among(source, nearby)
    if max(row.frame for row in rows) >= len(stills):
        raise InputError(
            source.path,
            "its rows name no image: put their video beside it, under the same name, or all of "
            "their stills",
        )
    for row in rows:
        source.notes.add(
            "rows were matched to stills by frame number", Path(stills[row.frame]).name
        )
    return [(stills[row.frame], None) for row in rows]


def _video_among(source: LabelFile, nearby: list[Path]) -> Path | None:
    """Our own exports name their video. Otherwise it has the file's name, or is the only one."""
    if named := re.search(r"^# video: (\S+)", source.text, re.MULTILINE):
        return source.finder.find(unquote(named[1]), source.home) or Path(unquote(named[1]))
    videos = [file for file in nearby if kind_of(file) == "video"]
    videos = [file for file in videos if source.path.stem in (file.stem, file.name)] or videos
    if len(videos) > 1:
        raise InputError(source.path, "it labels one of several videos: give it that video's name")
    return videos[0] if videos else None


def _stills_among(source: LabelFile, nearby: list[Path]) -> list[str]:
    """The stills beside the file, or else those of the only folder that has any."""
    stills = [file for file in nearby if kind_of(file) == "still"]
    stills = [file for file in stills if file.parent == source.home] or stills
    if len({file.parent for file in stills}) > 1:
        return []
    return [str(file) for file in sorted(stills, key=lambda file: dive_order(file.name))]


def _on_video(source: LabelFile, video: Path, rows: list[_Detection]) -> list[_Place]:
    """Frames are numbered at the annotation rate, which may not be the video's."""
    if (rate := _RATE.search(source.text)) and float(rate[1]):
        times_s = [row.frame / float(rate[1]) for row in rows]
    elif all(_TIME.fullmatch(row.name) for row in rows):
        times_s = [parse_duration(row.name) for row in rows]
    else:
        raise InputError(
            source.path, "it has no times or frame rate: add a line such as # metadata,fps: 5"
        )
    timeline = open_source(video).timeline
    frames = np.searchsorted((timeline.times_s[1:] + timeline.times_s[:-1]) / 2, times_s).tolist()
    places: list[_Place] = []
    for time_s, frame in zip(times_s, frames, strict=True):
        if late := time_s >= timeline.duration_s:
            source.notes.add(f"rows past the end of {video.name} were left out", f"{time_s:.2f} s")
        places.append(None if late else (str(video), frame))
    return places


def video_text(video: str, rate: float, frames: Iterable[tuple[float, list[Shape]]]) -> str:
    """From each frame's time in the file and its boxes. `video` is relative to the CSV."""
    rate = max(1, round(rate, 5))  # DIVE's web version refuses a lower rate.
    detections = []
    for time_s, shapes in frames:
        minutes, seconds = divmod(round(time_s, 6), 60)
        moment = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        detections += [_Detection(moment, round(time_s * rate), shape) for shape in shapes]
    return _text([f"# metadata,fps: {rate:.10g}", f"# video: {quote(video)}"], detections)


def stills_text(folder: Path, boxes: dict[str, list[Shape]]) -> str:
    """From the boxes of a folder's stills by name. DIVE goes by their place among all of them."""
    there = {p.name for p in folder.glob("[!.]*") if p.suffix.lower() in _DIVE_STILLS}
    shown = sorted(there or boxes, key=dive_order)
    detections = [
        _Detection(_inert(name), number, shape)
        for number, name in enumerate([*shown, *sorted(boxes.keys() - shown, key=dive_order)])
        for shape in boxes.get(name, ())
    ]
    return _text(["# metadata,fps: 1"], detections)


def _inert(name: str) -> str:
    """A name that a spreadsheet would run gets `./` before it. DIVE ignores that, but no quote."""
    harmless = escape_cell(name) == name or re.fullmatch(r"-[\w .-]+", name)
    return name if harmless else f"./{name}"


def _text(comments: list[str], detections: list[_Detection]) -> str:
    text, ids = io.StringIO(), dict[object, int]()
    text.writelines(f"{line}\n" for line in (_HEADER, *comments))
    for row, (name, frame, shape) in enumerate(detections):
        left, top, width, height = shape.corner_and_size(1)
        corners = left, top, round(left + width, 1), round(top + height, 1)
        track = ids.setdefault(shape.track or row, len(ids))
        scored = shape.score, -1, escape_cell(shape.label), shape.score
        csv.writer(text, lineterminator="\n").writerow([track, name, frame, *corners, *scored])
    return text.getvalue()


def _recognises(source: LabelFile) -> bool:
    return bool(_ROW.search(source.text[:10_000])) or "Detection or Track-id" in source.text[:200]


FORMAT = Format("viame", "VIAME or DIVE CSV", _recognises, read, (".csv",))
