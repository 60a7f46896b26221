"""DotDotGoose .pnt files."""

from fincount.formats.base import Annotated, Format, LabelFile, Shape
from fincount.media.size import upright_points


def read(source: LabelFile) -> list[Annotated]:
    images = []
    for name, classes in source.json["points"].items():
        labels = [label for label, points in classes.items() for _ in points]
        xy = [(float(p["x"]), float(p["y"])) for points in classes.values() for p in points]
        if xy and (file := source.finder.find(name, source.home)):
            # DotDotGoose shows a photo as it is stored, even if the camera was turned.
            xy = upright_points(file, xy)
        shapes = [Shape(label, x, y) for label, (x, y) in zip(labels, xy, strict=True)]
        images.append(Annotated(name, shapes))
    return images


def _recognises(source: LabelFile) -> bool:
    return "points" in source.json and "classes" in source.json


FORMAT = Format("dotdotgoose", "DotDotGoose .pnt", _recognises, read, (".pnt",))
