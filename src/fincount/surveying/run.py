"""The steps of a survey, from a list of paths to a finished results folder."""

import logging
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fincount.analysis.taxa import TaxonExamples
from fincount.core.deployment import Deployment
from fincount.core.errors import InputError, describe
from fincount.core.progress import Progress
from fincount.core.system import PathName, path_text, usable_cores
from fincount.core.version import __version__
from fincount.labels import store as label_store
from fincount.media.files import reader_of
from fincount.model.crops import read_examples
from fincount.model.file import BUNDLED, learned_frames
from fincount.model.runtime import resolve_device
from fincount.results import cache, run_info, store, upgrade
from fincount.results.cache import Cache
from fincount.results.output import FILE_NAMES, write_outputs
from fincount.results.results import Results
from fincount.results.run_info import ModelUsed, RunInfo, both_ways
from fincount.results.store import Store, StoreWriter, writing_store
from fincount.results.tables import RESERVED
from fincount.results.view import SurveyView
from fincount.surveying.counting import Resources
from fincount.surveying.deployments import Planned, plan_recordings
from fincount.surveying.devices import choose_model
from fincount.surveying.discover import Recording
from fincount.surveying.glance import Glance, glance_at
from fincount.surveying.jobs import ModelChoice, warm_up
from fincount.surveying.options import SHEET, Options, resolved_options, sheet_bytes
from fincount.surveying.recording import Counted, count_recording, to_scale
from fincount.surveying.reuse import FinishedWindows
from fincount.surveying.workers import Workers

_LOCK, _DRAFT = ".lock", f".draft.{store.FILE_NAME}"
_NEVER_REPLACED = "run.json report.html frames.csv recordings.csv bins.csv events.csv points.csv"
_BYTES_PER_WORKER = 200_000
_LOADING_S = 600
_RENDERED = "rendered sonar"


@dataclass(frozen=True)
class Request:
    """A call of `survey`. `given` and `clear` are for `resolved_options`."""

    paths: list[Path]
    folder: Path
    given: Mapping[str, Any]
    clear: Collection[str]
    workers: int | None
    device: str
    progress: Progress


def run_survey(request: Request, pool: Workers) -> Results:
    folder, device = request.folder, resolve_device(request.device)
    with resolved_options(request.given, request.clear, folder, *_earlier(folder)) as options:
        settings = options.settings
        root, planned = plan_recordings(
            request.paths,
            options.deployments,
            Deployment(settings.start_s, settings.end_s),
            settings.sequence,
            RESERVED,
        )
        recordings = [recording for recording, _ in planned]
        settings.check_against({recording.kind for recording in recordings})
        _spare_inputs(options, folder)
        sizes = list(map(_size, recordings))
        workers = request.workers or min(usable_cores(), _workers_worth_starting(recordings, sizes))
        pool.start(workers, partial(warm_up, recordings[0].kind))
        with _threads(workers, pool) as threads:
            glances = glance_at(recordings, settings, options.model is None, pool, threads)
        models = _models(options, recordings, glances, device)
        run = _run_info(request, options, root, recordings, models, device, workers)
        with _claimed(folder) as draft:
            upgrade.migrate_labels(folder)
            finished = FinishedWindows(Cache(folder), _earlier(folder)[1])
            with writing_store(draft, run) as writer:
                _add_facts(writer, options, models)
                meter = _Meter(sizes, request.progress)
                with _resources(pool, run, Cache(folder), finished, recordings, models) as shared:
                    for counted in _counted(shared, planned, models, glances, meter):
                        writer.add(
                            counted.info, counted.frames, counted.observations, counted.windows
                        )
            view = SurveyView(folder, writable=True, store=Store(draft))
            windows = view.store.windows()
            finished.keep_others(windows)
            write_outputs(view)
            view.cache.forget(windows)
    for sentence in view.set_aside():
        logging.getLogger("fincount").warning("%s", sentence)
    return Results(folder)


def _earlier(folder: Path) -> tuple[RunInfo | None, Store | None]:
    """How the folder's last survey was made, and its store unless that is of format 1."""
    if (folder / store.FILE_NAME).is_file():
        earlier = Store(folder / store.FILE_NAME)
        return earlier.run, earlier
    if _is_ours(folder) and (path := folder / run_info.FILE_NAME).is_file():
        return RunInfo.from_json(path, path.read_bytes()), None
    return None, None


def _is_ours(folder: Path) -> bool:
    begun = any((folder / each.FILE_NAME).is_file() for each in (cache, label_store))
    return begun or upgrade.is_results_folder(folder)


def _spare_inputs(options: Options, folder: Path) -> None:
    sheet = options.deployments
    if isinstance(sheet, str | os.PathLike):
        path = Path(sheet).resolve()
        if path.parent == folder.resolve() and path.name.lower() in FILE_NAMES:
            raise InputError(sheet, "the results have a file of that name; rename it or move it")


def _size(recording: Recording) -> int:
    total = len(recording.paths)
    for path in recording.paths:
        with suppress(OSError):
            total += path.stat().st_size
    return total


def _workers_worth_starting(recordings: list[Recording], sizes: list[int]) -> int:
    by_size = 1 + sum(sizes) // _BYTES_PER_WORKER
    if all(recording.traits.file_is_frame for recording in recordings):
        return min(by_size, sum(len(recording.paths) for recording in recordings))
    return by_size


