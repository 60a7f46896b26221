"""How well ten examples of a species name the rest, on the labelled boxes of the reef videos.

    python benchmarks/species.py DATA/reef/labels.csv

Examples come from even 3 s blocks and names are scored on odd ones, for species with 200 boxes or
more. Each odd block is linked on its own, so no track reaches an example.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.taxa import TaxonExamples, by_track, suggest, taxon_accuracy
from fincount.analysis.tracks import best_views, link
from fincount.core.detections import Detections
from fincount.core.observations import Observations
from fincount.media.files import open_source
from fincount.model.crops import load_crop_model

FPS, BLOCK_FRAMES, LEAST_BOXES, EXAMPLES, DRAWS = 25, 75, 200, 10, 5


def read_boxes(path):
    """The boxes with their block and track, all of them as Detections, and their embeddings."""
    boxes = pd.read_csv(path).sort_values(["file", "frame"])
    boxes = boxes[boxes.groupby("taxon")["x"].transform("size") >= LEAST_BOXES]
    sources = {file: open_source(path.parent / file) for file in boxes["file"].unique()}
    frames = boxes["file"].map({file: len(s.timeline.times_s) for file, s in sources.items()})
    boxes = boxes[boxes["frame"] < frames].reset_index(drop=True)
    boxes["block"] = boxes["frame"] // BLOCK_FRAMES
    fish = Detections.of(boxes[["x", "y"]], wh=boxes[["width", "height"]])
    track, start = np.zeros(len(boxes), int), time.process_time()
    embeddings = np.vstack(
        [
            load_crop_model().describe(sources[file], boxes["frame"].to_numpy()[rows], fish[rows])
            for file, rows in boxes.groupby("file").indices.items()
        ]
    )
    print(f"{(time.process_time() - start) / len(boxes) * 1000:.1f} ms of CPU time a crop")
    for rows in boxes.groupby(["file", "block"]).indices.values():
        sample = boxes["frame"].to_numpy()[rows] % BLOCK_FRAMES
        seen = Observations.from_arrays(fish[rows], sample, top=np.ones(BLOCK_FRAMES))
        track[rows] = track.max() + link(seen, np.arange(BLOCK_FRAMES) / FPS)
    return boxes, replace(fish, track=track), embeddings


def main(boxes, fish, embeddings, rules=None):
    odd, truth = (boxes["block"] % 2 == 1).to_numpy(), boxes["taxon"].to_numpy(object)
    views = best_views(fish)
    numbers, looks = by_track(embeddings[views], fish.track[views])
    of_track = np.searchsorted(numbers, fish.track[odd])
    figures = []
    for seed in range(DRAWS):
        drawn = boxes[~odd].groupby("taxon").sample(EXAMPLES, random_state=seed).index
        examples = TaxonExamples(truth[drawn], embeddings[drawn])
        names, scores = (each[of_track] for each in suggest(looks, examples, rules))
        strangers = [
            suggest(looks[of_track[truth[odd] == name]], examples[examples.taxon != name], rules)[0]
            for name in sorted(set(truth[odd]))
        ]
        figures.append(
            {
                "taxon_accuracy by track": taxon_accuracy(truth[odd], names),
                "taxon_accuracy from single crops": taxon_accuracy(
                    truth[odd], suggest(embeddings[odd], examples, rules)[0]
                ),
                "left unknown": np.mean(names == ""),
                "right among scores of 0.8 or more": np.mean((names == truth[odd])[scores >= 0.8]),
                "left unknown, of a species without examples": np.mean(
                    [np.mean(given == "") for given in strangers]
                ),
            }
        )
    print(pd.DataFrame(figures).agg(["mean", "min", "max"]).T.round(3))


if __name__ == "__main__":
    main(*read_boxes(Path(sys.argv[1])))
