"""Apply a lesson to raw output: new scores for the candidates, and sums that follow them."""

from dataclasses import replace

import numpy as np

from fincount.analysis.calibration import Calibration
from fincount.core.arrays import Floats, Ints
from fincount.core.detections import Detections
from fincount.core.observations import FrameOutputs, Observations

# How fast the log odds of a true fish rise with the network's own.
SLOPE = 3.5
_USUAL_SIZE_PIXELS = 30
_FEATURE_SPREAD = 30
# Density that no candidate stands for, in fish. It keeps a ratio of two tiny sums near one.
_UNEXPLAINED = 0.05
_CHUNK = 1 << 12


def rescored(observations: Observations, calibration: Calibration) -> Observations:
    """The raw output as the calibration's lesson would have it, if there is one."""
    if not calibration.lesson or not len(observations.candidates):
        return observations
    frames, found, frame_of = observations.frames, observations.candidates, observations.frame_of
    weights, before = np.float32(calibration.lesson.weights), logit(found.score)
    pieces = (slice(start, start + _CHUNK) for start in range(0, len(found), _CHUNK))
    # As `inputs_of(...) @ weights`, without ever holding all the features as floats.
    scaled = weights[4:] / np.float32(_FEATURE_SPREAD)
    after = np.concatenate([found.features[piece].astype(np.float32) @ scaled for piece in pieces])
    after = before + after + weights[:4] @ _terms(found, frames, frame_of, before)
    score = expit(after).astype(np.float32)
    # The density has no features of its own, so it rises and falls with the frame's candidates.
    even = thresholds(frames, calibration)[frame_of]
    chances = (expit(SLOPE * (each - even)) for each in (before, after))
    old, new = (np.bincount(frame_of, each, len(frames)) for each in chances)
    ratio = (new + _UNEXPLAINED) / (old + _UNEXPLAINED)
    top, starts = frames.top.copy(), np.flatnonzero(np.diff(frame_of, prepend=-1))
    top[frame_of[starts]] = np.maximum.reduceat(score, starts)
    frames = replace(frames, top=top, density_sum=frames.density_sum * ratio)
    return replace(observations.with_scores(score), frames=frames)


def inputs_of(found: Detections, frames: FrameOutputs, frame_of: Ints) -> Floats:
    """A row for each candidate: 1, its log odds, log size and log zoom, and then its features."""
    terms = _terms(found, frames, frame_of, logit(found.score))
    return np.column_stack([terms.T, found.features * np.float32(1 / _FEATURE_SPREAD)])


def _terms(found: Detections, frames: FrameOutputs, frame_of: Ints, odds: Floats) -> Floats:
    """The first four of `inputs_of`, as rows."""
    pixel_area = np.abs(frames.scale_xy.prod(axis=1)) * frames.zoom**2
    area = np.abs(found.wh[:, 0] * found.wh[:, 1]) / pixel_area[frame_of]
    terms = np.ones((4, len(found)), np.float32)
    terms[1] = odds.clip(-4, 2) + 1
    terms[2] = np.where(np.isnan(area), 0, 0.5 * np.log(area.clip(1) / _USUAL_SIZE_PIXELS**2))
    terms[3] = np.nan_to_num(np.log(frames.zoom))[frame_of]
    return terms


def thresholds(frames: FrameOutputs, calibration: Calibration) -> Floats:
    """By frame, the log odds at which a candidate is as likely a fish as not."""
    usual = logit(np.array(calibration.peak_threshold))
    return np.asarray(usual - calibration.still_shift * (frames.still & (frames.zoom > 1)))


def logit(p: Floats) -> Floats:
    p = np.clip(p.astype(float), 1e-7, 1 - 1e-7)
    return np.asarray(np.log(p / (1 - p)))


def expit(odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))