def _models(
    options: Options, recordings: list[Recording], glances: dict[str, Glance], device: str
) -> dict[str, tuple[str, ModelChoice]]:
    """Each recording's model, with its key in run.json."""
    wanted: dict[str, tuple[str, PathName]] = {
        each.name: (_RENDERED, "sonar")
        if glances[each.name].rendered_sonar and not options.model
        else (each.kind, options.model or each.traits.model)
        for each in recordings
    }
    choices = {model: choose_model(model, device) for _, model in set(wanted.values())}
    return {name: (key, choices[model]) for name, (key, model) in wanted.items()}


def _run_info(
    request: Request,
    options: Options,
    root: Path,
    recordings: list[Recording],
    models: dict[str, tuple[str, ModelChoice]],
    device: str,
    workers: int,
) -> RunInfo:
    run = RunInfo(
        run_info.FORMAT_VERSION,
        __version__,
        {key: ModelUsed(each.card.name, each.sha256, each.card) for key, each in models.values()},
        options.settings,
        device,
        workers,
        [path_text(path.absolute()) for path in request.paths],
        None,
        *both_ways(root, request.folder),
        {recording.name: recording.kind for recording in recordings},
    )
    if isinstance(options.deployments, str | os.PathLike) and not options.sheet_is_copy:
        full, beside = both_ways(Path(options.deployments), request.folder)
        run = replace(run, deployments=full, deployments_from_results=beside)
    if options.model in BUNDLED:
        return replace(run, model=str(options.model))
    if options.model:
        full, beside = both_ways(next(iter(models.values()))[1].path, request.folder)
        run = replace(run, model=full, model_from_results=beside)
    return run


def _add_facts(
    writer: StoreWriter, options: Options, models: dict[str, tuple[str, ModelChoice]]
) -> None:
    if (sheet := options.deployments) is not None:
        writer.add_fact(SHEET, sheet_bytes(sheet))
        if isinstance(sheet, str | os.PathLike):
            writer.add_fact(f"{SHEET} name", path_text(Path(sheet).name).encode())
    chosen = dict.fromkeys(model for _, model in models.values())
    examples = TaxonExamples.concatenate([read_examples(model.path) for model in chosen])
    writer.add_fact("taxa", examples.pack())
    for model in chosen:
        writer.add_fact(f"learned:{model.sha256}", " ".join(learned_frames(model.path)).encode())


@contextmanager
def _resources(
    pool: Workers,
    run: RunInfo,
    cache: Cache,
    finished: FinishedWindows,
    recordings: list[Recording],
    models: dict[str, tuple[str, ModelChoice]],
) -> Iterator[tuple[Resources, Executor]]:
    """What counting needs, and threads for the recordings that are counted side by side."""
    needed = list(dict.fromkeys((each.kind, models[each.name][1]) for each in recordings))
    with (
        _threads(run.workers, pool) as dispatch,
        _threads(run.workers + 1, pool) as by_recording,
        closing(pool),
    ):
        for kind, model in needed:
            reader_of(kind)  # Its reader loads here too, while the workers start.
            # A damaged model is refused now, and not by every recording in turn.
            pool.run(_LOADING_S, warm_up, kind, model)
        yield Resources(run.settings, cache, finished, pool, dispatch), by_recording


def _counted(
    resources: tuple[Resources, Executor],
    planned: list[Planned],
    models: dict[str, tuple[str, ModelChoice]],
    glances: dict[str, Glance],
    meter: _Meter,
) -> Iterator[Counted]:
    shared, by_recording = resources

    def count(number: int) -> Counted:
        recording, deployment = planned[number]
        model, advance = models[recording.name], meter.for_recording(number, recording.name)
        counted = count_recording(shared, recording, deployment, model, advance, len(planned))
        return to_scale(counted, glances[recording.name].fan, shared.settings.scale_m)

    # Finished recordings wait in memory for those before them, so few may run ahead.
    counted = by_recording.map(count, range(len(planned)), buffersize=2 * shared.workers.count + 2)
    if any(recording.traits.timed for recording, _ in planned):
        # Linking needs these at the end, when no other work would hide their slow loading.
        for module in ("scipy.spatial", "scipy.sparse.csgraph"):
            import_module(module)
    return counted


@contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    """Have the results folder to ourselves, and a place for the draft of its store."""
    taken = [name for name in _NEVER_REPLACED.split() if (folder / name).exists()]
    if taken and not _is_ours(folder):
        raise InputError(
            folder / taken[0], "it is not from a fincount survey; choose another folder"
        )
    draft = folder / _DRAFT
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=2):
            try:
                yield draft
            finally:
                draft.unlink(missing_ok=True)
    except Timeout:
        raise InputError(folder, "another survey is writing to it") from None
    except OSError as error:
        raise InputError(folder, f"the results could not be written ({describe(error)})") from error
    except InputError as error:
        if Path(error.path) not in (draft, folder / cache.FILE_NAME):
            raise
        raise InputError(error.path, f"the results could not be written ({error.cause})") from error


@contextmanager
def _threads(count: int, workers: Workers) -> Iterator[Executor]:
    """Threads that wait on the workers. Closing those is what lets them end at once."""
    threads = ThreadPoolExecutor(count)
    try:
        yield threads
    except BaseException:
        workers.close()
        raise
    finally:
        threads.shutdown(cancel_futures=True)


class _Meter:
    """Progress by bytes, which are known before any file is opened."""

    def __init__(self, sizes: list[int], progress: Progress) -> None:
        self._sizes, self._total, self._progress = sizes, sum(sizes), progress
        self._done, self._lock = 0.0, threading.Lock()

    def for_recording(self, number: int, name: str) -> Callable[[float], None]:
        def advance(share: float) -> None:
            with self._lock:
                self._done += share * self._sizes[number]
                self._progress(min(1.0, self._done / self._total), name)

        return advance
