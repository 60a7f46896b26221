"""Make raw sonar look as other programs render it."""

import cv2
import numpy as np

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.media.source import as_rgb
from fincount.training.augment.scene import (
    BACKGROUND,
    IMAGE,
    Rng,
    Scene,
    degrade,
    log_uniform,
    write_text,
)

_LEVELS = np.arange(256.0)
_PALETTES = [
    [(0, 0, 0), (10, 30, 140), (40, 110, 235), (130, 225, 255)],
    [(0, 0, 0), (0, 0, 130), (0, 90, 220), (220, 255, 255)],
    [(0, 0, 0), (45, 40, 100), (150, 140, 220), (255, 255, 255), (255, 130, 120)],
    [(0, 0, 0), (110, 60, 20), (220, 150, 60), (255, 245, 200)],
    [(0, 0, 0), (0, 110, 30), (90, 220, 60), (240, 255, 200)],
    *[[(0, 0, 0), (255, 255, 255)]] * 4,
]
_COLOUR_MAPS = [cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_VIRIDIS, cv2.COLORMAP_INFERNO]


def render(scene: Scene, rng: Rng, may_relabel: bool) -> None:
    """Leave raw sonar raw, or draw it as a viewer would. Some scenes then become stills."""
    is_raw, style = scene.layers.ndim == 3, rng.random()
    stays_raw, removed = is_raw and style < 0.35, is_raw and may_relabel and style > 0.75
    if is_raw and may_relabel and rng.random() < 0.6:
        cut_off(scene, rng)
    if is_raw and rng.random() < 0.4:
        break_up(scene, rng)
    if stays_raw:
        vary_gain(scene, rng)
    elif removed:
        remove_background(scene, rng)
    elif is_raw:
        (level_background if style < 0.45 else stretch_contrast)(scene, rng)
    # In a still a stone looks like a fish, unless the background has been taken out.
    if rng.random() < (0.55 if removed else 0.12):
        scene.layers = scene.layers[:1]
    if stays_raw:
        return
    if is_raw:
        apply_palette(scene, rng)
    if rng.random() < 0.4:
        annotate(scene, rng)
    if rng.random() < 0.25:
        coarsen(scene, rng)
    degrade(scene, rng)


def cut_off(scene: Scene, rng: Rng) -> None:
    """Give a crop from within the fan a black side. The network sets its contrast by the whole
    picture, and a whole picture always has some."""
    if not scene.layers[IMAGE, ::8, ::8].all():
        return
    (width, height), slope = scene.size_wh, rng.uniform(0.15, 0.3)
    middle, side = width * rng.uniform(0.3, 0.42), rng.choice([-1, 1])

    def inside(x: Floats, y: Floats) -> Bools:
        return side * (x - width / 2) < middle - slope * (y - height / 2)

    scene.layers *= inside(np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5)
    scene.fish = scene.fish[inside(*scene.fish[:, :2].T)]


def break_up(scene: Scene, rng: Rng) -> None:
    """Sharp speckle that is deepest in strong echoes. A real fish is often a string of glints, as
    its parts interfere, and above all when it is seen from the end."""
    (width, height), layers = scene.size_wh, scene.layers.astype(np.float32)
    grain_wh = np.array([log_uniform(rng, 1.5, 5), log_uniform(rng, 1, 3)])
    columns, rows = np.ceil(scene.size_wh / grain_wh).astype(int)
    lit = layers[IMAGE, ::4, ::4]
    water = np.quantile(lit[lit > 0], 0.3) if lit.any() else 0
    least, more = rng.uniform(0, 8), rng.uniform(4, 22)

    def speckle() -> Floats:
        noise = cv2.resize(rng.standard_normal((rows, columns), np.float32), (width, height))
        # Echoes cancel more than they add.
        return np.asarray(1.5 * np.minimum(noise, 0.5 * noise))

    def strength(layer: Floats) -> Floats:
        return np.asarray(more * ((layer - water) / 45).clip(0, 1.3))

    # What lies still mostly keeps its glints from frame to frame, unless the water is rough.
    steady = strength(layers[BACKGROUND]) * rng.choice([0, 0.8, 1]) if scene.has_context else 0
    glints = speckle()
    for number, layer in enumerate(layers):
        kept = np.minimum(whole := strength(layer), steady)
        # A median of many frames evens out the rest.
        changing = (least + whole - kept) * speckle() * (0.2 if number == BACKGROUND else 1)
        scene.layers[number] = (layer + kept * glints + changing).clip(1, 255) * (layer > 0)


def vary_gain(scene: Scene, rng: Rng) -> None:
    table = (_LEVELS - 60) * log_uniform(rng, 0.7, 1.5) + 60 + rng.uniform(-15, 25)
    scene.strip = cv2.LUT(scene.strip, (table.clip(1, 255) * (_LEVELS > 0)).astype(np.uint8))


