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

from fincount.core.durations import parse_duration
from fincount.core.errors import FincountError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.surveying.workers import Borrowed, Processes, Workers

if TYPE_CHECKING:
    import pandas as pd

    from fincount.results.results import Results


def survey(
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    model: PathName | None = None,
    fps: float | None = None,
    sequence: bool | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    deployments: PathName | pd.DataFrame | None = None,
    bin: str | float | None = None,
    region: tuple[int, int, int, int] | None = None,
    range_m: tuple[float, float] | None = None,
    width_m: float | None = None,
    upstream: str | None = None,
    line: tuple[float, float, float, float] | None = None,
    scale: float | None = None,
    clear: str | Sequence[str] = (),
    workers: int | None = None,
    device: str = "auto",
    executor: Executor | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Count the fish in files or folder trees, and write tables and a report to `output`.

    A file that cannot be read is marked in `Results.recordings`, and the rest go on. Calling again
    with the same `output` redoes only what is new, changed or unfinished. It keeps the labels, and
    every setting from `model` to `scale` that is neither given nor named in `clear`. In a new
    folder `fps` is 3 and `bin` is a minute. With an `executor`, `workers` is the number of jobs
    that it is given at a time.

    `upstream` is `left`, `right`, `up` or `down`. It counts passage over the middle of the picture,
    or over a `line`, at an `fps` of 10. `scale` is in metres per pixel, and gives lengths.

    >>> results = survey("footage", "results", deployments="drops.csv")
    >>> results.recordings[["recording", "status", "maxn"]]
       recording status  maxn
    0  north.mp4     ok     3
    1  south.mp4     ok     1
    """
    if workers is not None and workers < 1:
        raise FincountError("there must be at least one worker")
    times = {"bin_s": bin, "start_s": start, "end_s": end}
    given = {
        "model": model,
        "deployments": deployments,
        "fps": None if fps is None else float(fps),
        "sequence": sequence,
        "region_xywh": region and tuple(map(int, region)),
        "range_m": range_m and tuple(map(float, range_m)),
        "width_m": None if width_m is None else float(width_m),
        "upstream": upstream and upstream.strip().lower(),
        "line": line and tuple(map(float, line)),
        "scale_m": None if scale is None else float(scale),
        **{name: parse_duration(time) for name, time in times.items() if time is not None},
    }
    paths = [Path(each) for each in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    pool: Workers = Borrowed(executor) if executor else Processes()
    with closing(pool):
        pool.start(1, _load_libraries)
        from fincount.surveying.run import Request, run_survey

        cleared = [clear] if isinstance(clear, str) else clear
        request = Request(paths, Path(output), given, cleared, workers, device, progress)
        return run_survey(request, pool)


def _load_libraries() -> None:
    import_module("fincount.surveying.jobs")
