"""Learn a site from a few labels, over the stored features of each candidate.

The lesson is a logistic regression that starts from the model's own scores. Its prior holds it
there, so that it moves only as far as the labels justify.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve

from fincount.analysis.calibration import Calibration, Lesson
from fincount.analysis.counts import estimate
from fincount.analysis.marks import Marks, verdicts
from fincount.analysis.rescore import SLOPE, expit, inputs_of, logit, rescored, thresholds
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.detections import Detections
from fincount.core.errors import FincountError
from fincount.core.observations import Observations

NO_FEATURES = "the model gives no features to learn from; use one made by fincount 0.4 or later"
_MATCH_WITHIN_PIXELS = 16
_FOLDS = 5
_MOST_OF_A_GROUP = 60
# The prior's spread for the constant, the log odds, the size, the zoom and each feature.
_PRIOR = (0.4, 0.15, 0.25, 0.2, 0.25)
_GAIN_PRIOR_FISH = 30


@dataclass(frozen=True)
class Adapted:
    """A calibration with its lesson, and the mean absolute error of the count before and after.

    Each of the `held_back` frames was counted by a lesson that had not seen it. Without such
    frames the errors are None.
    """

    calibration: Calibration
    held_back: int = 0
    error_before: float | None = None
    error_after: float | None = None


def learn(observations: Observations, marks: Sequence[Marks], calibration: Calibration) -> Adapted:
    """Adapt `calibration` to labelled frames. `marks` has an item for each of the observations.

    It takes milliseconds, and the same labels always give the same result:

        adapted = learn(observations[[4, 90]], [Marks(fish), Marks()], card.calibration)
        counts = estimate(observations, adapted.calibration).counts
    """
    rows = _thinned(marks, observations.frames.read)
    if not len(rows):
        return Adapted(calibration)
    examples = _Examples.of(observations[rows], [marks[row] for row in rows], calibration)
    adapted = examples.fit(np.ones(len(rows), bool))
    counted, folds = np.isfinite(examples.counts), examples.groups % _FOLDS
    if not counted.any() or not folds.any() or not calibration.counts:
        return Adapted(adapted)
    after = np.zeros(len(rows))
    for fold in np.unique(folds[counted]):
        after[folds == fold] = examples.expected(examples.fit(folds != fold))[folds == fold]
    errors = (np.abs(e.round() - examples.counts) for e in (examples.expected(calibration), after))
    before, after_error = (float(each[counted].mean()) for each in errors)
    return Adapted(adapted, int(counted.sum()), before, after_error)


def most_instructive(observations: Observations, calibration: Calibration, number: int) -> Ints:
    """Rows of the frames whose labels would teach most, best first.

    Each is the frame whose doubtful candidates the earlier choices say least about.
    """
    seen = rescored(observations, calibration)
    even = thresholds(seen.frames, calibration)[seen.frame_of]
    chance = expit(SLOPE * (logit(seen.candidates.score) - even))
    doubt = chance * (1 - chance)
    by_frame = np.bincount(seen.frame_of, doubt, len(seen))
    # A spread of the doubtful frames is enough to choose from.
    doubtful = np.flatnonzero(by_frame >= np.quantile(by_frame, 0.7) if len(seen) else by_frame)
    pool = doubtful[:: max(1, len(doubtful) // (20 * number))]
    pool = pool[seen.frames.read[pool]]
    part, doubt = observations[pool], doubt[np.isin(seen.frame_of, pool)]
    inputs = inputs_of(part.candidates, part.frames, part.frame_of)
    inputs = inputs * np.sqrt(doubt)[:, None] * _prior(inputs.shape[1])
    # Marking a crowd is more work, so a frame's worth is set against its number of fish.
    effort = np.sqrt(3 + np.bincount(part.frame_of, 4 * doubt, len(pool)))
    precision, chosen = np.eye(inputs.shape[1]), list[int]()
    for _ in range(min(number, len(pool))):
        unknown = (inputs @ np.linalg.inv(precision) * inputs).sum(axis=1)
        worth = np.bincount(part.frame_of, np.log1p(unknown), len(pool)) / effort
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        own = inputs[part.span(chosen[-1])]
        precision += own.T @ own
    return np.asarray(pool[chosen])


def _thinned(marks: Sequence[Marks], read: Bools) -> Ints:
    groups: dict[object, list[int]] = {}
    for row, each in enumerate(marks):
        if read[row]:
            groups.setdefault(row if each.group is None else (each.group,), []).append(row)
    return np.sort([row for rows in groups.values() for row in spread_of(rows)]).astype(int)


def spread_of(frames: list[int]) -> list[int]:
    """Those of a group's frames that teach. An hour without fish says no more than a sample."""
    return frames[:: -(-len(frames) // _MOST_OF_A_GROUP)]


@dataclass(frozen=True)
class _Examples:
    """Candidates with a verdict, as rows of `inputs`, and the frames that they came from."""

    observations: Observations
    start: Calibration
    counts: Floats
    groups: Ints
    weights: Floats
    inputs: Floats
    odds: Floats
    is_fish: Floats
    frame_of: Ints

    @classmethod
    def of(cls, observations: Observations, marks: list[Marks], start: Calibration) -> _Examples:
        frames, parts, answers = observations.frames, [], []
        for row, each in enumerate(marks):
            candidates = observations.candidates[observations.span(row)]
            reach = _MATCH_WITHIN_PIXELS * abs(float(frames.scale_xy[row, 0]))
            verdict, missed = verdicts(candidates, each, reach)
            clicked = each.fish[missed & bool(each.fish.features.size)]
            parts.append(Detections.concatenate([candidates[np.isfinite(verdict)], clicked]))
            answers.append(np.r_[verdict[np.isfinite(verdict)], np.ones(len(clicked))])
        found = Detections.concatenate(parts)
        if not (observations.candidates.features.size or found.features.size) and len(found):
            raise FincountError(NO_FEATURES)
        frame_of = np.arange(len(marks)).repeat([len(part) for part in parts])
        inputs = inputs_of(found, frames, frame_of).astype(float)
        odds = logit(found.score).clip(-3.5, None) - thresholds(frames, start)[frame_of]
        if start.lesson and len(found):
            odds += inputs @ start.lesson.weights
        keys = [row if each.group is None else (each.group,) for row, each in enumerate(marks)]
        sizes = Counter(keys)
        numbers = {key: number for number, key in enumerate(sizes)}
        return cls(
            observations,
            start,
            np.array([each.count for each in marks], float),
            np.array([numbers[key] for key in keys]),
            np.array([sizes[key] ** -0.5 for key in keys]),
            inputs,
            odds,
            np.concatenate(answers),
            frame_of,
        )

    def expected(self, calibration: Calibration) -> Floats:
        # The labelled frames come without their neighbours.
        return estimate(self.observations, replace(calibration, pools_frames=False)).counts.expected

    def fit(self, frames: Bools) -> Calibration:
        used, earlier = frames[self.frame_of], self.start.lesson
        weights = np.array(earlier.weights if earlier else 0.0)
        if used.any():
            weights = weights + _regression(
                self.inputs[used],
                self.odds[used],
                self.is_fish[used],
                self.weights[self.frame_of[used]],
            )
        elif not earlier:
            weights = np.zeros(4 + self.observations.candidates.features.shape[1])
        lesson = Lesson(
            tuple(weights.round(5).tolist()),
            earlier.gain if earlier else 1.0,
            int(frames.sum()) + (earlier.frames if earlier else 0),
        )
        counted = frames & (self.counts > 0)
        if self.start.counts and counted.any():
            found = self.expected(replace(self.start, lesson=lesson))[counted]
            true, seen = (each @ self.weights[counted] for each in (self.counts[counted], found))
            gain = (true + _GAIN_PRIOR_FISH) / (seen + _GAIN_PRIOR_FISH)
            lesson = replace(lesson, gain=round(lesson.gain * float(gain), 4))
        return replace(self.start, lesson=lesson)


def _regression(inputs: Floats, odds: Floats, is_fish: Floats, weights: Floats) -> Floats:
    """Logistic regression with an offset and a Gaussian prior, by Newton's method."""
    precision, fitted = np.diag(_prior(inputs.shape[1]) ** -2.0), np.zeros(inputs.shape[1])
    for _ in range(30):
        chance = expit(SLOPE * (odds + inputs @ fitted))
        slope = SLOPE * inputs.T @ (weights * (chance - is_fish)) + precision @ fitted
        # The floor on the curvature keeps a step from overshooting where the model is sure.
        curvature = SLOPE**2 * weights * np.maximum(chance * (1 - chance), 0.03)
        step = solve(inputs.T * curvature @ inputs + precision, slope, assume_a="pos")
        fitted -= step
        if np.abs(step).max() < 1e-3:
            break
    return fitted


def _prior(inputs: int) -> Floats:
    return np.r_[_PRIOR[:4], np.full(inputs - 4, _PRIOR[4])]
