"""What the page says of the lesson: what it learned from, what it changed, and how good it is."""

from collections.abc import Iterator

import numpy as np

from fincount.results.learning.status import LessonStatus
from fincount.results.view import SurveyView
from fincount.review.answers import Json


def learning_of(view: SurveyView) -> Json:
    status = view.lesson_status()
    return {"on": view.adapts, "busy": status.busy, "lines": list(_lines(view, status))}


def _lines(view: SurveyView, status: LessonStatus) -> Iterator[str]:
    if not view.adapts:
        yield "Counts are the unadapted model's, except on frames that you checked."
        return
    if status.problem:
        yield f"{status.problem[0].upper()}{status.problem[1:].rstrip('.')}."
    if not status.frames:
        if not status.problem:
            yield "Accept a frame or judge a track, and the whole survey follows."
        return
    yield f"Learned from {status.frames:,} frame{'s' * (status.frames != 1)}."
    if status.error_before is None or status.error_after is None:
        yield "Accept a few more frames to measure its error."
    else:
        yield (
            f"Error on {status.held_back:,} held-back frames: "
            f"{status.error_before:.2f} \N{RIGHTWARDS ARROW} {status.error_after:.2f} fish."
        )
    yield "Counting the survey again\N{HORIZONTAL ELLIPSIS}" if status.busy else _changes(view)


def _changes(view: SurveyView) -> str:
    """By the lesson alone, without the person's own counts."""
    modelled = [each.modelled for each in view.recordings()]
    before = np.concatenate([each.model_count for each in modelled])
    after = np.concatenate([each.expected for each in modelled])
    if not (counted := np.isfinite(after)).any():
        return "The chance of fish follows it in every frame."
    before, after = before[counted], after[counted]
    changed = np.count_nonzero(before.round() != after.round())
    return (
        f"The count changed in {changed:,} of {len(after):,} frames. Mean: "
        f"{before.mean(dtype=float):.2f} \N{RIGHTWARDS ARROW} {after.mean(dtype=float):.2f}."
    )
