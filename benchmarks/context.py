"""Whether temporal context ever does harm: awkward footage, surveyed with and without it.

python benchmarks/context.py camera sonar
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from models import VALIDATION_SITES

import fincount
from fincount.labels.labelset import LabelSet
from fincount.simulate.recordings import Scenario, write_scenarios
from fincount.training.augment.scene import moved_boxes, warp

FRAMES_A_CLIP = 15
SCHOOL = 40

Shot = tuple[np.ndarray, np.ndarray]
"""A picture, and the boxes of its fish."""


def holding_still(clip: list[Shot], rng: np.random.Generator) -> Iterator[list[Shot]]:
    """Five frames will do for a minute: either way, the fish is in its background."""
    for image, boxes in clip[:: FRAMES_A_CLIP // 3]:
        if len(boxes):
            noisy = (image + rng.normal(0, 1, (5, *image.shape))).round().clip(0, 255)
            yield [(each.astype(np.uint8), boxes) for each in noisy]


def seen_through(clip: list[Shot], moves: np.ndarray) -> list[Shot]:
    """A view of nine tenths of the picture, moved by (across, down, degrees) in each frame."""
    size_wh = clip[0][0].shape[1::-1]
    shots = []
    for (image, boxes), (across, down, degrees) in zip(clip, moves, strict=True):
        matrix = cv2.getRotationMatrix2D(np.divide(size_wh, 2), degrees, 1 / 0.9)
        matrix[:, 2] += (across, down)
        shots.append(
            (warp(image, matrix, size_wh, cv2.mean(image)), moved_boxes(boxes, matrix, size_wh))
        )
    return shots


def bumped(clip: list[Shot], rng: np.random.Generator) -> Iterator[list[Shot]]:
    after = np.arange(len(clip)) >= rng.uniform(0.3, 0.7) * len(clip)
    yield seen_through(clip, np.where(after, 1, -1)[:, None] * (15, 8, 1))


def hand_held(clip: list[Shot], rng: np.random.Generator) -> Iterator[list[Shot]]:
    phases = np.arange(len(clip))[:, None] * rng.uniform(0.2, 0.9, 3) + rng.uniform(0, 6, 3)
    yield seen_through(clip, np.sin(phases) * (25, 12, 1.5))


def changing_light(clip: list[Shot], rng: np.random.Generator) -> Iterator[list[Shot]]:
    change = rng.uniform(0.3, 0.7) * len(clip)
    yield [
        ((image * np.array((0.65, 0.55, 0.45)) ** (n >= change)).astype(np.uint8), boxes)
        for n, (image, boxes) in enumerate(clip)
    ]


def dense_school(clip: list[Shot], rng: np.random.Generator) -> Iterator[list[Shot]]:
    """Copies of the clip's largest fish mill about on a grid that covers the view."""
    image, boxes = max(clip, key=lambda shot: shot[1][:, 2].max(initial=0))
    if not len(boxes):
        return
    x, y, width, height = boxes[boxes[:, 2].argmax()]
    fish = cv2.getRectSubPix(image, (int(1.2 * width), int(1.2 * height)), (x, y))
    fish = cv2.resize(
        fish, None, fx=(scale := min(1, 64 / fish.shape[1], 56 / fish.shape[0])), fy=scale
    )
    rows, columns = (np.abs(np.linspace(-1, 1, side)) ** 4 for side in fish.shape[:2])
    alpha = np.clip(3 * (1 - rows[:, None] - columns), 0, 1)[..., None]
    homes = np.array([(8 + 78 * (n % 8), 8 + 70 * (n // 8)) for n in range(SCHOOL)])
    phases, shots = rng.uniform(0, 6, homes.shape), []
    for n, (image, boxes) in enumerate(clip[:9]):
        image = image.copy()
        for left, top in (homes + 7 * np.sin(phases + 0.7 * n)).astype(int):
            behind = image[top : top + fish.shape[0], left : left + fish.shape[1]]
            tinted = fish - np.median(fish[0], axis=0) + behind.mean(axis=(0, 1))
            behind[:] = (alpha * tinted + (1 - alpha) * behind).clip(0, 255)
        shots.append((image, np.vstack([boxes, np.zeros((SCHOOL, 4))])))
    yield shots


def compare(name: str, truth: pd.Series, counts: pd.Series, from_stills: pd.Series) -> None:
    with_context, without = ((each - truth).abs().mean() for each in (counts, from_stills))
    verdict = "ok" if with_context - without <= max(0.03, 0.03 * without) else "WORSE"
    print(
        f"{name:22} {len(truth):4} frames, mean {truth.mean():6.2f}:",
        f"MAE {with_context:.3f}, from stills {without:.3f}  {verdict}",
        flush=True,
    )


def survey_both_ways(name: str, clips: list[list[Shot]], model: Path, fps: float = 3) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        footage = Path(scratch, "footage")
        for number, clip in enumerate(clips):
            (folder := footage / f"{number:03d}").mkdir(parents=True)
            for frame, (image, _) in enumerate(clip):
                cv2.imwrite(str(folder / f"{frame:03d}.jpg"), image)
        counts = [
            fincount.survey(
                footage, Path(scratch, str(sequence)), model=model, sequence=sequence, fps=fps
            ).frames.sort_values("file", ignore_index=True)["count"]
            for sequence in (True, False)
        ]
    compare(name, pd.Series([len(boxes) for clip in clips for _, boxes in clip]), *counts)


def at_rates(name: str, model: Path | str, labels: LabelSet, rates: list[float]) -> None:
    """Recordings as they are, sampled at each rate."""
    stills = fincount.evaluate(model, labels, stills=True).frames
    stills = stills.assign(file=stills["file"].map(lambda file: Path(file).name))
    files = sorted(set(labels.frames.loc[stills["item"], "file"]))
    for fps in rates:
        with tempfile.TemporaryDirectory() as scratch:
            frames = fincount.survey(files, scratch, model=model, fps=fps).frames
        frames["file"] = frames["file"].map(lambda file: Path(file).name)
        both = frames.merge(stills, on=["file", "frame"], suffixes=("", "_still"))
        compare(f"{name}, {fps:g} fps", both["true_count"], both["count"], both["count_still"])


def camera(args: argparse.Namespace) -> None:
    labels = fincount.read_labels(args.data / "deepfish" / args.labels)
    frames = labels.frames.sort_values("file")
    chosen = frames["site"].isin(VALIDATION_SITES) if args.validation else frames["split"] == "test"
    whole_clips = [
        [(cv2.imread(file), labels.marks_of(item)) for item, file in members["file"].items()]
        for _, members in frames[chosen].groupby(["site", "clip"])
    ]
    clips = [clip[:FRAMES_A_CLIP] for clip in whole_clips]
    for case in (holding_still, bumped, hand_held, changing_light, dense_school):
        if case.__name__ in (args.cases or case.__name__):
            rng = np.random.default_rng(0)
            made = [each for clip in clips for each in case(clip, rng)]
            survey_both_ways(case.__name__.replace("_", " "), made, args.model)
    if not args.cases:
        for step in (6, 3):
            thinned = [clip[::step][:FRAMES_A_CLIP] for clip in whole_clips]
            survey_both_ways(f"camera, {3 / step:g} fps", thinned, args.model, 3 / step)
        at_rates("seagrass video", args.model, held_out_seagrass(args.data), [0.5, 10])


def held_out_seagrass(data: Path) -> LabelSet:
    labels = fincount.read_labels(data / "luderick/labels.csv")
    labels.frames["split"] = np.where(labels.frames["site"] == "deployment-3", "test", "train")
    return labels


def sonar(args: argparse.Namespace) -> None:
    cases = {
        "still fish": ([Scenario(n, 20, lingers=True, fps=3) for n in (1, 2, 3, 5, 8, 12)], [3]),
        "dense school": ([Scenario(400, 12, lingers=n % 2 == 0, fps=3) for n in range(6)], [3]),
        "passing fish": ([Scenario(n, 45, fps=10) for n in (1, 3, 8, 20, 50, 100)], [0.5, 3, 10]),
    }
    for name, (scenarios, rates) in cases.items():
        with tempfile.TemporaryDirectory() as scratch:
            labels = fincount.read_labels(write_scenarios(Path(scratch), scenarios, seed=79))
            at_rates(name, "sonar", labels, rates)


def main() -> None:
    kinds = {"camera": camera, "sonar": sonar}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=kinds)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", type=Path, default=Path("work/new_sites_a.fincount"))
    parser.add_argument("--labels", default="new_sites_a.csv")
    parser.add_argument("--cases", nargs="*", help="only these of the built camera cases")
    parser.add_argument("--validation", action="store_true", help="for making choices")
    args = parser.parse_args()
    for kind in args.kinds:
        kinds[kind](args)


if __name__ == "__main__":
    main()
