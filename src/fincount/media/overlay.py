"""Heatmaps and points, drawn over pictures."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.types import Picture
from fincount.media.source import as_rgb, resize

_HEAT_SIDE = 128
WHITE, GREEN = (255, 255, 255), (60, 255, 90)


def pack_heat(density: Floats, counts: bool) -> bytes:
    """A small PNG. A density is scaled to its highest cell; a detector's map already runs to 1."""
    full_scale = max(float(density.max()), 1e-9) if counts else 1.0
    level = np.sqrt(density / full_scale)
    shrink = min(1.0, _HEAT_SIDE / max(level.shape))
    size_wh = np.maximum(1, np.round(np.multiply(level.shape[::-1], shrink))).astype(int)
    small = cv2.resize(level, size_wh.tolist(), interpolation=cv2.INTER_AREA)
    # Few levels and a clean zero make it compress to almost nothing.
    steps = np.where(small < 0.15, 0, np.round(small * 15) * 17).astype(np.uint8)
    return cv2.imencode(".png", steps)[1].tobytes()


def heat_layer(heat: bytes, size_wh: tuple[int, int]) -> Pixels:
    """A packed heatmap as RGBA."""
    return np.dstack(_heat_colours(heat, size_wh))


def _heat_colours(heat: bytes, size_wh: tuple[int, int]) -> tuple[Pixels, Pixels]:
    """RGB, and its opacity."""
    small = np.asarray(cv2.imdecode(np.frombuffer(heat, np.uint8), cv2.IMREAD_GRAYSCALE))
    opacity = cv2.resize(small, size_wh, interpolation=cv2.INTER_CUBIC) // 2
    colours = cv2.applyColorMap(opacity + 110, cv2.COLORMAP_INFERNO)
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), opacity


def visible(picture: Picture) -> Pixels:
    """RGB for the eye. Raw sonar spans 80 dB, of which a scene uses a small part."""
    pixels = picture.pixels
    if picture.area_m2 is not None and (lit := pixels[::3, ::3][pixels[::3, ::3] > 0]).size:
        low, high = np.quantile(lit, [0.1, 0.999])
        table = 12 + 243 * ((np.arange(256) - low) / max(high - low, 60)).clip(0, 1)
        pixels = cv2.LUT(pixels, (table * (np.arange(256) > 0)).astype(np.uint8))
    return as_rgb(pixels)


def draw_overlay(
    picture: Picture,
    heat: bytes | None,
    points: dict[tuple[int, int, int], Floats],
    caption: str = "",
    longest_side: int | None = None,
) -> Pixels:
    """`points` are source positions by colour."""
    zoom = (longest_side or max(picture.pixels.shape[:2])) / max(picture.pixels.shape[:2])
    width, height = (max(2, round(side * zoom)) for side in picture.pixels.shape[1::-1])
    canvas = resize(visible(picture), (width, height)).copy()
    if heat:
        colours, opacity = _heat_colours(heat, (width, height))
        tint = cv2.multiply(colours, as_rgb(opacity), scale=1 / 255)
        canvas = cv2.add(tint, cv2.multiply(canvas, as_rgb(255 - opacity), scale=1 / 255))
    for colour, xy in points.items():
        radius = 2 if len(xy) > 30 or picture.area_m2 else max(4, width // 130)
        for centre in np.round(picture.placement.to_working(xy[:, :2]) * zoom - 0.5).astype(int):
            cv2.circle(canvas, centre.tolist(), radius, (0, 0, 0), 2, cv2.LINE_AA)
            cv2.circle(canvas, centre.tolist(), radius, colour, 1, cv2.LINE_AA)
    if caption:
        (across, down), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
        canvas[: down + 12, : across + 12] //= 4
        cv2.putText(
            canvas, caption, (6, down + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA
        )
    return canvas


def as_jpeg(rgb: Pixels, quality: int = 82) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
