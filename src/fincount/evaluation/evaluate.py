"""Measure a model, or another detector, against labels."""

import logging
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.names import some_of
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.evaluation.compare import compare
from fincount.evaluation.matching import match_fish
from fincount.evaluation.others import Detector, function_predictions, table_predictions
from fincount.evaluation.own import model_predictions
from fincount.evaluation.pictures import draw_worst
from fincount.evaluation.predicted import Predicted
from fincount.evaluation.scores import score
from fincount.evaluation.track_scores import track_scores
from fincount.formats.annotations import MIN_SCORE
from fincount.labels.labelset import LabelSet
from fincount.labels.read import Labels, read_labels, read_predictions
from fincount.model.file import BUNDLED
from fincount.model.model import Model, load_model

_log = logging.getLogger("fincount")

_HEADLINE = "mean_count mae bias point_precision point_recall point_f1 maxn_mae".split()


@dataclass(frozen=True)
class Evaluation:
    """How well a detector did.

    Attributes:
        metrics: What `evaluate --json` prints.
        frames: Each scored frame's label beside its prediction.
        unread: The labelled frames that could not be scored, each with its `cause`.
        other: The evaluation of the detector that was given as `against`.
    """

    metrics: dict[str, Any]
    frames: pd.DataFrame
    unread: pd.DataFrame
    other: Evaluation | None = None

    @property
    def comparison(self) -> pd.DataFrame | None:
        """Both detectors' figures, and the first less the second with its 95% interval."""
        if self.other is None:
            return None
        rows = {
            name: [each["first"]["value"], each["second"]["value"], *each["difference"].values()]
            for name, each in self.metrics["comparison"]["figures"].items()
        }
        names = [self.metrics["model"], self.other.metrics["model"], "difference", "low", "high"]
        return pd.DataFrame.from_dict(rows, "index", float, names)

    def __repr__(self) -> str:
        title = f"Evaluation of {self.metrics['model']} on {self.metrics['frames']:,} frames"
        figures = pd.Series({name: self.metrics[name] for name in _HEADLINE}, dtype=float)
        table = figures.dropna() if self.comparison is None else self.comparison
        return f"{title}\n{table.round(3).to_string()}"


def evaluate(
    model: Labels | Model | Detector,
    labels: Labels,
    *,
    against: Labels | Model | Detector | None = None,
    split: str | None = None,
    stills: bool = False,
    worst: PathName | None = None,
    min_score: float = MIN_SCORE,
    predicted_classes: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Evaluation:
    """Score a model or another detector on labelled frames, and compare it `against` a second.

    Either may be a model, predictions in any label format or as a DataFrame, or a function of an
    RGB array. Another detector's fish count from `min_score`, and only those of the
    `predicted_classes` if any are given.

    The frames are those of one `split`: by default the test rows, or all if none is marked so.
    With `stills`, a model judges each without its neighbours. `worst` is a folder for pictures of
    the frames with the largest errors.

    >>> scores = evaluate("predictions.csv", "labels.csv", against="camera")
    >>> scores.metrics["mae"]
    0.25
    >>> scores.comparison.columns.tolist()
    ['predictions.csv', 'camera', 'difference', 'low', 'high']
    """
    label_set = read_labels(labels)
    splits = label_set.frames["split"]
    split = split or ("test" if (splits == "test").any() else "all")
    chosen = (splits == split) | (split == "all")
    if not chosen.any():
        raise InputError(label_set.path, f"no rows are in the split {split!r}")

    def predict(detector: Labels | Model | Detector) -> Predicted:
        if isinstance(detector, Model):
            return model_predictions(detector, label_set, chosen, stills=stills, progress=progress)
        if isinstance(detector, str | PathLike) and _is_model(detector):
            return predict(load_model(detector, threads=1))
        if callable(detector):
            return function_predictions(detector, label_set, chosen, min_score, progress)
        table = read_predictions(detector, label_set, predicted_classes)
        for problem in table.problems:
            _log.warning("%s: %s", table.path.name, problem)
        return table_predictions(table, label_set, chosen, min_score)

    predicted, unread = _scorable(
        [predict(d) for d in (model, against) if d is not None], label_set
    )
    first, *others = (_evaluation(each, label_set, split, unread) for each in predicted)
    if worst is not None:
        draw_worst(predicted[0], first.frames, label_set, Path(worst))
    for other in others:
        clips = first.metrics["by_clip"], other.metrics["by_clip"]
        comparison = {
            "against": other.metrics["model"],
            **compare((first.frames, other.frames), clips),
        }
        first = replace(first, metrics=first.metrics | {"comparison": comparison}, other=other)
    return first


def _is_model(name: PathName) -> bool:
    path = Path(name)
    if (path / "run.json").is_file():
        raise InputError(path, "a survey counts only its own samples; give its model instead")
    if name in BUNDLED or path.suffix.lower() == ".fincount" or not (path.suffix or path.exists()):
        return True
    return path.suffix.lower() not in (".xlsx", ".xlsm", ".zip") and zipfile.is_zipfile(path)


def _scorable(predicted: list[Predicted], labels: LabelSet) -> tuple[list[Predicted], pd.DataFrame]:
    """The frames that every detector read, held to one rule for matching, and those left out."""
    frames = pd.concat([each.frames for each in predicted])
    unread = frames[frames["cause"] != ""].drop_duplicates(["item", "number"])
    reach = frames.groupby(["item", "number"])["reach"].max()
    skipped = pd.MultiIndex.from_frame(unread[["item", "number"]])
    predicted = [
        replace(each, frames=each.frames.assign(reach=reach[each.keys].to_numpy()))[
            ~each.keys.isin(skipped)
        ]
        for each in predicted
    ]
    files = labels.frames["file"][unread["item"]].to_numpy()
    unread = pd.DataFrame(
        {"file": files, "frame": np.array(unread["number"]), "cause": np.array(unread["cause"])}
    )
    causes = [f"{Path(file).name}: {cause}" for file, _, cause in unread.to_numpy()]
    if predicted[0].frames.empty:
        raise InputError(labels.path, f"no labelled frame could be scored ({some_of(causes, 1)})")
    if causes:
        listed = some_of(list(dict.fromkeys(causes)))
        _log.warning("%d labelled frames were not read, and are left out: %s", len(causes), listed)
    if len({each.name for each in predicted}) < len(predicted):
        predicted[1] = replace(predicted[1], name=f"{predicted[1].name} (second)")
    return predicted, unread


def _evaluation(
    predicted: Predicted, labels: LabelSet, split: str, unread: pd.DataFrame
) -> Evaluation:
    frames, matches = match_fish(predicted, labels)
    if predicted.learned_frames:
        _log.warning(
            "%s learned from %d of the frames that it is scored on, so its figures are too good",
            *(predicted.name, predicted.learned_frames),
        )
    metrics = {"model": predicted.name, "split": split, **score(frames, matches, predicted)}
    metrics |= track_scores(frames, matches, predicted, labels)
    metrics |= {"unread_frames": len(unread), "learned_frames": predicted.learned_frames}
    return Evaluation(metrics, frames, unread)
