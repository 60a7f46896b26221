"""Survey footage and write a results folder.

This module imports little, so that the first worker can load its libraries while we load ours.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from fincount.core.durations import DEFAULT_FPS, parse_duration
from fincount.core.errors import FincountError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.surveying.workers import Borrowed, Processes, Workers

if TYPE_CHECKING:
    from fincount.results.results import Results


def survey(
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    model: PathName | None = None,
    fps: float = DEFAULT_FPS,
    sequence: bool = False,
    start: str | float = 0,
    end: str | float | None = None,
    deployments: PathName | None = None,
    bin: str | float = "1min",
    region: tuple[int, int, int, int] | None = None,
    range_m: tuple[float, float] | None = None,
    width_m: float | None = None,
    workers: int | None = None,
    device: str = "auto",
    executor: Executor | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Count the fish in files or folder trees, and write tables and a report to `output`.

    A file that cannot be read is marked in `Results.recordings`, and the rest go on. Calling again
    with the same `output` redoes only what is new, changed or unfinished. With an `executor`,
    `workers` is the number of jobs that it is given at a time.
    """
    if workers is not None and workers < 1:
        raise FincountError("there must be at least one worker")
    bin_s, start_s = parse_duration(bin), parse_duration(start)
    end_s = None if end is None else parse_duration(end)
    paths = [Path(each) for each in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    pool: Workers = Borrowed(executor) if executor else Processes()
    with closing(pool):
        pool.staff(1, _load_libraries)
        from fincount.results.settings import Settings
        from fincount.surveying.run import conduct

        return conduct(
            pool,
            paths,
            Path(output),
            Settings(fps, sequence, bin_s, start_s, end_s, region, range_m, width_m),
            model=model,
            deployments=deployments,
            workers=workers,
            device=device,
            progress=progress,
        )


def _load_libraries() -> None:
    import_module("fincount.surveying.jobs")
