"""One part of a recording, from its index to its raw output, by way of cache and workers."""

import math
from collections.abc import Callable, Sequence
from compression import zstd
from concurrent.futures import CancelledError, Executor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import msgspec

from fincount.core.errors import InputError, describe
from fincount.core.observations import Observations
from fincount.core.types import Unread
from fincount.media.context import Shot, Window, plan_windows
from fincount.media.files import Kind, open_source
from fincount.media.fingerprint import fingerprint
from fincount.media.kinds import KINDS
from fincount.media.parts import reader_for
from fincount.media.source import Source
from fincount.results.cache import Cache, key_of
from fincount.results.pictures import Drawing
from fincount.results.records import FileInfo
from fincount.results.settings import Settings
from fincount.surveying.discover import Part
from fincount.surveying.jobs import ModelChoice, count_windows
from fincount.surveying.reuse import FinishedWindows
from fincount.surveying.workers import Workers

_MOST_SHOTS_IN_A_JOB = 180
_FEWEST_SHOTS_IN_A_JOB = 16
# A job that takes this long has hung: minutes, plus time for a slow disk or a slow codec.
_HUNG_AFTER_S = 300
_SLOWEST_BYTES_PER_S = 2e6
_SLOWEST_SHOT_S = 10

type Keyed = tuple[bytes | None, Observations]
"""A window's raw output, and its key if it may be used again."""


@dataclass(frozen=True)
class Resources:
    """What all the files of a survey share. `dispatch` has a thread for each worker."""

    settings: Settings
    cache: Cache
    finished: FinishedWindows
    workers: Workers
    dispatch: Executor


@dataclass(frozen=True)
class Plan:
    """A part's samples. `times_s` and `spans_s` are by frame number."""

    windows: list[Window]
    times_s: dict[int, float]
    spans_s: dict[int, float]
    frames: int
    duration_s: float
    lost_tail_s: float
    independent: bool
    started_at: datetime | None
    damage: tuple[str, ...]
    notes: tuple[str, ...]


