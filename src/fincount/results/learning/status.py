"""What a survey's labels have taught its model, for people to read."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fincount.analysis.adapt import NO_FEATURES

if TYPE_CHECKING:
    from fincount.results.view import SurveyView

FROM_FORMAT_1 = (
    "these results are from fincount 0.3 or earlier, which kept no features to learn from; "
    "survey the footage again, which keeps every label"
)


class LessonStatus(NamedTuple):
    """All of a survey's lessons together.

    Attributes:
        frames: The labelled frames that taught.
        held_back: How many of them were also counted by a lesson that had not seen them.
        error_before, error_after: The mean absolute error of the count on those, if any.
        busy: Whether some recordings are still to be scored again.
        problem: Why nothing can be learned, or "".
    """

    frames: int
    held_back: int
    error_before: float | None
    error_after: float | None
    busy: bool
    problem: str


def status_of(survey: SurveyView, busy: bool) -> LessonStatus:
    lessons = list(survey.learner.lessons.values())
    scored = [each.adapted for each in lessons if each.adapted.held_back]
    before = after = None
    if scored:
        errors = np.array([(each.error_before, each.error_after) for each in scored])
        before, after = np.average(errors, 0, [each.held_back for each in scored]).tolist()
    problem = ""
    if not all(info.raw_output for info in survey.infos):
        problem = FROM_FORMAT_1
    elif not any(survey.learner.waters):
        problem = NO_FEATURES
    frames, held_back = sum(e.frames for e in lessons), sum(e.held_back for e in scored)
    return LessonStatus(frames, held_back, before, after, busy, problem)
