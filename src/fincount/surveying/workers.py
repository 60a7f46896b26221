"""Where jobs run: in worker processes of our own, or on an executor that the caller brings."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from queue import LifoQueue
from typing import Any, Protocol

from loky import ProcessPoolExecutor

from fincount.core.errors import FincountError
from fincount.core.system import keep_freed_memory

# A worker is one thread of work. Libraries that start more would fight the other workers.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)
# loky takes 300 MB of growth for a leak, and a worker grows that much on one large video.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}


class JobLost(FincountError):
    """A job took its process down, or never came back."""


class Workers(Protocol):
    count: int

    def start(self, count: int, warm_up: Callable[[], None]) -> None:
        """Grow to `count` workers, before any job is run. New processes call `warm_up` first."""

    def run[T](self, timeout_s: float, job: Callable[..., T], *arguments: Any) -> T:
        """Block until the job is done. Call it from several threads to use several workers."""

    def close(self) -> None: ...


class Processes:
    """Each process has a pool to itself, so a decoder that crashes or hangs costs only its job."""

    def __init__(self) -> None:
        self.count = 0
        self._lock, self._closed = threading.Lock(), False
        self._all: list[ProcessPoolExecutor] = []
        # The warmest worker is on top, so a job never waits for one that is still starting.
        self._idle: LifoQueue[ProcessPoolExecutor] = LifoQueue()

    def start(self, count: int, warm_up: Callable[[], None]) -> None:
        old = [self._idle.get() for _ in range(self.count)]
        new = [self._new_process() for _ in range(self.count, count)]
        for pool in new:
            pool.submit(warm_up)
        for pool in new + old:
            self._idle.put(pool)
        self.count = len(new + old)

    def run[T](self, timeout_s: float, job: Callable[..., T], *arguments: Any) -> T:
        pool = self._idle.get()
        try:
            if self._closed:
                raise CancelledError
            result: T = pool.submit(job, *arguments).result(timeout_s)
        except (BrokenExecutor, TimeoutError) as error:
            pool.shutdown(kill_workers=True)
            pool = self._new_process()
            fate = "hung" if isinstance(error, TimeoutError) else "crashed"
            raise JobLost(f"the process that was reading it {fate}") from error
        finally:
            self._idle.put(pool)
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._all:
            pool.shutdown(kill_workers=True)

    def _new_process(self) -> ProcessPoolExecutor:
        with self._lock:
            if self._closed:
                raise CancelledError
            # Workers that a killed survey leaves behind time out.
            pool = ProcessPoolExecutor(1, timeout=60, initializer=_prepare_worker, env=_ENVIRONMENT)
            self._all.append(pool)
        return pool


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    keep_freed_memory(megabytes=256)


class Borrowed:
    """An executor that someone else runs, and that must see to lost workers itself."""

    def __init__(self, executor: Executor) -> None:
        self._executor, self.count, self._closed = executor, 0, False

    def start(self, count: int, warm_up: Callable[[], None]) -> None:
        self.count = count

    def run[T](self, timeout_s: float, job: Callable[..., T], *arguments: Any) -> T:
        if self._closed:
            raise CancelledError
        return self._executor.submit(job, *arguments).result()

    def close(self) -> None:
        self._closed = True