def remove_background(scene: Scene, rng: Rng) -> None:
    """Subtract and threshold, as the vendor's viewer does. Fish that vanish lose their labels."""
    behind = cv2.GaussianBlur(scene.layers[BACKGROUND if scene.has_context else IMAGE], (3, 3), 0)
    # Under a school, take the level of the open water, or the school would go with it.
    near_fish = _near_fish(scene) > 0
    water = behind[~near_fish & (behind > 0)][::7]
    level = int(np.median(water) if len(water) else behind[behind > 0].min(initial=255))
    floor = cv2.morphologyEx(behind, cv2.MORPH_OPEN, np.ones((13, 3), np.uint8))
    if not scene.has_context:
        behind = floor
    floor = np.where(near_fish, np.minimum(floor, np.uint8(min(255, level + 6))), behind)
    excess = np.stack([cv2.subtract(layer, floor) for layer in scene.layers])
    excess = cv2.GaussianBlur(excess.reshape(scene.strip.shape), (0, 0), rng.uniform(0.4, 1.0))
    columns, rows = scene.fish[:, :2].astype(int).T
    peaks = cv2.dilate(excess[: scene.size_wh[1]], np.ones((3, 5), np.uint8))[rows, columns]
    typical = float(np.median(peaks)) if len(peaks) else rng.uniform(35, 70)
    threshold = max(8.0, typical * rng.uniform(0.35, 0.8))
    white = max(threshold + 10, typical * rng.uniform(0.9, 1.7))
    lift = rng.uniform(0, 0.3) * (threshold < _LEVELS)
    table = lift + (1 - lift) * ((_LEVELS - threshold) / (white - threshold)).clip(0, 1)
    scene.strip = cv2.GaussianBlur(
        cv2.LUT(excess, (255 * table).astype(np.uint8)), (0, 0), rng.uniform(0.3, 0.9)
    )
    scene.fish = scene.fish[peaks > threshold + 1]


def level_background(scene: Scene, rng: Rng) -> None:
    """Even out the range and raise the contrast, which leaves the speckle in plain view."""
    behind = scene.layers[BACKGROUND if scene.has_context else IMAGE]
    lit = (behind > 0).astype(np.float32)
    level = cv2.blur(behind * lit, (61, 61)) / (cv2.blur(lit, (61, 61)) + 1e-3)
    gain, black = log_uniform(rng, 1.5, 6), rng.uniform(-12, 10)
    scene.layers = ((scene.layers - level - black) * gain * lit).clip(0, 255).astype(np.uint8)


def stretch_contrast(scene: Scene, rng: Rng) -> None:
    lit = scene.layers[IMAGE, ::4, ::4]
    low, high = np.quantile(lit[lit > 0], [rng.uniform(0, 0.6), 0.995]) if lit.any() else (0, 0)
    black = low * rng.uniform(0.4, 1)
    span = max(60, high - black) * log_uniform(rng, 0.7, 3.5)
    table = ((_LEVELS - black) / span).clip(0, 1) ** log_uniform(rng, 0.7, 1.6)
    scene.strip = cv2.LUT(scene.strip, (255 * table).astype(np.uint8))


def apply_palette(scene: Scene, rng: Rng) -> None:
    if rng.random() < 0.12:
        ramp = _LEVELS.astype(np.uint8)[:, None]
        table = cv2.applyColorMap(ramp, int(rng.choice(_COLOUR_MAPS)))[:, 0, ::-1].copy()
        table[0] *= rng.random() < 0.5
    else:
        stops = np.array(_PALETTES[rng.integers(len(_PALETTES))]) * rng.uniform(0.8, 1.1, 3)
        places = np.linspace(0, 255, len(stops))
        table = np.column_stack([np.interp(_LEVELS, places, stop) for stop in stops.T]).clip(0, 255)
        if rng.random() < 0.04:
            table = 255 - table
    scene.strip = cv2.LUT(as_rgb(scene.strip), table.astype(np.uint8)[:, None])


def coarsen(scene: Scene, rng: Rng) -> None:
    """A picture that was saved small, and has been enlarged again."""
    size_wh = np.array(scene.strip.shape[1::-1])
    small = cv2.resize(
        scene.strip,
        (size_wh * rng.uniform(0.5, 0.9)).astype(int).tolist(),
        interpolation=cv2.INTER_AREA,
    )
    method = cv2.INTER_NEAREST if rng.random() < 0.3 else cv2.INTER_LINEAR
    scene.strip = cv2.resize(small, size_wh.tolist(), interpolation=method)


def annotate(scene: Scene, rng: Rng) -> None:
    """Range numerals, captions and ruled or dashed lines."""
    for _ in range(rng.integers(1, 7)):
        numeral = f"{rng.uniform(0, 25):.{rng.integers(2)}f}"
        write_text(scene, rng, numeral, log_uniform(rng, 0.22, 0.7))
    if rng.random() < 0.4:
        letters = rng.choice(list("abcdefghilmnorstuw() -"), rng.integers(3, 10))
        write_text(scene, rng, "".join(letters), log_uniform(rng, 0.4, 1.6))
    if rng.random() < 0.3:
        start, end = rng.uniform(0, scene.size_wh, (2, 2))
        dashes = np.linspace(start, end, 2 * int(rng.integers(1, 12)))
        colour, weight = (int(rng.integers(150, 256)),) * 3, int(rng.choice([1, 2, 2, 9]))
        for layer in scene.layers:
            cv2.polylines(
                layer, list(dashes.reshape(-1, 2, 2).astype(np.int32)), False, colour, weight
            )


def _near_fish(scene: Scene) -> Pixels:
    marks = np.zeros(scene.size_wh[::-1], np.uint8)
    columns, rows = scene.fish[:, :2].astype(int).T
    marks[rows, columns] = 1
    return cv2.dilate(marks, np.ones((21, 41), np.uint8))
