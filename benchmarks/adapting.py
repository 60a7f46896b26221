"""What a few labels teach the camera model: the mean of five random draws.

python benchmarks/adapting.py fishway baited sites river

The network runs once on each frame, and each draw learns from that raw output as `adapt` does.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import fincount
from fincount.analysis.adapt import learn
from fincount.analysis.counts import estimate
from fincount.analysis.marks import Marks
from fincount.analysis.series import find_events
from fincount.analysis.tracks import link
from fincount.core.geometry import View
from fincount.media.context import plan_windows
from fincount.media.files import open_source
from fincount.model.model import observe_windows
from fincount.training.marked import observe_marked

DRAWS, LABELLED = 5, (0, 1, 3, 5, 10, 50)


def draws(model, seen, pool, tested, rng):
    """A row for each tested frame and each number of labelled ones."""
    true = np.array([marks.count for marks in seen.marks])[tested]
    for number in LABELLED:
        rows = np.sort(rng.choice(pool, min(number, len(pool)), replace=False))
        marks = [seen.marks[row] for row in rows]
        adapted = learn(seen.observations[rows], marks, model.card.calibration)
        counts = estimate(seen.observations[tested], adapted.calibration).counts
        covered = (counts.count_low <= true) & (true <= counts.count_high)
        figures = {"mean": true, "mae": np.abs(counts.count - true), "coverage": covered}
        yield pd.DataFrame({"labelled": number, **figures})


def show(name, tables):
    means = pd.concat(tables).groupby("labelled").mean()
    print(name, means.assign(mae_over_mean=means["mae"] / means["mean"]).round(3), sep="\n")


def val_to_test(name):
    def run(model, data):
        labels = fincount.read_labels(data / name / "labels.csv")
        seen = observe_marked(model, labels, labels.frames["split"] != "")
        split = labels.frames.loc[seen.items, "split"]
        pool, tested = (np.flatnonzero(split == each) for each in ("val", "test"))
        rngs = map(np.random.default_rng, range(DRAWS))
        show(name, [table for rng in rngs for table in draws(model, seen, pool, tested, rng)])

    return run


def sites(model, data):
    """At each test site of new sites A, half of the clips are labelled from and the rest scored."""
    labels = fincount.read_labels(data / "deepfish/new_sites_a.csv")
    seen = observe_marked(model, labels, labels.frames["split"] == "test")
    frames, tables = labels.frames.loc[seen.items].reset_index(), []
    for rng in map(np.random.default_rng, range(DRAWS)):
        for _, own in frames.groupby("site"):
            clips = rng.permutation(sorted(set(own["clip"])))
            taught = own["clip"].isin(clips[: len(clips) // 2])
            tables += draws(model, seen, own.index[taught], own.index[~taught].to_numpy(), rng)
    show("new sites A", tables)


def river(model, data):
    """Clips with an event after the longest false track of one weed clip is rejected."""
    labelled = pd.read_csv(data / "river/labels.csv").groupby("file")["present"].max()
    seen, start = {}, model.card.calibration
    for file in labelled.index:
        source = open_source(data / "river" / file)
        windows = plan_windows(source.timeline, 3)
        seen[file] = observe_windows(model, source, windows, View(model.card.sizing))

    def events(calibration):
        def has_event(raw):
            above = estimate(raw, calibration).counts.p_fish >= calibration.fish_threshold
            return len(find_events(above, raw.frames.time_s, model.card.series)) > 0

        return pd.Series({file: has_event(raw) for file, raw in seen.items()})

    def report(name, found):
        weed, fish = (f"{found[labelled == n].sum()} of {(labelled == n).sum()}" for n in (0, 1))
        print(f"river, {name}: events in {weed} weed clips and {fish} fish clips")

    report("unadapted", before := events(start))
    for file in labelled.index[(labelled == 0) & before]:
        raw = seen[file]
        tracks, estimates = link(raw, raw.frames.time_s), estimate(raw, start)
        false = np.flatnonzero(tracks == np.bincount(tracks, estimates.score**4).argmax())
        boxes = np.hstack([raw.candidates.xy, raw.candidates.wh])
        marks = [Marks(rejected=boxes[[n]], complete=False, group=file) for n in false]
        report(
            f"one track of {file} rejected",
            events(learn(raw[raw.frame_of[false]], marks, start).calibration),
        )


def main():
    figures = {name: val_to_test(name) for name in ("fishway", "baited")}
    figures |= {"sites": sites, "river": river}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", choices=figures)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="camera")
    args = parser.parse_args()
    for name in args.figures:
        figures[name](fincount.load_model(args.model, threads=1), args.data)


if __name__ == "__main__":
    main()
