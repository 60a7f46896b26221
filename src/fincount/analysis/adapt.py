"""Learn a site from a few labels, over the stored features of each candidate.

The lesson is a logistic regression that starts from the model's own scores. Its prior holds it
there, so that it moves only as far as the labels justify.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from fincount.analysis.calibrate import MIN_FRAMES, widened
from fincount.analysis.calibration import Calibration, Lesson
from fincount.analysis.counts import expected_count, reach, sums_of
from fincount.analysis.marks import Marks, verdicts
from fincount.analysis.regression import prior_spread, regression
from fincount.analysis.rescore import SLOPE, expit, inputs_of, logit, rescored, thresholds
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.detections import Detections
from fincount.core.errors import FincountError
from fincount.core.observations import Observations

NO_FEATURES = "the model gives no features to learn from; use one made by fincount 0.4 or later"
_MATCH_WITHIN_PIXELS = 16
_FOLDS = 5
_ERRORS_IN_AN_INTERVAL = 4
_REJECTION_WEIGHT, _REJECTION_MARGIN = 3, 0.6
_APART_LENGTHS = 2
_MOST_OF_A_GROUP = 60
_SHIFTS, _SHIFT_PRIOR = np.linspace(-0.6, 0.6, 31), 0.18
_LOG_GAINS, _GAIN_PRIOR = np.linspace(-0.7, 0.7, 57), 0.11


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
    after: Floats = np.zeros(len(rows))
    for fold in np.unique(folds[counted]):
        after[folds == fold] = examples.expected(examples.fit(folds != fold))[folds == fold]
    true, after, before = (
        e[counted] for e in (examples.counts, after, examples.expected(calibration))
    )
    adapted = widened(adapted, after, examples.observations.frames[counted], true)
    errors = (float(np.abs(each.round() - true).mean()) for each in (before, after))
    return Adapted(adapted, len(true), *errors)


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
    clearest = min(0.7, max(0, 1 - 2 * number / max(len(seen), 1)))
    doubtful = np.flatnonzero(by_frame >= np.quantile(by_frame, clearest) if len(seen) else [])
    pool = doubtful[:: max(1, len(doubtful) // (20 * number))]
    pool = pool[seen.frames.read[pool]]
    part, doubt = observations[pool], doubt[np.isin(seen.frame_of, pool)]
    inputs = inputs_of(part.candidates, part.frames, part.frame_of)
    inputs = inputs * np.sqrt(doubt)[:, None] * SLOPE * prior_spread(inputs.shape[1])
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


def _strongest_rejected(found: list[Detections], marks: list[Marks], said: list[Floats]) -> float:
    rejected = [
        float(candidates.score[verdict == 0].max())
        for candidates, each, verdict in zip(found, marks, said, strict=True)
        if not each.complete and (verdict == 0).any()
    ]
    return max(rejected, default=np.inf)


def _left_standing(found: Detections, marks: Marks, above: float, start: Calibration) -> Bools:
    """The candidates that a rejection in their frame should leave as they are.

    One rejected track outweighs several marked frames, and would teach that nothing is a fish.
    The fish that were left beside it hold it in check. Weed is often marked in several pieces, so
    those nearby count only if they score `above` all that was rejected.
    """
    rejected = marks.rejected
    lengths = np.fmax(found.wh.max(axis=1)[:, None], rejected[:, 2:].max(axis=1))
    apart = np.linalg.norm(found.xy[:, None] - rejected[:, :2], axis=2) > _APART_LENGTHS * lengths
    counted = found.score > start.peak_threshold
    return np.asarray((counted & apart.all(axis=1) | (found.score > above)) & bool(len(rejected)))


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
    trust: Floats
    frame_of: Ints

    @classmethod
    def of(cls, observations: Observations, marks: list[Marks], start: Calibration) -> _Examples:
        frames, parts, answers, presumed = observations.frames, [], [], []
        by_frame = [observations.candidates[observations.span(row)] for row in range(len(marks))]
        reaches = _MATCH_WITHIN_PIXELS * np.abs(frames.scale_xy[:, 0].astype(float))
        judged = list(map(verdicts, by_frame, marks, reaches.tolist(), strict=True))
        above = _strongest_rejected(by_frame, marks, [verdict for verdict, _ in judged])
        for candidates, each, (verdict, missed) in zip(by_frame, marks, judged, strict=True):
            spared = np.isnan(verdict) & _left_standing(candidates, each, above, start)
            verdict = np.where(spared, 1, verdict)
            clicked = each.fish[missed & bool(each.fish.features.size)]
            parts.append(Detections.concatenate([candidates[np.isfinite(verdict)], clicked]))
            answers.append(np.r_[verdict[np.isfinite(verdict)], np.ones(len(clicked))])
            presumed.append(np.r_[spared[np.isfinite(verdict)], np.zeros(len(clicked), bool)])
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
        weights, is_fish = np.array([sizes[key] ** -0.5 for key in keys]), np.concatenate(answers)
        # A candidate that was left unmarked may be a fish that was overlooked. One that a person
        # picked out as false is not, so it weighs more, and must end well below the threshold.
        picked_out = (is_fish == 0) & ~np.array([each.complete for each in marks])[frame_of]
        standing = np.concatenate(presumed)
        weighty, is_fish = picked_out | standing, np.where(standing, expit(SLOPE * odds), is_fish)
        return cls(
            observations,
            start,
            np.array([each.count for each in marks], float),
            np.array([numbers[key] for key in keys]),
            weights,
            inputs,
            odds + _REJECTION_MARGIN * picked_out,
            is_fish,
            weights[frame_of] * np.where(weighty, _REJECTION_WEIGHT, 1),
            frame_of,
        )

    def expected(self, calibration: Calibration) -> Floats:
        # The labelled frames come without their neighbours.
        alone = replace(calibration, pools_frames=False)
        return expected_count(sums_of(rescored(self.observations, alone), alone), alone)

    def fit(self, frames: Bools) -> Calibration:
        """The calibration that the chosen frames teach, on top of any lesson that it had."""
        used, features = frames[self.frame_of], self.observations.candidates.features.shape[1]
        earlier = self.start.lesson or Lesson((0.0,) * max(self.inputs.shape[1], 4 + features))
        weights = np.array(earlier.weights)
        if used.any():
            examples = self.inputs[used], self.odds[used], self.is_fish[used]
            weights += regression(*examples, self.trust[used])
        lesson = Lesson(tuple(weights.tolist()), earlier.gain, earlier.frames + int(frames.sum()))
        counted = frames & np.isfinite(self.counts)
        if self.start.counts and counted.any():
            lesson = self._matching_counts(lesson, counted)
        rounded = tuple(round(weight, 5) for weight in lesson.weights)
        return replace(self.start, lesson=replace(lesson, weights=rounded))

    def _matching_counts(self, lesson: Lesson, frames: Bools) -> Lesson:
        """Judging each candidate well is not yet counting well, for some fish have no candidate.
        So every score is shifted, and the count scaled, as far as the true counts ask."""

        def shifted(shift: float) -> Lesson:
            return replace(lesson, weights=(lesson.weights[0] + shift, *lesson.weights[1:]))

        tried = [
            self.expected(replace(self.start, lesson=shifted(s)))[frames] for s in _SHIFTS[::5]
        ]
        found = scipy.interpolate.make_interp_spline(_SHIFTS[::5], tried, k=1)(_SHIFTS)
        true, weights = self.counts[frames], self.weights[frames]
        usual_error = 0.4 * np.sqrt((true + 1) * (1 + true / 15))
        if self.start.frames >= MIN_FRAMES:
            # Where the model is known to err widely either way, a few frames say little.
            seen = self.observations.frames[frames]
            width = reach(self.start, true, seen.uncertainty, seen.still).sum(axis=0)
            usual_error = np.maximum(usual_error, width / _ERRORS_IN_AN_INTERVAL)
        errors = found[:, None] * np.exp(_LOG_GAINS)[:, None] - true
        cost = np.hypot(errors / usual_error, 0.5) @ weights
        cost += (errors @ weights) ** 2 / (6 * usual_error**2 @ weights)
        cost += 0.5 * (_SHIFTS[:, None] / _SHIFT_PRIOR) ** 2 + 0.5 * (_LOG_GAINS / _GAIN_PRIOR) ** 2
        shift, gain = np.unravel_index(cost.argmin(), cost.shape)
        scaled = lesson.gain * float(np.exp(_LOG_GAINS[gain]))
        return replace(shifted(float(_SHIFTS[shift])), gain=round(scaled, 4))
