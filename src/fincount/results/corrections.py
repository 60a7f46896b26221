"""Apply people's labels to one recording's counts and fish. These are pure functions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fincount.analysis.tracks import adopt
from fincount.core.arrays import Bools, Floats, Ints, Texts
from fincount.core.detections import Detections
from fincount.core.observations import Observations, rows_of_frames
from fincount.labels.acts import FrameLabel, Mark, TrackLabel, maxn_queue_of
from fincount.labels.replay import FileLabels
from fincount.results.records import NO_SAMPLE, FileInfo, Frames, RecordingInfo, frame_order

type Labels = Mapping[int, FileLabels]
"""By the place of the file in its recording."""

NO_VERDICT, REJECTED, CONFIRMED = -1, 0, 1
# Below 1, since a track can stray from one fish to another.
SAME_TRACK_SCORE = 0.99


@dataclass(frozen=True)
class Verdicts:
    """For each raw candidate: what a person said of its track, and in which batch of acts."""

    verdict: Ints
    taxon: Texts
    batch: Ints


def verdicts_on(
    observations: Observations, samples: Frames, labels: Labels, fps: float
) -> Verdicts:
    n, order = len(observations.candidates), samples.order()
    found = Verdicts(np.full(n, NO_VERDICT, np.int8), np.full(n, "", object), np.zeros(n, np.int32))
    for file, own in labels.items():
        for _, batch, track in own.tracks:
            rows, spots = _spots_on_samples(track, file, order, fps)
            chosen = _nearest(observations, rows, spots)
            found.verdict[chosen] = CONFIRMED if track.kind == "fish" else REJECTED
            found.batch[chosen] = batch
            if track.taxon:
                found.taxon[chosen] = track.taxon
    return found


def _spots_on_samples(track: TrackLabel, file: int, order: Ints, fps: float) -> tuple[Ints, Floats]:
    """The samples that a track passes through, and its (x, y, reach) in each."""
    spots = np.array(track.spots, float).reshape(-1, 4)
    own = frame_order(file, spots[:, 0].astype(int))
    rows = np.arange(np.searchsorted(order, own[0]), np.searchsorted(order, own[-1], "right"))
    if track.fps == fps:
        # It had its chance in every one of these samples, so a gap in it is a real one.
        rows = rows[np.isin(order[rows], own)]
    return rows, np.column_stack([np.interp(order[rows], own, each) for each in spots.T[1:]])


def _nearest(observations: Observations, rows: Ints, spots: Floats) -> Ints:
    """The candidate nearest to each spot, if it is within reach."""
    candidates, spot = rows_of_frames(observations.frame_of, rows)
    xy, own = observations.candidates.xy[candidates], spots[spot]
    apart: Floats = np.linalg.norm(xy - own[:, :2], axis=1)
    # Each step names its type, or mypy takes many minutes over NumPy's overloads.
    ranked: Ints = np.lexsort((apart, spot))
    is_first: Bools = np.diff(spot[ranked], prepend=-1) != 0
    within: Bools = apart <= own[:, 2]
    best: Ints = ranked[is_first & within[ranked]]
    return candidates[best]


def counts_after_verdicts(samples: Frames, frame_of: Ints, is_fish: Bools, verdict: Ints) -> Frames:
    """A rejected fish leaves its frame's count, and a confirmed one that was missed joins it."""

    def by_frame(which: Bools) -> Ints:
        return np.bincount(frame_of[which], minlength=len(samples))

    confirmed, rejected = by_frame(verdict == CONFIRMED), by_frame(verdict == REJECTED) > 0
    change = by_frame((verdict == CONFIRMED) & ~is_fish) - by_frame((verdict == REJECTED) & is_fish)
    # Part of a count may have no points, and a confirmed fish is taken to be one of those.
    unlocated = samples.count - by_frame(is_fish)
    change = np.where(change > 0, np.maximum(0, change - unlocated), change)
    least = confirmed.astype(np.float32)
    count, expected, low, high = (
        np.maximum(each + change, least).astype(np.float32)
        for each in (samples.count, samples.expected, samples.count_low, samples.count_high)
    )
    others = np.where(np.isnan(count), by_frame(verdict == NO_VERDICT), count)
    p_fish = np.where(confirmed, 1, np.where(rejected & (others == 0), 0, samples.p_fish))
    return replace(
        samples, count=count, expected=expected, count_low=low, count_high=high, p_fish=p_fish
    )


def counts_after_labels(samples: Frames, info: RecordingInfo, labels: Labels) -> Frames:
    """Stretches and accepted frames in place of the model's figures. A frame that was labelled
    between the samples gets a row of its own."""
    if not any(own.accepted or own.stretches for own in labels.values()):
        return samples
    frames = _with_rows_for_labels(samples, info, labels)
    order, read = frames.order(), frames.read
    for file, own in labels.items():
        for _, _, stretch in own.stretches:
            span = frame_order(file, np.array([stretch.frame, stretch.frame_end + 1]))
            frames.stretch[slice(*np.searchsorted(order, span))] = stretch.present
    with_fish = read & (frames.stretch == 1)
    frames.p_fish[with_fish] = 1
    for column in (frames.count, frames.expected, frames.count_low, frames.count_high):
        column[with_fish] = np.maximum(column[with_fish], 1)
    _set_counts(frames, np.flatnonzero(read & (frames.stretch == 0)), np.array(0))
    accepted = list(accepted_rows(frames, labels))
    rows = np.array([row for row, _ in accepted], int)
    _set_counts(frames, rows, np.array([len(label.fish) for _, label in accepted]))
    return frames


