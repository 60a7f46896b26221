"""Still pictures: image files, and NumPy stacks such as the published mullet data."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from fincount.core.arrays import Pixels
from fincount.core.clocks import parse_zone, time_in_name
from fincount.core.durations import DEFAULT_FPS
from fincount.core.errors import FincountError, InputError, describe
from fincount.core.geometry import MAX_PIXELS, Layout, View
from fincount.core.types import Picture, Unread
from fincount.media.files import require_decodable
from fincount.media.source import Timeline, laid_out

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF", "JPEG2000", "PPM")
_ENOUGH_ZOOM = 0.93
_TOO_LARGE = f"the picture has more than {MAX_PIXELS:,} pixels"


class Stills:
    """Image files as frames. In a sequence they are taken to be `1 / fps` seconds apart."""

    random_access = True

    def __init__(self, paths: Sequence[Path], sequence: bool, fps: float = DEFAULT_FPS) -> None:
        self.paths = tuple(paths)
        self.timeline = Timeline.even(len(paths), fps, independent=not sequence)

    def read(self, frames: Sequence[int], view: View) -> Iterator[Picture | Unread]:
        for frame in frames:
            try:
                yield read_still(self.paths[frame], view, frame)
            except FincountError as error:
                yield Unread(frame, describe(error))


class ArrayStack:
    """An .npy file of shape (frames, height, width, 3): bytes, or floats from 0 to 1."""

    random_access = True

    def __init__(self, path: Path) -> None:
        self.path = path
        stack = open_array(path)
        if stack.ndim != 4 or stack.shape[3] != 3 or not stack.size:
            raise InputError(path, f"shape {stack.shape} is not (frames, height, width, 3)")
        self.timeline = Timeline.even(len(stack), DEFAULT_FPS, independent=True)

    def read(self, frames: Sequence[int], view: View) -> Iterator[Picture | Unread]:
        stack = open_array(self.path)
        for frame in frames:
            yield array_picture(stack[frame], view, frame)


def open_array(path: Path) -> Pixels:
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        raise InputError(path, error) from error


def array_picture(image: Pixels, view: View, number: int = 0) -> Picture:
    """A picture from an RGB, RGBA or grey array of integers, or of floats from 0 to 1."""
    if not image.size or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FincountError(f"an image is (height, width) or (height, width, 3), not {image.shape}")
    if not np.isfinite(image).all():
        raise FincountError("the image holds values that are not finite")
    if image.ndim == 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return laid_out(number, _eight_bit(image), view.layout((image.shape[1], image.shape[0])))


def read_still(path: Path, view: View, number: int = 0) -> Picture:
    with _open(path) as image:
        try:
            deep, size_wh = _is_deep(image), _upright_size(image)
            layout = _drafted(image, size_wh, view)
            taken_at = _taken_at(image, path)
            pixels = _eight_bit(_deep_colour(path) if deep else _upright(image))
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
            raise InputError(path, error) from error
    return laid_out(number, pixels, layout, taken_at and taken_at.replace(tzinfo=None))


def _drafted(image: Image.Image, size_wh: tuple[int, int], view: View) -> Layout:
    """Let a JPEG decode straight to a half, quarter or eighth size, which is several times faster.

    A picture that is drawn large only for a closer look may come out a little smaller for that.
    """
    layout, full = view.layout(size_wh), max(image.size)
    zoom = layout.placement.zoom
    least_wh = replace(view, zoom=_ENOUGH_ZOOM * zoom).layout(size_wh).scaled_wh
    image.draft("RGB", least_wh if size_wh == image.size else least_wh[::-1])
    share = max(image.size) / full * max(size_wh) / max(layout.scaled_wh)
    return replace(view, zoom=zoom * share).layout(size_wh) if share < 1 < zoom else layout


def _upright(image: Image.Image) -> Pixels:
    ImageOps.exif_transpose(image, in_place=True)
    plain = image.mode.startswith(("I", "F")) or image.mode in ("RGB", "L")
    return np.asarray(image if plain else image.convert("RGB"))


def _is_deep(image: Image.Image) -> bool:
    """Colour of over 8 bits. Pillow keeps its top 8, which leaves a 12-bit picture black."""
    # Its plan for decoding names the stored form, as in `RGB;16B`, or a PPM's largest value.
    stored = str(getattr(image, "tile", [])[:1])
    return image.mode in ("RGB", "RGBA") and bool(re.search(r"[RBAX];16|'RGB', \d{4}", stored))


def _deep_colour(path: Path) -> Pixels:
    # From bytes, as OpenCV cannot open every path on Windows. It turns the picture upright.
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("the picture data is damaged")
    return pixels


@dataclass(frozen=True)
class StillHeader:
    """`taken_at` has a zone if the camera stated one. A still that `is_plain` looks the same in
    every program: it is an upright JPEG or PNG of 8 bits."""

    taken_at: datetime | None = None
    pages: int = 1
    is_plain: bool = False


def still_header(path: Path) -> StillHeader:
    """What can be told without decoding. Of a picture that cannot be opened, nothing."""
    with suppress(InputError, OSError, ValueError, SyntaxError, TypeError), _open(path) as image:
        usual = path.suffix.lower() in (".jpg", ".jpeg", ".png") and image.mode in ("RGB", "L")
        plain = (
            usual and not _is_deep(image) and image.getexif().get(ExifTags.Base.Orientation, 1) < 2
        )
        taken_at = _taken_at(image, path)
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        return StillHeader(taken_at, pages, plain)
    return StillHeader()


def times_taken(paths: Sequence[Path]) -> dict[Path, datetime]:
    """Of those stills that have a time."""
    return {path: time for path in paths if (time := still_header(path).taken_at)}


def still_size(path: Path) -> tuple[int, int]:
    """Width and height of the upright picture, from the header alone."""
    with _open(path) as image:
        return _upright_size(image)


def _open(path: Path) -> Image.Image:
    require_decodable(path)
    pi_heif.register_heif_opener(thumbnails=False, decode_threads=1)
    try:
        image = Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(path, _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        cause = "not a readable picture" if path.stat().st_size else "the file is empty"
        raise InputError(path, cause) from error
    except (OSError, ValueError) as error:
        raise InputError(path, error) from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise InputError(path, _TOO_LARGE)
    return image


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow already gives a TIFF's size upright.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
    return (image.height, image.width) if turned else image.size


def _taken_at(image: Image.Image, path: Path) -> datetime | None:
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    try:
        text = str(tags.get(ExifTags.Base.DateTimeOriginal)).strip("\0 ")
        taken_at = datetime.strptime(text, "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return time_in_name(path.name)
    with suppress(FincountError):
        zone = parse_zone(str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0"))
        return taken_at.replace(tzinfo=zone)
    return taken_at


def _eight_bit(pixels: Pixels) -> Pixels:
    """Scale by the bits in use, since 10- and 12-bit cameras also save 16-bit files."""
    if pixels.dtype == np.uint8:
        return pixels
    top = float(pixels.max())
    if pixels.dtype.kind in "fb" and top < 2:
        return np.asarray(np.clip(pixels * np.float32(255) + 0.5, 0, 255), np.uint8)
    # Sensors have an even number of bits, so a dim 12-bit picture is not taken for one of 11.
    spare_bits = (int(max(top, 255)).bit_length() - 7) // 2 * 2
    scaled = pixels * np.float32(0.5**spare_bits) + 0.5 * (not spare_bits)
    return np.asarray(np.clip(scaled, 0, 255), np.uint8)
