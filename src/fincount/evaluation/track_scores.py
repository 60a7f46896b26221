"""Passage and lengths, against labels that give each fish a track."""

import numpy as np
import pandas as pd

from fincount.analysis.lengths import track_lengths
from fincount.analysis.passage import Crossings, PassageRules, find_crossings, passage_error
from fincount.core.arrays import Floats, Ints
from fincount.core.detections import NO_TRACK, Detections
from fincount.core.gate import Gate
from fincount.core.observations import rows_of_frames
from fincount.evaluation.predicted import GEOMETRY, Predicted
from fincount.labels.labelset import LabelSet

_EVERY_CROSSING = PassageRules(least_frames=2, least_travel=0, handover_frames=0)


def track_scores(
    frames: pd.DataFrame, matches: pd.DataFrame, predicted: Predicted, labels: LabelSet
) -> dict[str, float | None]:
    """`passage_error` is over the line down the middle of each clip. `length_error` is the mean
    relative error of the labelled tracks that were found, in footage that is in metres."""
    marks = labels.marks[labels.marks["kind"] == "fish"]
    passage = [np.empty((0, 4), int)]
    errors: list[Floats] = [np.empty(0)]
    if (marks["track"] != "").any() and (predicted.fish.track != NO_TRACK).any():
        marks_by_item = marks.sort_values("item", kind="stable")
        for _, clip in frames[frames["clip"] != ""].groupby("clip"):
            clip = clip.sort_values("number")
            kept, frame_of = rows_of_frames(predicted.frame_of, clip.index.to_numpy())
            own, mark_of = rows_of_frames(marks_by_item["item"].to_numpy(), clip["item"].to_numpy())
            truth, found = marks_by_item.iloc[own], predicted.fish[kept]
            in_metres = labels.frames.loc[clip["item"], "in_metres"].any()
            left, top, across, down, reach = predicted.frames.loc[clip.index[0], GEOMETRY]
            if clip["complete"].all() and (truth["track"] != "").all() and np.isfinite(across):
                gate = Gate.of("right", None, np.array([(left, top), (left + across, top + down)]))
                true = Detections.of(truth[["x", "y"]], track=truth["track"].factorize()[0])
                size = np.nan_to_num(found.wh.max(axis=1), nan=4 * reach)
                sonar_xy = np.zeros(2) if in_metres else None
                counts = (
                    _each_way(
                        find_crossings(true, mark_of, np.zeros(len(true)), gate, _EVERY_CROSSING)
                    ),
                    _each_way(find_crossings(found, frame_of, size, gate, sonar_xy=sonar_xy)),
                )
                passage.append(np.hstack(counts)[None])
            if in_metres:
                pairs = matches[matches["row"].isin(clip.index) & (matches["track"] != "")]
                errors.append(_length_errors(pairs, predicted.fish, found))
    relative, table = np.concatenate(errors), np.vstack(passage)
    return {
        "passage_error": passage_error(table[:, :2], table[:, 2:]),
        "length_error": float(np.nanmean(relative)) if np.isfinite(relative).any() else None,
    }


def _each_way(crossings: Crossings) -> Ints:
    return np.array([(crossings.direction == way).sum() for way in (1, -1)])


def _length_errors(pairs: pd.DataFrame, everything: Detections, found: Detections) -> Floats:
    """Each labelled track is held against the track that matched it most often."""
    lengths = pd.Series(track_lengths(found), np.unique(found.track[found.track != NO_TRACK]))
    by_label = pairs.assign(given=everything.track[pairs["fish"]]).groupby("track")
    given = by_label["given"].agg(lambda tracks: tracks.mode()[0]).map(lengths)
    return np.asarray((given / by_label["length_m"].median() - 1).abs(), float)
