"""The part of learning that needs the footage. It is done once, and never while a click waits."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fincount.core.errors import FincountError, InputError
from fincount.core.observations import Observations
from fincount.core.progress import Progress, no_progress
from fincount.core.types import Frame
from fincount.media.context import plan_windows
from fincount.media.parts import reader_for
from fincount.model.file import BUNDLED, digest_of, locate
from fincount.model.model import Model, load_model
from fincount.results.corrections import detections_of
from fincount.results.learning.teaching import MarkedFrame, TaughtFrame
from fincount.results.records import RecordingInfo
from fincount.results.run_info import either_way

if TYPE_CHECKING:
    from fincount.results.view import SurveyView


def observe_labelled_frames(survey: SurveyView, check: Callable[[], None]) -> None:
    """Run the model on each labelled frame that lies between the samples, or has a fish that the
    model missed. What it sees is kept with the labels, so a lesson needs the footage only once."""
    survey.recordings()
    lessons = list(survey.learner.lessons.values())
    for teaching in (each for lesson in lessons for each in lesson.teachings):
        check()
        if unseen := survey.learner.examples(teaching).unseen:
            with _or_else(survey, "The fish that the model missed cannot teach it yet"):
                _observe(survey, teaching.info, unseen, check)


def look_at_tracks(
    survey: SurveyView, check: Callable[[], None], progress: Progress = no_progress
) -> None:
    """Once any fish has a name, show every track to the crop model, the named ones first."""
    recordings = survey.recordings()
    named = {each.info.id for each in survey.learner.teachings if each.has_names}
    waiting = sorted(recordings, key=lambda each: each.info.id not in named)
    for done, recording in enumerate(waiting if survey.learner.names else (), 1):
        check()
        with _or_else(survey, "Names cannot be suggested without the footage"):
            survey.learner.crops.complete(recording, check)
        progress(done / len(waiting), recording.name)


@contextmanager
def _or_else(survey: SurveyView, consequence: str) -> Iterator[None]:
    """Footage that is away holds nothing else up, and each consequence is told once."""
    try:
        yield
    except FincountError as error:
        if consequence not in survey.learner.told:
            survey.learner.told.add(consequence)
            logging.getLogger("fincount").warning("%s. %s", consequence, error)


def _observe(
    survey: SurveyView, info: RecordingInfo, frames: list[TaughtFrame], check: Callable[[], None]
) -> None:
    run, settings = survey.run, survey.run.settings
    given = either_way(run.model, run.model_from_results, survey.folder)
    model = _model((*given, *map(locate, BUNDLED)), run.models[info.model].sha256)
    view, context = (
        settings.view(info.kind, model.card.sizing),
        model.card.architecture.uses_context,
    )
    for file, label, key in frames:
        check()
        survey.footage_files.checked_path(info.files[file])
        part = info.files if info.traits.file_is_frame else [info.files[file]]
        paths = [survey.footage / each.name for each in part]
        reader = reader_for(info.kind, paths, settings.sequence, settings.fps)
        source, number = reader.open(), reader.number(file, label.frame)
        seen = MarkedFrame(Observations.from_arrays(top=[np.nan]), detections_of(label.fish))
        if number < len(source.timeline.times_s):
            windows = plan_windows(source.timeline, settings.fps, np.array([number]), context)
            for frame in model.read(source, windows, view):
                if isinstance(frame, Frame):
                    fish = model.features_at(frame, seen.fish.xy)
                    seen = MarkedFrame(Observations.of(model.observe([frame])), fish)
        survey.log.add_features({key: seen.pack()})


@lru_cache(maxsize=2)
def _model(places: tuple[Path, ...], sha256: str) -> Model:
    for path in places:
        if path.is_file() and digest_of(path) == sha256:
            return load_model(path)
    if len(places) > len(BUNDLED):
        raise InputError(places[0], "the survey's model is no longer there")
    raise FincountError("the survey was counted by an earlier model; survey again")
