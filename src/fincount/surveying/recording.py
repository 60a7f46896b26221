"""One recording: its parts in turn, on one running clock."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import accumulate

import numpy as np

from fincount.analysis.counts import estimate
from fincount.analysis.tracks import link
from fincount.core.arrays import Bools
from fincount.core.deployment import Deployment
from fincount.core.errors import describe
from fincount.core.observations import Observations
from fincount.media.context import Window
from fincount.media.sonar.rendered import Wedge
from fincount.results.pictures import Drawing
from fincount.results.records import FileInfo, Frames, RecordingInfo
from fincount.results.summary import Series
from fincount.surveying.counting import Keyed, PartCounter, Plan, Resources
from fincount.surveying.discover import Recording
from fincount.surveying.jobs import ModelChoice

_CAUSES_NAMED = 3


@dataclass(frozen=True)
class Counted:
    """A recording, ready for the store. `windows` has the rows of each one that can be reused."""

    info: RecordingInfo
    frames: Frames
    observations: Observations
    windows: dict[bytes, tuple[int, int]]


@dataclass(frozen=True)
class _Placed:
    """A part that could be opened, `offset_s` into its recording."""

    counter: PartCounter
    plan: Plan
    offset_s: float
    first_file: int


def count_recording(
    shared: Resources,
    recording: Recording,
    deployment: Deployment,
    model: tuple[str, ModelChoice],
    advance: Callable[[float], None],
    recordings: int,
) -> Counted:
    """`model` comes with its key in run.json. `recordings` is how many the survey has."""
    key, choice = model
    counters = [PartCounter(shared, part, recording.kind, choice) for part in recording.parts]
    notes = [deployment.note] if deployment.note else []
    info, placed = _on_one_clock(
        RecordingInfo(recording.name, recording.kind, key, [], deployment, notes=notes), counters
    )
    advance(1 - len(placed) / len(counters))
    places, keyed = [Frames.of([], [])], list[Keyed]()
    for part in placed:
        rows, windows = _samples(part, deployment)
        places.append(rows)
        keyed += part.counter.count(windows, lambda share: advance(share / len(counters)))
    rows, seen = Frames.concatenate(places), Observations.concatenate([each for _, each in keyed])
    track = link(seen, None if info.duration_s is None else rows.time_s)
    seen = replace(seen, candidates=replace(seen.candidates, track=track))
    estimates = estimate(seen, choice.card.calibration)
    frames = Frames.of(
        rows.file,
        rows.frame,
        time_s=rows.time_s,
        span_s=rows.span_s,
        taken_at=seen.frames.taken_at,
        area_m2=seen.frames.area_m2,
        **estimates.counts.columns(),
    )
    info.damage.extend(_unread(info, frames, seen))
    if not len(frames) and not info.damage:
        end_s = info.duration_s or 0
        info.damage.append(f"it ends at {end_s:.1f} s, with no frame between start and end")
    ends = list(accumulate(len(each) for _, each in keyed))
    spans = {k: (end - len(each), end) for (k, each), end in zip(keyed, ends, strict=True) if k}
    counted = Counted(info, frames, seen, spans)
    _draw_best_frame(shared, counted, estimates.is_fish, placed, choice, recordings)
    return counted


def to_scale(counted: Counted, fan: Wedge | None, scale_m: float | None) -> Counted:
    """With the fan of rendered sonar noted and, given a scale, the area that was counted."""
    frames, outputs = counted.frames, counted.observations.frames
    if scale_m and not counted.info.traits.in_metres:
        boxes = np.hstack([outputs.origin_xy, outputs.size_wh * outputs.scale_xy]).round()
        boxes, box_of = np.unique(boxes, axis=0, return_inverse=True)
        pixels = np.array([fan.area(box) if fan else box[2] * box[3] for box in boxes])
        frames = replace(frames, area_m2=np.where(frames.read, pixels[box_of] * scale_m**2, np.nan))
    return replace(counted, info=replace(counted.info, fan=fan), frames=frames)


def _on_one_clock(
    info: RecordingInfo, counters: list[PartCounter]
) -> tuple[RecordingInfo, list[_Placed]]:
    plans = [_plan(counter, info.damage) for counter in counters]
    # A camera cuts its chapters to one length, which is the best guess for one that is lost.
    usual_s = max((plan.duration_s + plan.lost_tail_s for plan in plans if plan), default=0.0)
    by_clock, placed = info.traits.placed_by_clock, []
    offset_s, started_at, files = 0.0, None, list[FileInfo]()
    for counter, plan in zip(counters, plans, strict=True):
        name = counter.part.names[0]
        offset_s += counter.part.pause_before_s
        if missing := counter.part.chapters_missing_before:
            offset_s += missing * usual_s
            info.damage.append(
                f"{missing} chapter{'s are' if missing > 1 else ' is'} missing before {name}; "
                f"later times allow {missing * usual_s:.1f} s for that"
            )
        if plan is None:
            files += [replace(file, offset_s=offset_s) for file in counter.files]
            offset_s += usual_s
            continue
        if plan.started_at and started_at is None:
            started_at = plan.started_at - timedelta(seconds=offset_s * by_clock)
        if plan.started_at and started_at and by_clock:
            offset_s = (plan.started_at - started_at).total_seconds()
        placed.append(_Placed(counter, plan, offset_s, len(files)))
        frames, each_s = plan.frames // len(counter.files), plan.duration_s / len(counter.files)
        files += [
            replace(file, frames=frames, offset_s=offset_s + n * each_s, duration_s=each_s)
            for n, file in enumerate(counter.files)
        ]
        info.damage.extend(f"{name}: {damage}" for damage in plan.damage)
        info.notes.extend(f"{name}: {note}" for note in plan.notes)
        offset_s += plan.duration_s + plan.lost_tail_s
    timed = any(plan and not plan.independent for plan in plans)
    duration_s = offset_s if timed else None
    return replace(info, files=files, duration_s=duration_s, started_at=started_at), placed


def _plan(counter: PartCounter, damage: list[str]) -> Plan | None:
    try:
        return counter.plan()
    except CancelledError:
        raise
    except Exception as error:  # Whatever one file does to a decoder, the survey goes on.
        damage.append(f"{counter.part.names[0]}: {describe(error)}")
        return None


def _samples(part: _Placed, deployment: Deployment) -> tuple[Frames, list[Window]]:
    """The samples within the soak window: their rows, as yet without counts, and their windows."""
    plan = part.plan

    def wanted(frame: int) -> bool:
        return plan.independent or deployment.covers(part.offset_s + plan.times_s[frame])

    windows = [
        replace(window, shots=shots)
        for window in plan.windows
        if (shots := tuple(shot for shot in window.shots if wanted(shot.frame)))
    ]
    numbers = [shot.frame for window in windows for shot in window.shots]
    file, frame = part.counter.reader.locate(np.array(numbers, int))
    times_s = np.nan if plan.independent else [part.offset_s + plan.times_s[n] for n in numbers]
    spans_s = [plan.spans_s[number] for number in numbers]
    return Frames.of(part.first_file + file, frame, time_s=times_s, span_s=spans_s), windows


def _unread(info: RecordingInfo, frames: Frames, seen: Observations) -> list[str]:
    lost = np.flatnonzero(~frames.read)
    if not len(lost):
        return []
    causes = Counter(f"{info.files[frames.file[n]].name}: {seen.frames.cause[n]}" for n in lost)
    extent = f"{len(lost)} of {len(frames)} sampled frames were not read"
    if info.duration_s is not None:
        lost_s, first_s = frames.span_s[lost].sum(), frames.time_s[lost[0]]
        extent += f" ({lost_s:.1f} s lost, first at {first_s:.1f} s)"
    others = [f"{len(causes) - _CAUSES_NAMED} more"] if len(causes) > _CAUSES_NAMED else []
    return [*list(causes)[:_CAUSES_NAMED], *others, extent]


def _draw_best_frame(
    shared: Resources,
    counted: Counted,
    is_fish: Bools,
    placed: list[_Placed],
    model: ModelChoice,
    recordings: int,
) -> None:
    """Have the report's picture ready, while the file is open and there are workers to draw it."""
    info, frames, seen = counted.info, counted.frames, counted.observations
    threshold = model.card.calibration.fish_threshold
    if (row := Series(frames, info, threshold, model.card.series).best_row) is None:
        return
    file, frame = int(frames.file[row]), int(frames.frame[row])
    part = next(each for each in reversed(placed) if each.first_file <= file)
    xy = seen.candidates.xy[seen.span(row)][is_fish[seen.span(row)]]
    content, counter = info.files[file].content, part.counter
    drawing = Drawing(content, frame, counter.view, seen.frames.heat[row], xy, False, recordings)
    number = counter.reader.number(file - part.first_file, frame)
    drawing.cached(shared.cache, info.name, lambda: counter.draw(drawing, number))