def _set_counts(frames: Frames, rows: Ints, counts: Ints) -> None:
    for column in (frames.count, frames.expected, frames.count_low, frames.count_high):
        column[rows] = counts
    frames.uncertainty[rows], frames.p_fish[rows], frames.checked[rows] = 0, counts > 0, True


def accepted_rows(frames: Frames, labels: Labels) -> Iterator[tuple[int, FrameLabel]]:
    """The accepted labels that have a row, in order."""
    order = frames.order()
    for file, own in sorted(labels.items()):
        for frame, label in sorted(own.accepted.items()):
            wanted = frame_order(file, frame)
            row = int(np.searchsorted(order, wanted))
            if row < len(order) and order[row] == wanted:
                yield row, label


def _with_rows_for_labels(samples: Frames, info: RecordingInfo, labels: Labels) -> Frames:
    """A copy that can be written to."""
    parts, order = [samples], samples.order()
    for file, own in labels.items():
        if not own.accepted or info.duration_s is None:
            continue
        here = samples[slice(*np.searchsorted(order, frame_order([file, file + 1], 0)))]
        between = np.setdiff1d(list(own.accepted), here.frame).astype(int)
        if not len(between):
            continue
        times = _times_of(between, here, info.files[file])
        inside = [bool(np.isfinite(time) and info.deployment.covers(time)) for time in times]
        area = np.interp(between, here.frame, here.area_m2) if len(here) else np.nan
        parts.append(
            Frames.of(file, between, time_s=times, area_m2=area, sample=NO_SAMPLE)[np.array(inside)]
        )
    joined = Frames.concatenate(parts)
    return joined[np.argsort(joined.order(), kind="stable")]


def _times_of(numbers: Ints, samples: Frames, file: FileInfo) -> Floats:
    """From the samples on either side and the file's ends. NaN for a frame that it lacks."""
    knots = dict(zip(samples.frame.tolist(), samples.time_s.tolist(), strict=True))
    if file.frames:
        knots = {0: file.offset_s, **knots, file.frames: file.offset_s + file.duration_s}
    if not knots:
        return np.full(len(numbers), np.nan)
    times = np.interp(numbers, list(knots), list(knots.values()), np.nan, np.nan)
    return np.asarray(np.where(numbers == (file.frames or -1), np.nan, times))


def corrected_fish(
    observations: Observations, is_fish: Bools, verdicts: Verdicts, frames: Frames, labels: Labels
) -> tuple[Detections, Ints]:
    """Every fish that counts, in order, and the row of its frame. They carry no features."""
    sampled = np.flatnonzero(frames.sample != NO_SAMPLE)
    row_of = sampled[observations.frame_of]
    counted = np.where(verdicts.verdict == NO_VERDICT, is_fish, verdicts.verdict == CONFIRMED)
    kept = np.flatnonzero(counted & ~frames.checked[row_of])
    candidates = observations.candidates
    found = replace(
        replace(candidates, features=candidates.features[:, :0])[kept],
        taxon=verdicts.taxon[kept],
        checked=verdicts.verdict[kept] == CONFIRMED,
    )
    accepted = list(accepted_rows(frames, labels))
    marked = detections_of([mark for _, label in accepted for mark in label.fish])
    marked_rows = np.array([row for row, label in accepted for _ in label.fish], int)
    if len(marked):
        marked = replace(marked, track=adopt(marked, frames.sample[marked_rows], observations))
    rows = np.concatenate([row_of[kept], marked_rows])
    order = np.argsort(rows, kind="stable")
    return _named_by_track(Detections.concatenate([found, marked])[order]), rows[order]


def without_refuted_names(
    fish: Detections, rows: Ints, accepted: list[tuple[int, FrameLabel]]
) -> Detections:
    """A frame that was accepted for a taxon's MaxN has only those of it that the person named."""
    refuted: list[int] = []
    for row, label in accepted:
        first, stop = np.searchsorted(rows, [row, row + 1]).tolist()
        refuted += [
            n
            for n in range(first, stop)
            if fish.taxon_score[n] < 1 and maxn_queue_of(fish.taxon[n]) in label.queues
        ]
    if not refuted:
        return fish
    taxon, score = fish.taxon.copy(), fish.taxon_score.copy()
    taxon[refuted], score[refuted] = "", np.nan
    return replace(fish, taxon=taxon, taxon_score=score)


def detections_of(marks: list[Mark]) -> Detections:
    boxes = np.array([(m.x, m.y, m.width, m.height) for m in marks], float).reshape(-1, 4)
    taxa = np.array([mark.taxon for mark in marks], object)
    return Detections.of(boxes[:, :2], wh=boxes[:, 2:], taxon=taxa, checked=True)


def _named_by_track(fish: Detections) -> Detections:
    """A person's name for a fish is also the best suggestion for the rest of its track."""
    named = fish.taxon != ""
    if not named.any():
        return fish
    names = np.full(fish.track.max() + 2, "", object)
    names[fish.track[named]] = fish.taxon[named]
    taxon = np.where(named, fish.taxon, names[fish.track])
    score = np.where(named, 1, np.where(taxon != "", SAME_TRACK_SCORE, np.nan))
    return replace(fish, taxon=taxon, taxon_score=score.astype(np.float32))
