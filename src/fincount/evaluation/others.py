"""Another detector's predictions, from a table or file of them or from a function."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fincount.core.arrays import Floats, Pixels
from fincount.core.detections import Detections
from fincount.core.errors import FincountError, InputError
from fincount.core.geometry import Sizing, View
from fincount.core.names import fold, some_of
from fincount.core.progress import Progress
from fincount.core.types import Picture, Unread
from fincount.evaluation.predicted import COUNT_COLUMNS, GEOMETRY, Predicted
from fincount.labels.footage import are_stills, clips_of
from fincount.labels.labelset import LabelSet
from fincount.media.context import read_frames
from fincount.media.size import picture_size
from fincount.media.source import as_rgb
from fincount.model.prediction import Prediction

_log = logging.getLogger("fincount")

# How far off a point may be: this many pixels in a picture of 640 across, or of unknown size.
_REACH_PIXELS, _REACH_ACROSS = 16, 640
_REACH_M = _REACH_PIXELS * Sizing.metres_per_pixel

type Detector = Callable[[Pixels], Any]
type _Answer = tuple[dict[str, Any], Detections]


def table_predictions(
    table: LabelSet, labels: LabelSet, chosen: pd.Series, min_score: float
) -> Predicted:
    """Detectors write nothing for a frame in which they find nothing, so a frame that a table of
    detections does not list has none. One that a table of totals does not list is not scored."""
    same = _same_files(table.frames["file"].unique(), labels.frames["file"].unique())
    if not same:
        first = Path(labels.frames["file"].iloc[0]).name
        raise InputError(table.path, f"it names none of the labelled files, such as {first}")
    listed = table.frames.assign(file=table.frames["file"].map(same)).dropna(subset="file")
    numbers = listed["frame"].mask(are_stills(listed["file"]), 0)
    item_of = dict(zip(zip(listed["file"], numbers, strict=True), listed.index, strict=True))
    marks = table.marks[table.marks["kind"] == "fish"]
    found = Detections.of(
        marks[["x", "y"]],
        marks["score"].fillna(1),
        wh=marks[["width", "height"]],
        track=marks["track"].replace("", None).factorize()[0],
        taxon=marks["taxon"],
    )
    marks_of, size_of = marks.groupby("item").indices, cache(_size)
    in_metres = labels.frames["in_metres"].any()
    totals, answers, unlisted = table.frames["count"].to_numpy(), list[_Answer](), []
    for item, file, number in _labelled_frames(labels, chosen):
        own, said = item_of.get((file, number)), dict[str, Any]()
        fish = found[marks_of.get(own, [])]
        if own is None and not len(found):
            said = {"cause": f"it is not in {table.path.name}"}
        elif own is None:
            unlisted.append(Path(file).name)
        elif not len(fish) and np.isnan(totals[own]) and table.frames["present"][own]:
            said = {"p_fish": 1.0, "located": False}
        elif not len(fish) and (totals[own] != 0 or not len(found)):
            said = _total(totals[own])
        across, down = (np.nan, np.nan) if in_metres else size_of(file)
        geometry = 0, 0, across, down, _REACH_M if in_metres else _reach(across)
        place = {"item": item, "number": number, **dict(zip(GEOMETRY, geometry, strict=True))}
        answers.append((place | said, fish))
    if unlisted:
        _log.warning(
            "%s does not list %d of the %d labelled frames, so it found no fish in them: %s",
            *(table.path.name, len(unlisted), len(answers), some_of([*dict.fromkeys(unlisted)])),
        )
    return _gathered(table.path.name, answers, min_score)


def function_predictions(
    detector: Detector, labels: LabelSet, chosen: pd.Series, min_score: float, progress: Progress
) -> Predicted:
    answers, done = list[_Answer](), 0
    for clip in clips_of(labels, chosen):
        source, windows, view, wanted = clip.plan(View(), context=False)
        for frame in read_frames(source, windows, view):
            number = frame.number if isinstance(frame, Unread) else frame.picture.number
            place = {"item": wanted[number], "number": 0 if clip.stills else number}
            if isinstance(frame, Unread):
                answers.append((place | {"cause": frame.cause}, Detections.of()))
            else:
                said, fish = _ask(detector, frame.picture)
                answers.append((place | said, fish))
        done += len(clip.items)
        progress(done / chosen.sum(), "Checking labelled frames")
    return _gathered(getattr(detector, "__name__", type(detector).__name__), answers, min_score)


def _ask(detector: Detector, picture: Picture) -> _Answer:
    answer, placement = detector(as_rgb(picture.pixels)), picture.placement
    across, down = np.multiply(picture.pixels.shape[1::-1], placement.scale_xy)
    reach = _REACH_M if picture.area_m2 else _reach(across)
    said = dict(zip(GEOMETRY, (*placement.origin_xy, across, down, reach), strict=True))
    if isinstance(answer, Prediction):
        said |= {name: getattr(answer, name) for name in COUNT_COLUMNS}
        answer = answer.detections
    elif isinstance(answer, int | float | np.number):
        return said | _total(float(answer)), Detections.of()
    fish = _as_detections(answer)
    size = np.abs(fish.wh * placement.scale_xy)
    return said, Detections.of(placement.to_source(fish.xy), fish.score, wh=size, taxon=fish.taxon)


def _as_detections(answer: Any) -> Detections:
    if isinstance(answer, Detections):
        return answer
    with suppress(TypeError, ValueError, KeyError):
        if isinstance(answer, pd.DataFrame):
            size = answer.reindex(columns=["width", "height"])
            score, taxon = answer.get("score", 1.0), answer.get("taxon", "")
            return Detections.of(answer[["x", "y"]], score, wh=size, taxon=taxon)
        rows: Floats = np.asarray(answer, float)
        if not rows.size:
            return Detections.of()
        if rows.ndim == 2 and rows.shape[1] in (2, 3):
            return Detections.of(rows[:, :2], rows[:, 2] if rows.shape[1] == 3 else 1.0)
        if rows.ndim == 2 and rows.shape[1] in (4, 5, 6):
            near, far, score = rows[:, :2], rows[:, 2:4], rows[:, 4] if rows.shape[1] > 4 else 1.0
            return Detections.of((near + far) / 2, score, wh=far - near)
    raise FincountError(
        "a detector returns a count, rows of (x, y[, score]), rows of (left, top, right, "
        f"bottom[, score]), a DataFrame with x and y, or Detections, not {answer!r:.60}"
    )


def _total(count: float) -> dict[str, Any]:
    if np.isnan(count):
        return {"located": False, "p_fish": np.nan, "cause": "the detector gave no count"}
    whole = round(count)
    return {"count": whole, "expected": count, "p_fish": float(whole > 0), "located": False}


def _gathered(name: str, answers: list[_Answer], min_score: float) -> Predicted:
    """Detections under `min_score` are not counted, but still rank frames by `p_fish`."""
    rows, kept = [], [Detections.of()]
    for said, fish in answers:
        counted = "located" in said or "cause" in said
        kept.append(fish if "count" in said else fish[fish.score >= np.float32(min_score)])
        own = {
            "count": len(kept[-1]),
            "expected": len(kept[-1]),
            "p_fish": fish.score.max(initial=0),
        }
        rows.append({"located": True, "cause": ""} | ({} if counted else own) | said)
    frames = pd.DataFrame(
        rows, columns=["item", "number", *COUNT_COLUMNS, *GEOMETRY, "located", "cause"]
    )
    frames = frames.astype(dict.fromkeys([*COUNT_COLUMNS, *GEOMETRY], float))
    frame_of = np.arange(len(rows)).repeat([len(fish) for fish in kept[1:]])
    threshold = float(np.float32(max(min_score, 1e-9)))
    return Predicted(name, frames, Detections.concatenate(kept), frame_of, threshold)


def _labelled_frames(labels: LabelSet, chosen: pd.Series) -> list[tuple[int, str, int]]:
    """(item, file, frame number) in time order. Only a stretch needs its footage."""
    frames = labels.frames
    numbers = frames["frame"].mask(are_stills(frames["file"]), 0)
    stretched = frames["file"].isin(frames["file"][numbers.isna() | frames["frame_end"].notna()])
    single = frames.assign(number=numbers)[chosen & ~stretched].sort_values("number", kind="stable")
    found = list(zip(single.index, single["file"], single["number"].astype(int), strict=True))
    for clip in clips_of(labels, chosen & stretched):
        wanted = clip.plan(View(), context=False)[3]
        found += [(wanted[number], clip.files[0], number) for number in sorted(wanted)]
    return found


def _same_files(predicted: Iterable[str], labelled: Iterable[str]) -> dict[str, str]:
    """The labelled file that each predicted one is: the one whose path ends most like its own.

    Predictions are often made elsewhere, or on copies in another format.
    """

    def ends(file: str) -> list[tuple[str, ...]]:
        parts = tuple(map(fold, Path(file).with_suffix("").parts))
        return [(file,), *(parts[start:] for start in range(len(parts)))]

    by_end: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for file in labelled:
        for end in ends(file):
            by_end[end].append(file)
    claims: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for file in predicted:
        end = next((end for end in ends(file) if end in by_end), ())
        if len(matches := by_end.get(end, [])) > 1:
            raise InputError(file, f"it could be {matches[0]} or {matches[1]}; give its full path")
        for match in matches:
            claims[match].append((-len(end) if end != (file,) else -len(file), file))
    same = {}
    for match, rivals in claims.items():
        (closeness, file), *rest = sorted(rivals)
        if rest and rest[0][0] == closeness:
            raise InputError(match, f"both {file} and {rest[0][1]} are predictions for it")
        same[file] = match
    return same


def _size(file: str) -> tuple[float, float]:
    with suppress(InputError):  # A table can be scored without the footage.
        return picture_size(Path(file))
    return np.nan, np.nan


def _reach(across: float) -> float:
    return _REACH_PIXELS * float(np.nan_to_num(across / _REACH_ACROSS, nan=1))
