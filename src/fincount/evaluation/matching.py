"""Predictions beside their labels, frame by frame and fish by fish."""

import numpy as np
import pandas as pd

from fincount.analysis import metrics
from fincount.evaluation.predicted import COUNT_COLUMNS, GEOMETRY, Predicted
from fincount.labels.footage import clip_names
from fincount.labels.labelset import LabelSet

GAME_LEVELS = (1, 2, 3)
_POSITIONS = ["marked", "matched", "found", *(f"game_{level}" for level in GAME_LEVELS)]


def match_fish(predicted: Predicted, labels: LabelSet) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each frame, and a row for each labelled fish that was found.

    A frame has `marked` and `matched` if it has marks or is known to be empty, and `found` only if
    every fish in it is marked. A pair has the label's columns, its frame's `row`, and `fish`, the
    place of its match in `predicted.fish`.
    """
    marks = labels.marks[labels.marks["kind"] == "fish"]
    marks_of, boxes = marks.groupby("item").indices, marks[["x", "y", "width", "height"]].to_numpy()
    complete, geometry = labels.frames["located"], predicted.frames[GEOMETRY].to_numpy()
    starts = np.searchsorted(predicted.frame_of, np.arange(len(predicted.frames) + 1))
    positions = np.full((len(predicted.frames), len(_POSITIONS)), np.nan)
    pairs = [np.empty((0, 3), int)]
    for row, item in predicted.frames["item"][predicted.frames["located"]].items():
        own = marks_of.get(item, np.empty(0, int))
        truth, found = boxes[own], predicted.fish.xy[starts[row] : starts[row + 1]]
        corner, size, reach = geometry[row, :2], geometry[row, 2:4], geometry[row, 4]
        # A point matches within half its fish's length.
        radii = np.fmax(np.abs(truth[:, 2:]).max(axis=1) / 2, reach)
        mark, fish = metrics.matched_points(truth[:, :2], radii, found)
        pairs.append(np.column_stack([own[mark], np.full(len(mark), row), starts[row] + fish]))
        if len(own) or complete[item]:
            positions[row, :2] = len(own), len(mark)
        if complete[item]:
            positions[row, 2] = len(found)
        if complete[item] and np.isfinite(size).all():
            shares = (truth[:, :2] - corner) / size, (found - corner) / size
            positions[row, 3:] = [metrics.game(*shares, level) for level in GAME_LEVELS]

    described = labels.frames.assign(
        clip=clip_names(labels.frames), true_count=labels.frames["count"]
    )
    described = described[["file", "frame", "site", "clip", "true_count", "present", "complete"]]
    frames = predicted.frames[["item", "number", *COUNT_COLUMNS]].join(
        pd.DataFrame(positions, columns=_POSITIONS)
    )
    mark, row, fish = np.concatenate(pairs).T
    matches = marks.iloc[mark].assign(row=row, fish=fish, given_taxon=predicted.fish.taxon[fish])
    return frames.join(described, on="item"), matches
