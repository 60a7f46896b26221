"""The steps of a survey, from a list of paths to a finished results folder."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from fincount.core.cells import csv_encoding
from fincount.core.deployment import Deployment
from fincount.core.errors import InputError
from fincount.core.progress import Progress
from fincount.core.system import PathName, path_text, relative_name, replacing, usable_cores
from fincount.core.version import __version__
from fincount.labels import store
from fincount.media.files import Kind, reader_of
from fincount.media.fingerprint import fingerprint
from fincount.model.file import frame_key, learned_frames
from fincount.model.runtime import resolve_device
from fincount.results import results
from fincount.results.output import publish
from fincount.results.report.page import Exhibit
from fincount.results.results import ModelUsed, Results, Run, is_results_folder
from fincount.results.settings import Settings
from fincount.results.store import add_details, writing_details
from fincount.results.summary import Summary, make_exhibit, summarise
from fincount.results.tables import COLUMNS, writing_tables
from fincount.surveying.cache import Cache, identity
from fincount.surveying.counting import Crew
from fincount.surveying.deployments import plan_recordings
from fincount.surveying.devices import choose_model
from fincount.surveying.discover import Recording
from fincount.surveying.jobs import ModelChoice, warm_up
from fincount.surveying.recording import Counted, count_recording
from fincount.surveying.workers import Workers

_BYTES_PER_WORKER = 200_000
_LOADING_S = 600


def conduct(
    pool: Workers,
    paths: list[Path],
    folder: Path,
    settings: Settings,
    *,
    model: PathName | None,
    deployments: PathName | None,
    workers: int | None,
    device: str,
    progress: Progress,
) -> Results:
    device = resolve_device(device)
    default, reserved = Deployment(settings.start_s, settings.end_s), set().union(*COLUMNS.values())
    root, planned = plan_recordings(paths, deployments, default, settings.sequence, reserved)
    recordings, windows = [r for r, _ in planned], {r.name: window for r, window in planned}
    settings.check_against({recording.kind for recording in recordings})
    models = _models(model, recordings, device)
    sizes = [
        sum((identity(p) or (0,))[0] + 1 for part in r.parts for p in part.paths)
        for r in recordings
    ]
    workers = workers or min(usable_cores(), _workers_worth_starting(recordings, sizes))
    run = Run(
        results.FORMAT_VERSION,
        __version__,
        {kind: ModelUsed(each.card.name, each.sha256, each.card) for kind, each in models.items()},
        settings,
        device,
        workers,
        [path_text(path.absolute()) for path in paths],
        path_text(Path(deployments).absolute()) if deployments else None,
        path_text(root),
        path_text(relative_name(root, folder.resolve())),
        {recording.name: recording.kind for recording in recordings},
    )
    meter = _Meter(sum(sizes), progress)
    with _claimed(folder), ExitStack() as stack:
        cache = stack.enter_context(closing(Cache(folder / results.CACHE)))
        # Closing the workers comes first, which is what lets these threads end at once.
        dispatch, by_recording = (stack.enter_context(_threads(n)) for n in (workers, workers + 1))
        pool.staff(workers, partial(warm_up, *next(iter(models.items()))))
        crew = Crew(settings, cache, stack.enter_context(closing(pool)), dispatch)
        for kind, each in models.items():
            reader_of(kind)  # Its reader loads here too, while the workers start.
            # A damaged model is refused now, and not by every recording in turn.
            pool.run(_LOADING_S, warm_up, kind, each)

        def finish(recording: Recording, size: int) -> tuple[Counted, Summary, Exhibit | None]:
            chosen, advance = models[recording.kind], meter.for_recording(recording.name, size)
            counted = count_recording(crew, recording, windows[recording.name], chosen, advance)
            threshold = chosen.card.calibration.threshold(stills=counted.duration_s is None)
            summary = summarise(counted, threshold, settings.bin_s)
            return counted, summary, make_exhibit(counted, summary, len(recordings))

        own_columns = list(windows[recordings[0].name].columns)
        encoding = csv_encoding(f"{[part.names for r in recordings for part in r.parts]}{windows}")
        with (
            replacing(folder / results.RUN) as run_file,
            writing_details(folder) as details,
            writing_tables(folder, encoding, "sonar" in models, own_columns) as tables,
        ):
            for counted, summary, exhibit in by_recording.map(finish, recordings, sizes):
                tables.add(counted, summary)
                add_details(details, counted, exhibit)
            run_file.write_bytes(run.as_json())
        if (folder / store.FILE_NAME).is_file():
            _carry_labels_over(store.ReviewStore(folder), root, models)
        finished = Results(folder)
        publish(finished)
    return finished


def _workers_worth_starting(recordings: list[Recording], sizes: list[int]) -> int:
    by_size = 1 + sum(sizes) // _BYTES_PER_WORKER
    if any(recording.kind != "still" for recording in recordings):
        return by_size
    return min(by_size, sum(len(part.paths) for r in recordings for part in r.parts))


def _models(
    model: PathName | None, recordings: list[Recording], device: str
) -> dict[Kind, ModelChoice]:
    names = {
        r.kind: model or ("sonar" if r.kind in ("sonar", "array") else "camera") for r in recordings
    }
    choices = {name: choose_model(name, device) for name in set(names.values())}
    return {kind: choices[name] for kind, name in names.items()}


def _carry_labels_over(
    reviewed: store.ReviewStore, root: Path, models: dict[Kind, ModelChoice]
) -> None:
    """Note which reviewed frames each model has learned from: those cannot check it."""
    reviewed.follow_footage(root)
    labelled = {
        frame_key(fingerprint(root / file), frame)
        for file, frame, _ in reviewed.accepted_in_any_region()
        if (root / file).is_file()
    }
    reviewed.set_facts(
        {
            f"learned:{m.sha256}": " ".join(labelled & learned_frames(m.path))
            for m in models.values()
        }
    )


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Have the results folder to ourselves, and never overwrite what another program put there."""
    ours = [results.RUN, results.REPORT, *(f"{name}.csv" for name in COLUMNS)]
    if not is_results_folder(folder) and (taken := [n for n in ours if (folder / n).exists()]):
        raise InputError(
            folder / taken[0], "it is not from a fincount survey; choose another folder"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / results.LOCK, timeout=2):
            yield
    except Timeout:
        raise InputError(folder, "another survey is writing to it") from None
    except (OSError, sqlite3.Error) as error:
        raise InputError(folder, f"the results could not be written ({error})") from error


@contextmanager
def _threads(count: int) -> Iterator[Executor]:
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class _Meter:
    """Progress by bytes, which are known before any file is opened."""

    def __init__(self, total: int, progress: Progress) -> None:
        self._total, self._progress = total, progress
        self._done, self._lock = 0.0, threading.Lock()

    def for_recording(self, name: str, size: int) -> Callable[[float], None]:
        def advance(share: float) -> None:
            with self._lock:
                self._done += share * size
                self._progress(min(1.0, self._done / self._total), name)

        return advance
