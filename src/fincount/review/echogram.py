"""An echogram: range against time, on which a fish that passes a sonar leaves a streak."""

import cv2
import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.geometry import Sizing
from fincount.core.types import Picture
from fincount.media.overlay import as_jpeg
from fincount.media.source import as_grey
from fincount.results.corrected import RecordingView
from fincount.review.places import Footage

_COLUMNS, _RANGES = 400, 128
_SMALL = Sizing(max_pixels=256 * 256, metres_per_pixel=0.05)
_UNREAD = (85, 96, 106)
_LEAST_CONTRAST = 30


def has_echogram(recording: RecordingView) -> bool:
    """Rendered sonar is known by the model that counted it."""
    by_sonar_model = recording.model.card.provenance.recipe == "sonar"
    return recording.timed and (recording.info.traits.in_metres or by_sonar_model)


def echogram(footage: Footage, first: float, last: float) -> tuple[bytes, list[float] | None]:
    """A JPEG of a span, and for raw sonar the ranges of its bottom and top edges in metres.

    A column has the strongest echo at each range, above the bed's own. A long span has one frame
    for each column, so a brief fish may show only once the timeline is zoomed.
    """
    recording, axis = footage.recording, footage.axis
    middles = first + (np.arange(_COLUMNS) + 0.5) / _COLUMNS * (last - first)
    rows = (np.searchsorted(axis, middles, "right") - 1).clip(0)
    frames, pictures = recording.frames, dict[int, Picture]()
    covered = frames.read[rows] & (middles - axis[rows] <= 2 * frames.span_s.max())
    for file in np.unique(frames.file[rows[covered]]).tolist():
        wanted = np.unique(rows[covered & (frames.file[rows] == file)])
        read = footage.source(file).read(
            frames.frame[wanted].tolist(), recording.picture_view(_SMALL)
        )
        pictures |= {
            row: each
            for row, each in zip(wanted.tolist(), read, strict=True)
            if isinstance(each, Picture)
        }
    image = np.full((_RANGES, _COLUMNS, 3), _UNREAD, np.uint8)
    if not pictures:
        return as_jpeg(image), None
    in_metres = recording.info.traits.in_metres
    scenes: dict[object, list[int]] = {}
    for row, picture in pictures.items():
        scenes.setdefault(picture.scene, []).append(row)
    ranges = {scene: _ranges(pictures[own[0]], in_metres) for scene, own in scenes.items()}
    near, far = min(r.min() for r in ranges.values()), max(r.max() for r in ranges.values())
    echoes: dict[int, Floats] = {}
    for scene, own in scenes.items():
        band = ((far - ranges[scene]) / (far - near + 1e-9) * _RANGES).astype(int).ravel()
        echoes |= dict(zip(own, _strongest([pictures[row] for row in own], band), strict=True))
    shown = covered & np.isin(rows, list(echoes))
    image[:, shown] = _coloured(np.array([echoes[row] for row in rows[shown].tolist()]).T)
    return as_jpeg(image), [float(near), float(far)] if in_metres else None


def _ranges(picture: Picture, in_metres: bool) -> Floats:
    """Of each pixel. Rendered sonar has no scale, and its range runs up the picture."""
    down, across = np.indices(picture.pixels.shape[:2]) + 0.5
    if not in_metres:
        return np.asarray(-down)
    return np.asarray(np.hypot(*picture.placement.to_source(np.dstack([across, down])).T).T)


def _strongest(pictures: list[Picture], band: Floats) -> Floats:
    # Blurred first, or speckle would be the strongest echo at every range.
    stack = np.stack([cv2.blur(as_grey(each.pixels), (3, 3)).ravel() for each in pictures])
    bed = np.median(stack[:: -(-len(stack) // 31)], axis=0).astype(np.uint8)
    order = np.argsort(band, kind="stable")
    starts = np.searchsorted(band[order], np.arange(_RANGES)).clip(max=len(band) - 1)
    echoes = np.maximum.reduceat((np.maximum(stack, bed) - bed)[:, order], starts, axis=1)
    return np.asarray(echoes, float)


def _coloured(echoes: Floats) -> Pixels:
    floor = np.median(echoes)
    level = (echoes - floor) / max(float(np.quantile(echoes, 0.999) - floor), _LEAST_CONTRAST)
    colours = cv2.applyColorMap((255 * level.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.asarray(cv2.cvtColor(colours, cv2.COLOR_BGR2RGB))
