"""Time calls and commands other than a plain survey, on one input and on ten times as much.

python benchmarks/interfaces.py calls commands training
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import cv2
import inputs
import numpy as np
import pandas as pd
import speed

import fincount
from fincount.labels.acts import FrameLabel, Mark
from fincount.media.files import open_source
from fincount.results.output import write_outputs
from fincount.results.view import SurveyView

FORMATS = "clips overlay maxn checkem via coco yolo viame megadetector".split()
WARM_UP_STEPS, TIMED_STEPS = 6, 50

Call = tuple[str, Callable[[], object]]


def label_file(folder: Path, frames: int) -> Path:
    rng = np.random.default_rng(0)
    numbers = np.repeat(np.arange(frames), 3)
    table = {"file": [f"site{n // 5000}/{n}.jpg" for n in numbers]}
    table |= dict(zip("xy", rng.uniform(0, 1000, (2, len(numbers))).round(1), strict=True))
    pd.DataFrame(table).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def calls_at(scale: int, data: Path, folder: Path) -> Iterator[Call]:
    model = fincount.load_model("camera")
    stills = sorted((data / "aquarium").rglob("*.jpg"))[: 40 * scale]
    image = cv2.resize(cv2.imread(str(stills[0])), None, fx=scale**0.5, fy=scale**0.5)
    model.predict(image)
    yield "predict, one array of 0.3 megapixels", partial(model.predict, image)
    batch = np.stack([cv2.resize(image, (1280, 720))] * 8 * scale)
    yield "predict, a batch of 8 at 720p", partial(model.predict, batch)
    path = label_file(folder, 10_000 * scale)
    yield "labels, 10,000 frames", lambda: fincount.read_labels(path).summary()
    labels = fincount.read_labels(data / "aquarium/labels.csv")
    labels.frames["split"] = np.where(labels.frames.index < 40 * scale, "test", "train")
    yield "evaluate, 40 stills", partial(fincount.evaluate, "camera", labels)

    results = labelled_survey(scale, data, folder)
    yield (
        "tables and report of 2 clips and 40 stills",
        partial(write_outputs, SurveyView(results, True)),
    )
    yield "the same survey again", partial(fincount.survey, folder / "footage", results)
    yield "adapt that survey", partial(fincount.adapt, results)
    for name in FORMATS:
        yield f"export {name}", partial(fincount.export, results, name, folder / name)


def commands_at(scale: int, data: Path, folder: Path) -> Iterator[tuple[str, list]]:
    marks = pd.read_csv(data / "aquarium/labels.csv")
    marks = marks[marks["file"].isin(marks["file"].unique()[: 50 * scale])]
    marks["file"] = [str(data.absolute() / "aquarium" / name) for name in marks["file"]]
    marks.to_csv(labels := folder / "labels.csv", index=False)
    yield "adapt -o, 50 stills", ["adapt", labels, "-o", folder / "a.fincount"]

    river, counted = folder / "river.aris", folder / "passage"
    (run,) = inputs.make("passage", data, folder.parent).glob("*.aris")
    open_source(run).copy_frames(0, 120 * scale, river)
    yield "passage, 120 frames", ["survey", river, "-o", counted, "--upstream", "right"]
    yield "export arisfish", ["export", counted, "--format", "arisfish", "-o", folder / "marks"]

    results = labelled_survey(scale, data, folder)
    yield "adapt a survey of 2 clips and 40 stills", ["adapt", results]
    for name in FORMATS:
        yield f"export {name}", ["export", results, "--format", name, "-o", folder / name]


def labelled_survey(scale: int, data: Path, folder: Path) -> Path:
    """A survey of reef clips and stills, with every twentieth frame accepted and its fish named."""
    (footage := folder / "footage").mkdir()
    clips = zip(range(2 * scale), cycle(sorted(data.glob("video/*.flv"))))
    stills = sorted((data / "aquarium").rglob("*.jpg"))[: 40 * scale]
    for number, file in [*clips, *enumerate(stills)]:
        # Labels go by content, so copies of a clip must differ.
        (footage / f"{number}{file.suffix}").write_bytes(file.read_bytes() + bytes(number))
    view = SurveyView(fincount.survey(footage, folder / "results").folder, writable=True)
    view.record(
        [
            FrameLabel(
                *each.key(row),
                [Mark(x, y, taxon="damsel") for x, y in each.fish_at(row).xy.tolist()],
                accepted=True,
            )
            for each in view.recordings()
            for row in range(0, len(each.frames), 20)
        ]
    )
    return view.folder


def calls(data: Path, work: Path) -> None:
    seconds: dict[str, list[float]] = {}
    for scale in (1, 1, 10):  # The first round only pays for the imports.
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            for name, call in calls_at(scale, data, Path(scratch)):
                began = time.perf_counter()
                call()
                seconds.setdefault(name, []).append(time.perf_counter() - began)
    for name, (_, small, large) in seconds.items():
        print(f"{name:44}{small:7.3f} s; ten times that {large:7.3f} s, {large / small:4.1f}x")


def commands(data: Path, work: Path) -> None:
    costs: dict[str, list[str]] = {}
    for scale in (1, 10):
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            for name, arguments in commands_at(scale, data, Path(scratch)):
                cost = speed.timed(sys.executable, "-m", "fincount", *arguments)
                costs.setdefault(name, []).append("{:6.1f} s, {:4.0f} MB".format(*cost))
    for name, (small, large) in costs.items():
        print(f"{name:44}{small}; ten times that {large}")


def training(data: Path, work: Path) -> None:
    """The share of a step that is spent outside the forward and backward passes."""
    import torch

    from fincount.training.methods.default import DefaultMethod

    inside, starts = Counter(), []

    def timed(function: Callable) -> Callable:
        def wrapper(*arguments):
            began = time.perf_counter()
            if function.__name__ == "loss":
                starts.append(began)
            result = function(*arguments)
            inside[len(starts) - 1] += time.perf_counter() - began
            return result

        return wrapper

    labels = fincount.read_labels(data / "deepfish/labels.csv")
    labels.frames["split"] = np.where(labels.frames.index % 10, "test", "train")
    labels.frames.loc[1, "split"] = "val"
    with (
        tempfile.TemporaryDirectory(dir=work) as scratch,
        patch.object(DefaultMethod, "loss", timed(DefaultMethod.loss)),
        patch.object(torch.Tensor, "backward", timed(torch.Tensor.backward)),
    ):
        fincount.train(labels, Path(scratch, "m.fincount"), steps=WARM_UP_STEPS + TIMED_STEPS + 1)
    wall = starts[-1] - starts[WARM_UP_STEPS]
    passes = sum(inside[WARM_UP_STEPS + step] for step in range(TIMED_STEPS))
    print(f"training: {wall / TIMED_STEPS:.3f} s a step, {1 - passes / wall:.0%} of it elsewhere")


def main() -> None:
    parts = {"calls": calls, "commands": commands, "training": training}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work/speed"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.parts:
        parts[name](args.data, args.work)


if __name__ == "__main__":
    main()
