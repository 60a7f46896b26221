"""Still pictures: image files, and NumPy stacks such as the published mullet data."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from fincount.core.arrays import Pixels
from fincount.core.durations import DEFAULT_FPS
from fincount.core.errors import FincountError, InputError, describe
from fincount.core.geometry import MAX_PIXELS, View
from fincount.core.system import require_file
from fincount.core.types import Picture, Unread
from fincount.media.source import Timeline, laid_out

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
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
            size_wh = _upright_size(image)
            layout = view.layout(size_wh)
            # A JPEG decodes several times faster straight to a half, quarter or eighth size.
            turned = size_wh != image.size
            image.draft("RGB", layout.scaled_wh[::-1] if turned else layout.scaled_wh)
            taken_at = _taken_at(image)
            ImageOps.exif_transpose(image, in_place=True)
            plain = image.mode.startswith(("I", "F")) or image.mode in ("RGB", "L")
            pixels = _eight_bit(np.asarray(image if plain else image.convert("RGB")))
        except (OSError, ValueError, SyntaxError) as error:
            raise InputError(path, error) from error
    return laid_out(number, pixels, layout, taken_at)


def still_size(path: Path) -> tuple[int, int]:
    """Width and height of the upright picture, from the header alone."""
    with _open(path) as image:
        return _upright_size(image)


def _open(path: Path) -> Image.Image:
    require_file(path)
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


def _taken_at(image: Image.Image) -> datetime | None:
    text = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(text), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None


def _eight_bit(pixels: Pixels) -> Pixels:
    """Scale by the bits in use, since 10- and 12-bit cameras also save 16-bit files."""
    if pixels.dtype == np.uint8:
        return pixels
    top = float(pixels.max())
    unit_range = pixels.dtype.kind in "fb" and top < 2
    white = 1 if unit_range else 2 ** int(max(top, 255)).bit_length() - 1
    return np.asarray(np.clip(pixels * np.float32(255 / white) + 0.5, 0, 255), np.uint8)
