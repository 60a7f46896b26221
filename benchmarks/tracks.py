"""How well and how fast candidates are linked.

    python benchmarks/tracks.py DATA/reef/labels.csv

The reef boxes have no track numbers. At 25 frames a second a fish's boxes overlap, so chains of
overlapping boxes stand in for the truth. The tracker gets every few frames of them, with errors
of position and size, a tenth of the boxes missing, and two weak false candidates a frame.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from fincount.analysis.tracks import Members, link, summarise
from fincount.core.detections import Detections
from fincount.core.observations import Observations


def chains(boxes):
    """A number for each box, shared with the box of the frame before that it overlaps."""
    xy, wh = boxes[["x", "y"]].to_numpy(), boxes[["width", "height"]].to_numpy()
    chain, frames = np.arange(len(boxes)), boxes.groupby("frame").indices
    for frame, b in frames.items():
        if (a := frames.get(frame - 1)) is not None:
            low = np.maximum((xy - wh / 2)[a, None], (xy - wh / 2)[b])
            high = np.minimum((xy + wh / 2)[a, None], (xy + wh / 2)[b])
            shared = (high - low).clip(0).prod(axis=2)
            overlap = shared / (wh[a, None].prod(axis=2) + wh[b].prod(axis=1) - shared)
            i, j = linear_sum_assignment(overlap, maximize=True)
            chain[b[j][overlap[i, j] > 0.3]] = chain[a[i][overlap[i, j] > 0.3]]
    return chain


def as_detected(boxes, step, sized, rng):
    boxes = boxes[(boxes["frame"] % step == 0) & (rng.random(len(boxes)) > 0.1)]
    n, samples = len(boxes), int(boxes["frame"].max()) // step + 1
    wh = boxes[["width", "height"]].to_numpy()
    xy = boxes[["x", "y"]].to_numpy() + rng.normal(0, 0.06, (n, 2)) * wh
    xy = np.vstack([xy, rng.uniform(0, xy.max(axis=0), (2 * samples, 2))])
    wh = np.vstack([wh, rng.choice(wh, 2 * samples)]) * rng.lognormal(0, 0.12, xy.shape)
    score = np.r_[rng.uniform(0.3, 0.9, n), rng.uniform(0.05, 0.15, 2 * samples)]
    truth = np.r_[boxes["chain"], np.full(2 * samples, -1)]
    sample = np.r_[boxes["frame"] // step, np.arange(samples).repeat(2)]
    order = np.argsort(sample, kind="stable")
    found = Detections.of(xy, score, wh=wh if sized else np.nan, track=truth)[order]
    return Observations.from_arrays(found, sample[order], top=np.ones(samples))


def accuracy(labels, step, sized):
    rng, kept, true, wrong, made = np.random.default_rng(0), 0, 0, 0, 0
    for _, boxes in labels.groupby("file"):
        boxes = boxes.assign(chain=chains(boxes))
        seen = as_detected(boxes, step, sized, rng)
        real = seen.candidates.track >= 0
        truth = seen.candidates.track[real]
        given = link(seen, np.arange(len(seen)) * step / 25)[real]
        a, b = successive(truth)
        kept, true = kept + (given[a] == given[b]).sum(), true + len(a)
        # A chain can break while its fish swims on, so only chains seen together surely differ.
        span = boxes.groupby("chain")["frame"].agg(["min", "max"])
        a, b = successive(given)
        together = span["max"][truth[a]].to_numpy() >= span["min"][truth[b]].to_numpy()
        wrong, made = wrong + ((truth[a] != truth[b]) & together).sum(), made + len(a)
    print(
        f"{25 / step:4.1f} frames/s, {'boxes ' if sized else 'points'}: {kept / true:.1%} of "
        f"{true} true links kept, {wrong / made:.1%} of links join two fish"
    )


def successive(track):
    rows = Members.of(track).rows
    same = track[rows[1:]] == track[rows[:-1]]
    return rows[:-1][same], rows[1:][same]


def speed(samples=10_800, fish=10):
    rng = np.random.default_rng(0)
    xy = (rng.uniform(0, 1000, (fish, 2)) + rng.normal(0, 12, (samples, fish, 2)).cumsum(0)) % 1000
    found = Detections.of(xy, rng.uniform(0.05, 0.9, samples * fish), wh=40)
    seen = Observations.from_arrays(found, np.arange(samples).repeat(fish), top=np.ones(samples))
    times_s, start = np.arange(samples) / 3, time.process_time()
    found = replace(found, track=link(seen, times_s))
    linked = time.process_time()
    summarise(found, seen.frame_of, times_s)
    print(
        f"An hour with {fish} candidates a sample: linked in {linked - start:.2f} s of CPU time, "
        f"summarised in {time.process_time() - linked:.3f} s"
    )


if __name__ == "__main__":
    for step in (8, 2):
        for sized in (True, False):
            accuracy(pd.read_csv(sys.argv[1]), step, sized)
    speed()
