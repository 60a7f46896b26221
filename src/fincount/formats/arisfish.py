"""ARISFish's marks: each fish on one frame, as a line of points in metres."""

import math
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree


class MarkedFish(NamedTuple):
    """`nodes` are (x, y) in metres: its head and tail, or its middle if it has no length."""

    number: int
    frame: int
    nodes: Sequence[Sequence[float]]


def file_stem(recording: str) -> str:
    """The name, less its `.xml`, under which ARISFish looks for a recording's marks."""
    path = PurePosixPath(recording)
    return str(path.with_name(f"FCe_{path.stem}_ID_"))


def marks_xml(fish: Sequence[MarkedFish]) -> str:
    root = ElementTree.Element("MarkedFishMeasurements")
    for number, frame, nodes in fish:
        mark = ElementTree.SubElement(
            root, "MarkedFishMeasurement", FishID=str(number), FrameIndex=str(frame)
        )
        for x, y in nodes:
            node = {"WorldPointX": f"{x:.4f}", "WorldPointY": f"{y:.4f}"}
            from_head_cm = 100 * math.dist(nodes[0], (x, y))
            ElementTree.SubElement(mark, "FishMeasureNode", node, Length=f"{from_head_cm:.1f}")
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True)
