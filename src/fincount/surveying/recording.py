"""One recording: its files in turn, on one running clock."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from fincount.core.deployment import Deployment
from fincount.core.errors import FincountError, describe
from fincount.media.context import Window
from fincount.surveying.counting import Crew, PartCounter, Plan
from fincount.surveying.discover import Recording
from fincount.surveying.jobs import ModelChoice, Sample

_CAUSES_NAMED = 3


class Row(NamedTuple):
    """A sample in its place. `time_s` is None for independent stills."""

    file: str
    frame: int
    time_s: float | None
    span_s: float
    clock: datetime | None
    sample: Sample
    draw: Callable[[int], bytes]


@dataclass
class Counted:
    recording: Recording
    deployment: Deployment
    rows: list[Row] = field(default_factory=list)
    duration_s: float | None = None
    started_at: datetime | None = None
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def count_recording(
    crew: Crew,
    recording: Recording,
    deployment: Deployment,
    model: ModelChoice,
    advance: Callable[[float], None],
) -> Counted:
    counted = Counted(recording, deployment, notes=[deployment.note] if deployment.note else [])
    counters = [PartCounter(crew, part, recording.kind, model) for part in recording.parts]
    plans = [_plan(counter, counted) for counter in counters]
    # A camera cuts its chapters to one length, which is the best guess for one that is lost.
    usual_s = max((plan.duration_s for plan in plans if plan), default=0.0)
    offset_s = 0.0
    for counter, plan in zip(counters, plans, strict=True):
        name = counter.part.names[0]
        offset_s += counter.part.pause_before_s
        if missing := counter.part.chapters_missing_before:
            offset_s += missing * usual_s
            counted.damage.append(
                f"{missing} chapter{'s are' if missing > 1 else ' is'} missing before {name}; "
                f"later times allow {missing * usual_s:.1f} s for that"
            )
        if plan is None:
            offset_s += usual_s
            advance(1 / len(plans))
            continue
        if plan.started_at and counted.started_at is None:
            counted.started_at = plan.started_at - timedelta(
                seconds=offset_s * (recording.kind == "sonar")
            )
        if plan.started_at and counted.started_at and recording.kind == "sonar":
            offset_s = (plan.started_at - counted.started_at).total_seconds()
        counted.rows += _rows(
            counter, plan, offset_s, counted, lambda share: advance(share / len(plans))
        )
        counted.damage += [f"{name}: {damage}" for damage in plan.damage]
        counted.notes += [f"{name}: {note}" for note in plan.notes]
        offset_s += plan.duration_s
    if any(plan and not plan.independent for plan in plans):
        counted.duration_s = offset_s
    counted.damage += _unread(counted.rows)
    if not counted.rows and not counted.damage:
        counted.damage.append(f"it ends at {offset_s:.1f} s, with no frame between start and end")
    return counted


def _plan(counter: PartCounter, counted: Counted) -> Plan | None:
    try:
        return counter.plan()
    except CancelledError:
        raise
    except Exception as error:  # Whatever one file does to a decoder, the survey goes on.
        counted.damage.append(f"{counter.part.names[0]}: {describe(error)}")
        return None


def _rows(
    counter: PartCounter,
    plan: Plan,
    offset_s: float,
    counted: Counted,
    advance: Callable[[float], None],
) -> list[Row]:
    def wanted(frame: int) -> bool:
        return plan.independent or counted.deployment.covers(offset_s + plan.times_s[frame])

    windows = [
        Window(shots, window.background)
        for window in plan.windows
        if (shots := tuple(shot for shot in window.shots if wanted(shot.frame)))
    ]
    frames = [shot.frame for window in windows for shot in window.shots]
    try:
        samples = counter.count(windows, advance)
    except FincountError as error:
        samples = [Sample(cause=describe(error))] * len(frames)
    rows = []
    for frame, sample in zip(frames, samples, strict=True):
        time_s = None if plan.independent else offset_s + plan.times_s[frame]
        clock = sample.taken_at
        if clock is None and counted.started_at and time_s is not None:
            clock = counted.started_at + timedelta(seconds=time_s)
        is_still = counter.kind == "still"
        file, number = (
            (counter.part.names[frame], 0) if is_still else (counter.part.names[0], frame)
        )
        draw = partial(counter.draw, frame, sample)
        rows.append(Row(file, number, time_s, plan.spans_s[frame], clock, sample, draw))
    return rows


def _unread(rows: list[Row]) -> list[str]:
    lost = [row for row in rows if row.sample.figures is None]
    if not lost:
        return []
    causes = Counter(f"{row.file}: {row.sample.cause}" for row in lost)
    extent = f"{len(lost)} of {len(rows)} sampled frames were not read"
    if lost[0].time_s is not None:
        extent += (
            f" ({sum(row.span_s for row in lost):.1f} s lost, first at {lost[0].time_s:.1f} s)"
        )
    others = [f"{len(causes) - _CAUSES_NAMED} more"] if len(causes) > _CAUSES_NAMED else []
    return [*list(causes)[:_CAUSES_NAMED], *others, extent]
