"""Simulated sonar laid out like Tarling et al.'s data, for `fincount reproduce tarling`.

Every frame is its own scene: 4 by 8.5 m, background removed, blue on black, 320 by 576 pixels.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import fincount
from fincount.core.geometry import Sizing, View
from fincount.labels.footage import clips_of
from fincount.simulate.recordings import write_scenarios
from fincount.simulate.scenarios import draw_scenario
from fincount.training.augment.scene import Scene, moved_boxes
from fincount.training.augment.sonar import remove_background

SIZE_WH = (320, 576)
VIEW = View(Sizing(exact_wh=SIZE_WH), range_m=(7.5, 16), width_m=4)
SPLITS = {"train": 350, "val": 70, "test": 80, "unlabelled": 700}
BLUE = np.column_stack(
    [
        np.interp(range(256), [0, 85, 170, 255], ramp)
        for ramp in ([0, 10, 40, 130], [0, 30, 110, 225], [0, 140, 235, 255])
    ]
).astype(np.uint8)


def write_split(folder: Path, split: str, seed: int) -> list[dict]:
    rng, count = np.random.default_rng(seed), SPLITS[split]
    scenarios = [
        replace(
            draw_scenario(0.03 + 0.97 * (i + 0.5) / count, 3, rng),
            window_m=(7, 16.5),
            beams=128,
            fps=1,
            course=0,
        )
        for i in range(count)
    ]
    (folder / split).mkdir(parents=True, exist_ok=True)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        labels = fincount.read_labels(write_scenarios(Path(scratch), scenarios, seed))
        for number, clip in enumerate(clips_of(labels, labels.frames["frame"] == 0)):
            ((item, frame),) = clip.frames(VIEW, context=True)
            scale, origin = map(
                np.array, (frame.picture.placement.scale_xy, frame.picture.placement.origin_xy)
            )
            matrix = np.column_stack([np.diag(1 / scale), -origin / scale])
            fish, noise = (
                moved_boxes(labels.marks_of(item, k), matrix, SIZE_WH) for k in ("fish", "noise")
            )
            scene = Scene(np.stack([frame.picture.pixels]), fish)
            remove_background(scene, rng)
            row = {"file": f"{split}/simulated_{number:04d}.png", "split": split}
            Image.fromarray(BLUE[scene.layers[0]]).save(folder / row["file"])
            rows += [row | {"x": x, "y": y} for x, y, _, _ in scene.fish] or [row]
            rows += [
                row | dict(zip(("x", "y", "width", "height"), b, strict=True), kind="noise")
                for b in noise
            ]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    rows = [
        row for seed, split in enumerate(SPLITS, 100) for row in write_split(folder, split, seed)
    ]
    table = pd.DataFrame(rows).query("split != 'unlabelled'")
    table.round(2).to_csv(folder / "labels.csv", index=False)
    print(fincount.read_labels(folder).summary())


if __name__ == "__main__":
    main()
