"""Video of drawn fish that swim over a drawn seabed, which the camera model takes for real."""

import cv2
import numpy as np
import pandas as pd
from footage import write_video

SIZE_WH = (640, 360)
RATE = 3
_COLOURS = [(200, 205, 200), (40, 55, 65), (210, 190, 70), (130, 150, 155), (90, 80, 60)]


def _seabed(rng):
    def noise(cells):
        return cv2.resize(rng.random((cells * 9 // 16, cells)), SIZE_WH, interpolation=2)

    depth = np.linspace(0, 1, SIZE_WH[1])[:, None]
    water = np.array([45, 130, 150]) * (1.1 - 0.4 * depth[..., None])
    rock = (0.4 + 0.3 * noise(16) + 0.25 * noise(64) + 0.2 * noise(200))[..., None] * (95, 125, 105)
    nearness = (8 * (depth - 0.72 + 0.15 * noise(8))).clip(0, 1)[..., None]
    return water + nearness * (rock - water)


def _draw_fish(image, centre, length, heading, colour):
    """Its outline is in body lengths, with the snout at 0.5."""

    def fill(outline, shade):
        points = np.rint(16 * (centre + length * np.array(outline) * (heading, 1)))
        cv2.fillPoly(image, [points.astype(np.int32)], np.multiply(colour, shade), shift=4)

    along = np.linspace(-0.33, 0.5, 24)
    half = 0.025 + 0.155 * np.sin(np.pi * np.linspace(0, 1, 24) ** 1.25) ** 0.8
    fill([(-0.28, 0), (-0.5, -0.17), (-0.43, 0), (-0.5, 0.17)], 0.7)
    fill([(0.22, -0.14), (0.1, -0.25), (-0.17, -0.16), (-0.2, 0), (-0.12, 0.2), (0, 0.1)], 0.65)
    # A dark back fades into a pale belly.
    for top in np.linspace(-1, 0.6, 6):
        outline = np.column_stack([[*along, *along[::-1]], [*(top * half), *half[::-1]]])
        fill(outline, 0.95 + 0.3 * top)
    fill([(0.25, 0.03), (0.1, 0.05), (0.13, 0.12)], 0.6)
    ring = np.exp(1j * np.linspace(0, 2 * np.pi, 10))
    fill(np.column_stack([0.38 + 0.025 * ring.real, -0.04 + 0.025 * ring.imag]), 0.1)


def write_reef(path, fish, frames=9, seed=0):
    """Returns rows of a label CSV. Each fish keeps to a lane of its own, and stays in view."""
    rng = np.random.default_rng(seed)
    bed, heading = _seabed(rng), rng.choice([-1, 1], fish)
    length, speed = rng.uniform(45, 85, fish), rng.uniform(15, 25, fish)
    start = np.column_stack(
        [320 - heading * rng.uniform(0, 250, fish), np.linspace(0, 320, fish + 2)[1:-1]]
    )
    # `write_video` draws one more picture first, to learn the size.
    numbers, rows = iter([0, *range(frames)]), {}

    def draw(_):
        image, frame = bed.copy(), next(numbers)
        rows[frame] = []
        for n in range(fish):
            x, y = centre = start[n] + (heading[n] * speed[n] * frame, 0)
            _draw_fish(image, centre, length[n], heading[n], _COLOURS[n % len(_COLOURS)])
            rows[frame].append({"x": x, "y": y, "width": length[n], "height": 0.45 * length[n]})
        hazy = cv2.GaussianBlur(0.8 * image + 0.2 * bed, (0, 0), 0.9)
        return (hazy + rng.normal(0, 2, hazy.shape)).clip(0, 255).astype(np.uint8)

    write_video(path, [0] * frames, RATE, change=draw)
    place = {"file": str(path)}
    return pd.DataFrame(
        place | {"frame": frame} | mark for frame, marks in rows.items() for mark in marks or [{}]
    )
