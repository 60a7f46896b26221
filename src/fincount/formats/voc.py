"""Pascal VOC: an XML file for each image."""

from xml.etree.ElementTree import Element

from fincount.formats.base import Annotated, Format, LabelFile, Shape, box, outline, stated_size


def read(source: LabelFile) -> list[Annotated]:
    root = source.xml
    name = (root.findtext("filename") or "").strip()
    # The stored name goes stale when a set is renamed; the file's own name does not.
    for candidate in (source.path.stem, name):
        if len(found := source.finder.by_name(candidate, source.home)) == 1:
            name = str(found[0])
            break
    size = stated_size(*((root.findtext(f"size/{s}") or "").strip() for s in ("width", "height")))
    shapes = [_shape(element) for element in root.findall("object")]
    return [Annotated(name or f"{source.path.stem}.jpg", shapes, size_wh=size, visited=True)]


def _shape(element: Element) -> Shape:
    """Only the object's own box: its `part`s have boxes too."""

    def numbers(parent: str, *names: str) -> list[float]:
        return [float(element.findtext(f"{parent}/{name}", "")) for name in names]

    label = (element.findtext("name") or "").strip()
    if element.find("bndbox") is not None:
        return box(label, *numbers("bndbox", "xmin", "ymin", "xmax", "ymax"))
    if element.find("point") is not None:
        x, y = numbers("point", "x", "y")
        return Shape(label, x, y)
    corners = element.findall("polygon/pt")
    return outline(label, [[float(pt.findtext(axis, "")) for axis in "xy"] for pt in corners])


FORMAT = Format(
    "voc", "Pascal VOC XML", lambda source: source.xml.tag == "annotation", read, (".xml",)
)
