"""A sonar model on real clips and on simulated scenes that it has not seen.

    python benchmarks/sonar.py DATA [--model FILE] [--work FOLDER]
        [--only real schools passage flow weir]

`weir` counts the river camera clips, with the camera model unless another is given.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import fincount
from fincount.analysis.counts import estimate
from fincount.analysis.passage import PASSAGE_FPS, find_crossings, find_flow
from fincount.analysis.series import supported_counts
from fincount.analysis.tracks import body_lengths, link
from fincount.core.gate import Gate
from fincount.core.geometry import View
from fincount.media.context import plan_windows
from fincount.media.files import open_source
from fincount.model.model import observe_windows
from fincount.simulate.beds import read_bed
from fincount.simulate.recordings import write_scenarios
from fincount.simulate.scenarios import Scenario

SALMON_PATH = np.array([(220, 520), (440, 410)])
MULLET = 319


@dataclass
class Mirrored:
    source: object

    def __getattr__(self, name):
        return getattr(self.source, name)

    def read(self, frames, view):
        for picture in self.source.read(frames, view):
            yield replace(picture, pixels=np.ascontiguousarray(picture.pixels[:, ::-1]))


class Counted:
    """A clip as a survey with `--upstream right` counts it."""

    def __init__(self, model, source):
        timeline = source.timeline
        windows = plan_windows(timeline, PASSAGE_FPS)
        seen = observe_windows(model, source, windows, View(model.card.sizing))
        times_s = timeline.times_s[timeline.sample(PASSAGE_FPS)]
        estimates = estimate(seen, model.card.calibration)
        self.count = estimates.counts.count
        self.fish = replace(seen.candidates, track=link(seen, times_s))[estimates.is_fish]
        frame_of = seen.frame_of[estimates.is_fish]
        gate = Gate.of("right", None, seen.frames.placement(0).corners(seen.frames.size_wh[0]))
        located = self.fish, frame_of, body_lengths(self.fish, frame_of, seen.frames), gate
        self.crossings = find_crossings(*located)
        self.flow = find_flow(*located, times_s, estimates.counts.expected)

    def __str__(self):
        right, left = ((self.crossings.direction == way).sum() for way in (1, -1))
        maxn = np.nanmax(supported_counts(self.count))
        return f"{right} rightward, {left} leftward, MaxN {maxn:.0f}"


def simulated(folder, scenes, seed):
    labels = folder / "labels.csv"
    return labels if labels.exists() else write_scenarios(folder, scenes, seed)


def real(model, data, scratch):
    videos = data / "sonar/video"
    salmon = open_source(videos / "salmon_aris.mp4")
    plain, (start, end) = Counted(model, salmon), SALMON_PATH
    along = ((plain.fish.xy - start) @ (end - start) / np.square(end - start).sum()).clip(0, 1)
    near = np.linalg.norm(plain.fish.xy - start - along[:, None] * (end - start), axis=1) <= 30
    print(f"salmon: {plain}; {near.sum()} of {len(near)} points within 30 px of its path")
    print(f"salmon, mirrored: {Counted(model, Mirrored(salmon))}")
    counts = Counted(model, open_source(videos / "smolts.mov")).count
    dips = sum(n < np.median(counts[max(i - 2, 0) : i + 3]) / 2 for i, n in enumerate(counts))
    print(f"smolts: median {np.median(counts):.0f}, {dips} dips, {counts.astype(int).tolist()}")
    for path in sorted(videos.glob("lamprey*")):
        print(f"{path.name} (its bed may have trained): {Counted(model, open_source(path))}")
    found = model.predict(data / "sonar/mullet/train181.png").expected
    print(f"mullet: {found:.0f} of {MULLET}, an error of {found / MULLET - 1:+.0%}")


def schools(model, data, scratch):
    for name, course in ("across", 0), ("along", np.pi / 2):
        sizes = np.geomspace(5, 400, 16).astype(int).tolist()
        scenes = [Scenario(n, 6, lingers=n % 3 == 0, course=course, fps=3) for n in sizes]
        metrics = fincount.evaluate(model, simulated(scratch / name, scenes, 77)).metrics
        error = metrics["mae"] / metrics["mean_count"]
        print(f"schools {name} the beams: MAE over the mean {error:.3f}")


def passage(model, data, scratch, scenes=15):
    """Over the bed of the salmon clip, which no model trains on."""
    bed = read_bed(data / "sonar/video/salmon_aris.mp4")
    river = Scenario(20, 300, fps=10, river=True, bed=bed, window_m=(1, 10))
    labels = simulated(scratch / "river", [river] * scenes, 78)
    metrics = fincount.evaluate(model, labels).metrics
    print({name: metrics[name] for name in ("passage_error", "length_error", "point_f1", "mae")})


def flow(model, data, scratch):
    for number, size in enumerate([60, 150, 300, 500] * 2):
        folder = scratch / f"flow{number}"
        simulated(folder, [Scenario(size, 60, fps=10, window_m=(3, 9))], 80 + number)
        ways = np.loadtxt(folder / "crossings.csv", str, delimiter=",", skiprows=1, ndmin=2)[:, 4:5]
        counted = Counted(model, open_source(next(folder.glob("*.aris"))))
        dense, crossings = np.isfinite(counted.flow), counted.crossings
        net = crossings.direction[~dense[crossings.sample]].sum() + np.nansum(counted.flow) / 10
        print(
            f"school of {size}: true net {(ways == 'right').sum() - (ways == 'left').sum()}, "
            f"counted {net:.0f} ({dense.mean():.0%} by flow), by tracks alone "
            f"{crossings.direction.sum()}"
        )


def weir(model, data, scratch):
    for path in sorted((data / "river").glob("*.mp4")):
        print(f"{path.name}: {Counted(model, open_source(path))}")


def main():
    parts = {part.__name__: part for part in (real, schools, passage, flow, weir)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--work", type=Path, help="A folder that keeps the simulated scenes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            model = fincount.load_model(options.model or ("camera" if name == "weir" else "sonar"))
            parts[name](model, options.data, options.work or Path(scratch))


if __name__ == "__main__":
    main()
