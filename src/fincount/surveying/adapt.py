"""Learn from labels: score a survey again, or write a model file. Neither needs torch."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from fincount.analysis.adapt import NO_FEATURES
from fincount.core.errors import FincountError, InputError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.labels import reviewed
from fincount.labels.labelset import LabelSet, from_rows
from fincount.labels.read import read_labels
from fincount.media.kinds import KINDS, traits_of
from fincount.model.model import load_model
from fincount.results.learning.decoding import look_at_tracks
from fincount.results.output import write_outputs
from fincount.results.results import Results
from fincount.results.upgrade import is_results_folder
from fincount.results.view import SurveyView
from fincount.surveying.api import survey
from fincount.surveying.options import earlier_model
from fincount.training.adapt import adapt_model

if TYPE_CHECKING:
    import pandas as pd

type Source = PathName | Results | LabelSet | pd.DataFrame


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` did. It stands for its `path`, which is the results folder or the model file.

    Attributes:
        frames: The labelled frames that taught.
        held_back: How many of them were also counted by a lesson that had not seen them.
        error_before, error_after: The mean absolute error of the count on those, or None.
        results: The survey as it is now, unless a model was written.
    """

    path: Path
    frames: int
    held_back: int
    error_before: float | None
    error_after: float | None
    results: Results | None = None

    def __fspath__(self) -> str:
        return str(self.path)


def adapt(
    labels: Source | Sequence[Source],
    output: PathName | None = None,
    *,
    start: PathName | None = None,
    off: bool = False,
    progress: Progress = no_progress,
) -> Adaptation:
    """Score a survey again from its own labels or, with `output`, write a model that has learned
    from labels.

    A model starts from `start`, or else from the one that counted the results or that suits the
    footage. With `off`, a survey goes back to its unadapted model and keeps its corrections.

    >>> adapt("results").frames
    1
    >>> adapt("labels.csv", "site.fincount").path.name
    'site.fincount'
    """
    several = isinstance(labels, Sequence) and not isinstance(labels, str)
    sources: list[Source] = list(labels) if several else [labels]  # type: ignore[arg-type]
    if not sources:
        raise FincountError("no labels were given")
    folders = list(map(_results_folder, sources))
    if output is not None:
        if off:
            raise FincountError("--off is for a results folder, and writes no model")
        return _write_model(sources, folders, output, start, progress)
    if len(sources) > 1 or not folders[0]:
        raise FincountError(
            "give one results folder to score again, or add -o MODEL to write a model from labels"
        )
    if start is not None:
        raise FincountError("--from needs -o MODEL; a survey learns from its own model")
    return _score_again(folders[0], off, progress)


def _results_folder(source: Source) -> Path | None:
    if isinstance(source, Results):
        return source.folder
    if not isinstance(source, str | PathLike):
        return None
    if not Path(source).exists():
        raise InputError(source, "no such file or folder")
    return Path(source) if is_results_folder(Path(source)) else None


def _score_again(folder: Path, off: bool, progress: Progress) -> Adaptation:
    if not off:
        before = SurveyView(folder)
        _require_lesson(before)
        if not any(before.learner.waters):
            _survey_again(before, progress)
    view = SurveyView(folder, writable=True)
    view.set_adapting(not off)
    look_at_tracks(view, lambda: None, progress)
    write_outputs(view)
    for sentence in view.set_aside():
        logging.getLogger("fincount").warning("%s", sentence)
    return Adaptation(folder, *view.lesson_status()[:4], Results(folder))


def _require_lesson(view: SurveyView) -> None:
    recordings = view.recordings()
    if view.learner.teachings:
        return
    if any(len(own) for each in recordings for own in each.labels.values()):
        cause = (
            "none of its labels can teach. An audit's frames and stretches with fish do not; "
            "accept a frame, judge a track or mark a stretch without fish"
        )
    elif set_aside := view.set_aside():
        cause = "none of its labels is of this survey. " + " ".join(set_aside).removesuffix(".")
    else:
        cause = "it has no accepted labels yet; run fincount review on it"
    raise InputError(view.folder, cause)


def _survey_again(view: SurveyView, progress: Progress) -> None:
    """Results without features need counting afresh, by a model that gives some."""
    model = earlier_model(view.run, view.folder)
    for name in {model or KINDS[kind].model for kind in view.run.kinds.values()}:
        if not load_model(name).has_features:
            raise InputError(view.folder, NO_FEATURES)
    if missing := view.missing():
        raise InputError(
            view.footage / missing[0],
            "these results have no features to learn from, and their footage is not here; survey "
            "it again into the same folder, which keeps every label",
        )
    logging.getLogger("fincount").warning(
        "%s has no features to learn from, so it is being surveyed again. Its labels are kept.",
        view.folder,
    )
    within = (os.path.relpath(each, view.run.footage) for each in view.run.inputs)
    survey([view.footage / each for each in within], view.folder, progress=progress)


def _write_model(
    sources: list[Source],
    folders: list[Path | None],
    output: PathName,
    start: PathName | None,
    progress: Progress,
) -> Adaptation:
    sets = []
    for source, folder in zip(sources, folders, strict=True):
        if folder:
            sets.append(from_rows(folder, *reviewed.read(folder, to_teach=True)))
            start = start or earlier_model(SurveyView(folder).run, folder)
        else:
            sets.append(source if isinstance(source, LabelSet) else read_labels(source))
    for each in sets:
        for problem in each.problems:
            logging.getLogger("fincount").warning("%s: %s", each.path, problem)
    start = start or traits_of(sets[0].frames["file"].iloc[0]).model
    written = adapt_model(sets, output, start, progress)
    adapted, lesson = written.adapted, written.card.calibration.lesson
    errors = adapted.held_back, adapted.error_before, adapted.error_after
    return Adaptation(written.path, lesson.frames if lesson else 0, *errors)
