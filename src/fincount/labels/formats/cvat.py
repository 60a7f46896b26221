"""CVAT 1.1 XML, for images and for video."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from fincount.core.errors import InputError
from fincount.labels.formats.annotations import Annotated, Shape, box, outline


def read(path: Path, text: str) -> list[Annotated]:
    try:
        root = ElementTree.fromstring(text)
    except DefusedXmlException as error:
        raise InputError(path, "it defines XML entities, which are refused") from error
    except ParseError as error:
        raise InputError(path, f"it is not well-formed XML ({error})") from error
    if root.tag != "annotations":
        raise InputError(path, "it is XML, but not from CVAT")
    images = [
        Annotated(
            image.attrib["name"],
            [shape for child in image for shape in _shapes(child.get("label", ""), child)],
            size_wh=(int(image.get("width")), int(image.get("height")))
            if image.get("width")
            else None,
        )
        for image in root.iter("image")
    ]
    return images + _video_frames(path, root)


def _video_frames(path: Path, root: Element) -> list[Annotated]:
    if root.find("track") is None:
        return []
    if not (video := root.findtext("meta//source")):
        raise InputError(path, "it has tracks, but does not name their video")
    first = int(root.findtext("meta//start_frame") or 0)
    last = int(root.findtext("meta//stop_frame") or -1)
    step = int((root.findtext("meta//frame_filter") or "=1").partition("=")[2])
    frames = {n: Annotated(video, frame=n) for n in range(first, min(last + 1, 10**7), step)}
    for track in root.iter("track"):
        for child in (child for child in track if child.get("outside") != "1"):
            number = int(child.attrib["frame"])
            frame = frames.setdefault(number, Annotated(video, frame=number))
            frame.shapes += _shapes(track.get("label", ""), child)
    return list(frames.values())


def _shapes(label: str, element: Element) -> list[Shape]:
    def numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    match element.tag:
        case "box":
            return [box(label, *numbers("xtl", "ytl", "xbr", "ybr"))]
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return [Shape(label, x, y, 2 * across, 2 * down)]
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return [box(label, left, top, left + width, top + height)]
        case "points" | "polygon" | "polyline":
            pairs = [list(map(float, p.split(","))) for p in element.attrib["points"].split(";")]
            if element.tag == "points":
                return [Shape(label, x, y) for x, y, *_ in pairs]
            return [outline(label, [p[0] for p in pairs], [p[1] for p in pairs])]
    return []
