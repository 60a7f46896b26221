"""CVAT 1.1 XML, for images and for video, from a job, a task or a project."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from fincount.core.errors import InputError
from fincount.formats.base import (
    Annotated,
    Format,
    LabelFile,
    Shape,
    box,
    outline,
    says_present,
    stated_size,
)
from fincount.formats.splits import split_named
from fincount.media.files import footage_under, kind_of

_MAX_FRAMES = 10**7
_VIDEO_FRAME = re.compile(r"(?:.*/)?frame_(\d+)(?:\.PNG)?")


@dataclass
class _Task:
    """`offset` is what a project adds to the task's frame numbers. `video` is None when the
    frames were exported as pictures and the video is not here."""

    video: str | None
    frames: range
    offset: int
    size_wh: tuple[int, int] | None
    subset: str

    def frame(self, number: int) -> Annotated:
        return Annotated(
            self.video or f"frame_{number:06d}",
            frame=number - self.offset if self.video else None,
            size_wh=self.size_wh,
            split=split_named(self.subset),
            subset=self.subset,
        )


def read(source: LabelFile) -> list[Annotated]:
    tasks = _tasks(source)

    def task_of(element: Element) -> _Task:
        return next(iter(tasks.values())) if len(tasks) == 1 else tasks[element.attrib["task_id"]]

    images = []
    for element in source.xml.findall("image"):
        task, name = task_of(element), element.attrib["name"]
        subset = element.get("subset", task.subset)
        image = Annotated(name, split=split_named(subset), subset=subset)
        if task.video and (numbered := _VIDEO_FRAME.fullmatch(name)):
            image = task.frame(int(numbered[1]))
        image.size_wh = stated_size(element.get("width"), element.get("height"))
        for child in element:
            if child.tag == "tag" and (present := says_present(child.get("label", ""))) is not None:
                image.present = present
            image.shapes += _shapes(child.get("label", ""), child)
        images.append(image)

    tracks = source.xml.findall("track")
    frames = {
        (id(task), number + task.offset): task.frame(number + task.offset)
        for task in tasks.values()
        for number in (task.frames[:_MAX_FRAMES] if tracks and not images else ())
    }
    for track in tracks:
        task = task_of(track)
        for child in (child for child in track if child.tag != "attribute"):
            number = int(child.attrib["frame"])
            if shapes := _shapes(track.get("label", ""), child):
                # One track of several points is several fish, which cannot share its id.
                name = track.get("id", "") if len(shapes) == 1 else ""
                frame = frames.setdefault((id(task), number), task.frame(number))
                frame.shapes += [shape._replace(track=name) for shape in shapes]
    return images + list(frames.values())


def _tasks(source: LabelFile) -> dict[str, _Task]:
    """A project numbers frames on through the tasks of each subset."""
    root, tasks, offsets = source.xml, {}, Counter[str]()
    for element in root.findall("meta//task") or root.findall("meta/job") or [Element("task")]:
        first, last = (int(element.findtext(n) or 0) for n in ("start_frame", "stop_frame"))
        step = int((element.findtext("frame_filter") or "=1").partition("=")[2])
        frames = range(first, last + bool(element.findtext("stop_frame")), step)
        subset = (element.findtext("subset") or "").strip()
        size = [
            element.findtext(f"original_size/{side}") or root.findtext(f"meta/original_size/{side}")
            for side in ("width", "height")
        ]
        video = _video(source, element.findtext("source") or root.findtext("meta/source"))
        task = _Task(video, frames, offsets[subset], stated_size(*size), subset)
        tasks[element.findtext("id") or ""] = task
        offsets[subset] += first + step * int(element.findtext("size") or len(frames))
    return tasks


def _video(source: LabelFile, name: str | None) -> str | None:
    if name and source.finder.find(name.strip(), source.home):
        return name.strip()
    nearby = list(footage_under(source.home)) if name or source.xml.findall("track") else []
    if any(file.stem.startswith("frame_") and kind_of(file) == "still" for file in nearby):
        return None
    if name or source.xml.find("track") is None:
        return name
    # A job's export does not name its video.
    videos = [file for file in nearby if kind_of(file) == "video"]
    videos = [file for file in videos if file.stem == source.path.stem] or videos
    if len(videos) != 1:
        raise InputError(source.path, "it does not name its video: put that one video beside it")
    return str(videos[0])


def _shapes(label: str, element: Element) -> list[Shape]:
    def numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    if element.get("outside") == "1":
        return []
    match element.tag:
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            turn = math.radians(float(element.get("rotation", 0)))
            cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
            width, height = abs(right - left), abs(bottom - top)
            size = width * cos + height * sin, width * sin + height * cos
            return [Shape(label, (left + right) / 2, (top + bottom) / 2, *size)]
        case "cuboid":
            corners = [f"{corner}{face}" for corner in ("tl", "tr", "bl", "br") for face in "12"]
            return [outline(label, [numbers(f"x{corner}", f"y{corner}") for corner in corners])]
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return [Shape(label, x, y, 2 * across, 2 * down)]
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return [box(label, left, top, left + width, top + height)]
        case "points":
            return [Shape(label, x, y) for x, y, *_ in _points(element)]
        case "polygon" | "polyline":
            return [outline(label, _points(element))]
        case "skeleton":
            shown = [part for part in element.findall("points") if part.get("outside") != "1"]
            return [outline(label, [_points(part)[0] for part in shown])] if shown else []
    return []


def _points(element: Element) -> list[list[float]]:
    return [list(map(float, pair.split(","))) for pair in element.attrib["points"].split(";")]


FORMAT = Format("cvat", "CVAT XML", lambda source: source.xml.tag == "annotations", read, (".xml",))