class PartCounter:
    def __init__(self, shared: Resources, part: Part, kind: Kind, model: ModelChoice) -> None:
        self._shared, self._kind, self._model, self.part = shared, kind, model, part
        self.reader = reader_for(kind, part.paths, shared.settings.sequence, shared.settings.fps)
        self.view = shared.settings.view(kind, model.card.sizing)
        self.files = _identified(part, shared.cache)
        # A fingerprint skips most of a large file, so a repair in place shows only in its date.
        self._versions = [(file.content, file.modified_ns) for file in self.files]

    def plan(self) -> Plan:
        """Raises if the file cannot be opened."""
        settings, context = self._shared.settings, self._model.card.architecture.uses_context
        suffix = self.part.paths[0].suffix.lower()
        key = key_of("plan", self._versions, suffix, settings.fps, context, settings.sequence)
        if packed := self._shared.cache.get([key]).get(key):
            return msgspec.json.decode(zstd.decompress(packed), type=Plan)
        timeline = self._source.timeline
        samples = timeline.sample(settings.fps)
        plan = Plan(
            plan_windows(timeline, settings.fps, samples, context),
            dict(zip(samples.tolist(), timeline.times_s[samples].tolist(), strict=True)),
            dict(zip(samples.tolist(), timeline.spans_s(samples).tolist(), strict=True)),
            len(timeline.times_s),
            float(timeline.duration_s),
            float(timeline.lost_tail_s),
            timeline.independent,
            timeline.started_at,
            timeline.damage,
            timeline.notes,
        )
        # Damage may be a drive that dropped out, so it is looked at again next time.
        if not plan.damage:
            self._shared.cache.put({key: zstd.compress(msgspec.json.encode(plan), 1)})
        return plan

    def count(self, windows: list[Window], advance: Callable[[float], None]) -> list[Keyed]:
        """An item for each window. `advance` is told each further share that is done."""
        keys = list(map(self._key, windows))
        found: dict[bytes, Keyed] = {k: (k, v) for k, v in self._shared.finished.get(keys).items()}
        missing = {
            key: window for key, window in zip(keys, windows, strict=True) if key not in found
        }
        advance(1 - len(missing) / len(windows) if windows else 1)

        def run(job: dict[bytes, Window]) -> dict[bytes, Keyed]:
            done = self._observe(job)
            self._shared.finished.put({key: seen for key, seen in done.values() if key})
            advance(len(job) / len(windows))
            return done

        try:
            if missing:
                _ = self._source  # Opened once, before the jobs need it side by side.
        except CancelledError:
            raise
        except Exception as error:
            found |= {key: _unread(window, error) for key, window in missing.items()}
        else:
            for done in self._shared.dispatch.map(run, self._jobs(missing)):
                found |= done
        return [found[key] for key in keys]

    def draw(self, drawing: Drawing, number: int) -> bytes:
        source, (window,) = self.reader.narrowed(self._source, [Window((Shot(number),))])
        return self._shared.workers.run(_HUNG_AFTER_S, drawing.draw, source, window.shots[0].frame)

    @cached_property
    def _source(self) -> Source:
        def in_a_worker(path: Path) -> Source:
            timeout_s = _HUNG_AFTER_S + self.files[0].size / _SLOWEST_BYTES_PER_S
            return self._shared.workers.run(timeout_s, open_source, path)

        return self.reader.open(in_a_worker)

    def _observe(self, job: dict[bytes, Window]) -> dict[bytes, Keyed]:
        ends = [0, *accumulate(len(window.shots) for window in job.values())]
        arguments = *self.reader.narrowed(self._source, [*job.values()]), self.view, self._model
        timeout_s = _HUNG_AFTER_S + _SLOWEST_SHOT_S * ends[-1]
        try:
            seen = self._shared.workers.run(timeout_s, count_windows, *arguments)
        except CancelledError:
            raise
        except Exception as error:  # Whatever one file does to a decoder, the survey goes on.
            return {key: self._salvaged(key, window, job, error) for key, window in job.items()}
        parts = (seen[first:stop] for first, stop in pairwise(ends))
        return {
            key: (key if part.frames.read.all() else None, part)
            for key, part in zip(job, parts, strict=True)
        }

    def _salvaged(
        self, key: bytes, window: Window, job: dict[bytes, Window], error: Exception
    ) -> Keyed:
        """Where each frame is a file, try ever less until the one to blame stands alone."""
        alone = [Window((Shot(shot.frame),)) for shot in window.shots]
        if not KINDS[self._kind].file_is_frame or (len(job) == 1 and alone == [window]):
            return _unread(window, error)
        if len(job) > 1:
            return self._observe({key: window})[key]
        return None, Observations.concatenate([self._observe({key: w})[key][1] for w in alone])

    def _jobs(self, windows: dict[bytes, Window]) -> list[dict[bytes, Window]]:
        """Long jobs waste the least, but short ones at the end let the workers end together. So
        each round gives every worker an equal job, and takes half of what is left."""
        left, workers = (
            sum(len(each.shots) for each in windows.values()),
            self._shared.workers.count,
        )
        jobs: list[dict[bytes, Window]] = []
        size = room = 0
        for key, window in windows.items():
            if 2 * room < len(window.shots):
                if len(jobs) % workers == 0:
                    size = math.ceil(left / (2 * workers))
                room = min(max(size, _FEWEST_SHOTS_IN_A_JOB), _MOST_SHOTS_IN_A_JOB)
                jobs.append({})
            jobs[-1][key] = window
            room, left = room - len(window.shots), left - len(window.shots)
        return jobs

    def _key(self, window: Window) -> bytes:
        files, rest = self.reader.inputs(window)
        # What has no fingerprint goes by name, so that each such file fails with its own cause.
        versions = [self._versions[f] if self.files[f].content else self.files[f] for f in files]
        return key_of(versions, rest, self._model.sha256, self._model.device, self.view)


def _unread(window: Window, error: Exception) -> Keyed:
    return None, Observations.of(Unread(shot.frame, describe(error)) for shot in window.shots)


def _identified(part: Part, cache: Cache) -> list[FileInfo]:
    """Each file with its fingerprint, which is taken again only if the file has been touched."""
    states = [_state(path) for path in part.paths]
    keys = [
        key_of("content", str(path), each) for path, each in zip(part.paths, states, strict=True)
    ]
    known, new, files = cache.get(keys), dict[bytes, bytes](), []
    for path, name, state, key in zip(part.paths, part.names, states, keys, strict=True):
        if key not in known:
            with suppress(InputError):  # It fails again, with its cause, when it is read.
                new[key] = fingerprint(path).encode()
        files.append(FileInfo(name, (known.get(key) or new.get(key, b"")).decode(), *state[:2]))
    cache.put(new)
    return files


def _state(path: Path) -> Sequence[int]:
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
