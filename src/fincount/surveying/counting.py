"""One file's way from its index to its samples, by way of the cache and the workers."""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from fincount.core.errors import describe
from fincount.media.context import Shot, Window, plan_windows
from fincount.media.files import Kind, open_source
from fincount.media.source import Source
from fincount.media.stills import Stills
from fincount.results.settings import Settings
from fincount.surveying.cache import Cache, identity, key_of
from fincount.surveying.discover import Part
from fincount.surveying.jobs import ModelChoice, Sample, count_windows, draw_sample
from fincount.surveying.workers import Workers

_MOST_SHOTS_IN_A_JOB = 180
_FEWEST_SHOTS_IN_A_JOB = 16
# A job that takes this long has hung: minutes, plus time for a slow disk or a slow codec.
_HUNG_AFTER_S = 300
_SLOWEST_BYTES_PER_S = 2e6
_SLOWEST_SHOT_S = 10


@dataclass(frozen=True)
class Crew:
    """What all the files of a survey share. `dispatch` has a thread for each worker."""

    settings: Settings
    cache: Cache
    workers: Workers
    dispatch: Executor


@dataclass(frozen=True)
class Plan:
    """A file's samples. `times_s` and `spans_s` are by frame number."""

    windows: list[Window]
    times_s: dict[int, float]
    spans_s: dict[int, float]
    duration_s: float
    independent: bool
    clock: str | None
    damage: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def started_at(self) -> datetime | None:
        """Kept as text, since MessagePack would drop its offset."""
        return datetime.fromisoformat(self.clock) if self.clock else None


