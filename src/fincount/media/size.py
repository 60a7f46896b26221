"""The size of a file's upright pictures."""

from pathlib import Path

from PIL import ExifTags, Image

from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.types import Unread
from fincount.media.files import kind_of, open_source
from fincount.media.stills import still_size


def picture_size(path: Path, frame: int = 0) -> tuple[int, int]:
    """Width and height in pixels. A video's rotation is known only by decoding a `frame`."""
    if kind_of(path) == "still":
        return still_size(path)
    (picture,) = open_source(path).read([frame], View(Sizing(max_pixels=10_000)))
    if isinstance(picture, Unread):
        raise InputError(path, f"frame {frame}: {picture.cause}")
    (height, width), (across, down) = picture.pixels.shape[:2], picture.placement.scale_xy
    return round(width * across), round(height * down)


def upright_points(path: Path, points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Points on a still as it is stored, moved to the picture as its EXIF tag turns it."""
    width, height = still_size(path)
    with Image.open(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    points = [(y, x) if orientation > 4 else (x, y) for x, y in points]
    across, down = orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)
    return [(width - x if across else x, height - y if down else y) for x, y in points]