@dataclass
class PartCounter:
    crew: Crew
    part: Part
    kind: Kind
    model: ModelChoice
    _opened: Source | None = None

    def __post_init__(self) -> None:
        self.view = self.crew.settings.view(self.kind, self.model.card.sizing)
        self._identities = list(zip(self.part.names, map(identity, self.part.paths), strict=True))

    def plan(self) -> Plan:
        """Raises if the file cannot be opened."""
        fps, context = self.crew.settings.fps, self.model.card.architecture.uses_context
        key = key_of("plan", self._identities, fps, context, self.crew.settings.sequence)
        if plan := self.crew.cache.get(key, Plan):
            return plan
        timeline = self._source().timeline
        samples = timeline.sample(fps)
        plan = Plan(
            plan_windows(timeline, fps, samples, context),
            dict(zip(samples.tolist(), timeline.times_s[samples].tolist(), strict=True)),
            dict(zip(samples.tolist(), timeline.spans_s(samples).tolist(), strict=True)),
            timeline.duration_s + timeline.lost_tail_s,
            timeline.independent,
            timeline.started_at.isoformat() if timeline.started_at else None,
            timeline.damage,
            timeline.notes,
        )
        # Damage may be a drive that dropped out, so it is looked at again next time.
        if not plan.damage:
            self.crew.cache.put({key: plan})
        return plan

    def count(self, windows: list[Window], advance: Callable[[float], None]) -> list[Sample]:
        """A sample for each shot. `advance` is told each further share that is done."""
        keys = [self._key(window) for window in windows]
        found = {key: self.crew.cache.get(key, list[Sample]) for key in keys}
        missing = [(key, w) for key, w in zip(keys, windows, strict=True) if found[key] is None]
        advance(1 - len(missing) / len(windows) if windows else 1)

        def run(job: list[tuple[bytes, Window]]) -> dict[bytes, list[Sample]]:
            samples = iter(self._count([window for _, window in job]))
            done = {key: list(islice(samples, len(window.shots))) for key, window in job}
            self.crew.cache.put({k: v for k, v in done.items() if all(s.figures for s in v)})
            advance(len(job) / len(windows))
            return done

        if missing:
            self._source()  # Opened once, before the jobs need it side by side.
        for done in self.crew.dispatch.map(run, self._jobs(missing)):
            found |= done
        return [sample for key in keys for sample in found[key] or ()]

    def draw(self, frame: int, sample: Sample, side: int) -> bytes:
        alone = Window((Shot(frame),))
        key = self._key(alone, sample, side)
        if (picture := self.crew.cache.get(key, bytes)) is None:
            source, (window,) = self._narrowed([alone])
            arguments = source, window.shots[0].frame, self.view, sample, side
            if picture := self.crew.workers.run(_HUNG_AFTER_S, draw_sample, *arguments):
                self.crew.cache.put({key: picture})
        return picture or b""

    def _source(self) -> Source:
        self._opened = self._opened or self._open()
        return self._opened

    def _open(self) -> Source:
        if self.kind == "still":
            return Stills(self.part.paths, self.crew.settings.sequence, self.crew.settings.fps)
        (path,) = self.part.paths
        timeout_s = _HUNG_AFTER_S + (identity(path) or (0,))[0] / _SLOWEST_BYTES_PER_S
        return self.crew.workers.run(timeout_s, open_source, path)

    def _count(self, windows: list[Window]) -> list[Sample]:
        shots = sum(len(window.shots) for window in windows)
        arguments = *self._narrowed(windows), self.view, self.model
        try:
            return self.crew.workers.run(
                _HUNG_AFTER_S + _SLOWEST_SHOT_S * shots, count_windows, *arguments
            )
        except CancelledError:
            raise
        except Exception as error:  # Whatever one file does to a decoder, the survey goes on.
            if self.kind == "still" and len(windows) > 1:
                # Halve the job until the one still that is to blame stands alone.
                half = len(windows) // 2
                return self._count(windows[:half]) + self._count(windows[half:])
            return [Sample(cause=describe(error))] * shots

    def _jobs(self, windows: list[tuple[bytes, Window]]) -> list[list[tuple[bytes, Window]]]:
        """Long jobs waste the least, but short ones at the end let the workers end together. So
        each round gives every worker an equal job, and takes half of what is left."""
        left, workers = sum(len(window.shots) for _, window in windows), self.crew.workers.count
        jobs: list[list[tuple[bytes, Window]]] = []
        size = room = 0
        for keyed in windows:
            if 2 * room < len(keyed[1].shots):
                if len(jobs) % workers == 0:
                    size = math.ceil(left / (2 * workers))
                room = min(max(size, _FEWEST_SHOTS_IN_A_JOB), _MOST_SHOTS_IN_A_JOB)
                jobs.append([])
            jobs[-1].append(keyed)
            room, left = room - len(keyed[1].shots), left - len(keyed[1].shots)
        return jobs

    def _narrowed(self, windows: list[Window]) -> tuple[Source, list[Window]]:
        """A job on stills carries its own few paths, renumbered, and not the whole folder's."""
        if self.kind != "still":
            return self._source(), windows
        frames = sorted({frame for window in windows for frame in _frames_of(window)})
        place: dict[int | None, int] = {frame: i for i, frame in enumerate(frames)}
        renumbered = [
            Window(
                tuple(
                    Shot(place[s.frame], place.get(s.previous), place.get(s.following))
                    for s in w.shots
                ),
                tuple(place[frame] for frame in w.background),
            )
            for w in windows
        ]
        paths = [self.part.paths[frame] for frame in frames]
        return Stills(paths, sequence=False, fps=self.crew.settings.fps), renumbered

    def _key(self, window: Window, *details: object) -> bytes:
        # Stills go by file and not by number, so that adding one does not unsettle the others.
        read: object = self._identities, window
        if self.kind == "still":
            pace = self.crew.settings.fps if window.background else None
            read = [self._identities[f] for f in _frames_of(window)], pace
        return key_of(read, self.model.sha256, self.model.device, self.view, details)


def _frames_of(window: Window) -> list[int]:
    return [f for group in (*window.shots, window.background) for f in group if f is not None]
