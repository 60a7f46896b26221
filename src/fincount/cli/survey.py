from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import fincount
from fincount.cli.console import Device, numbers, progress_bar, say, show_table
from fincount.core.durations import DEFAULT_FPS

_ROWS_SHOWN = 25


def survey(
    inputs: Annotated[list[Path], Argument(help="Videos, stills, sonar files or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The results folder.")],
    model: Annotated[
        str | None, Option(help="camera, sonar or a model file. By default, the footage decides.")
    ] = None,
    fps: Annotated[
        float | None, Option(help=f"Frames to count in each second. By default, {DEFAULT_FPS:g}.")
    ] = None,
    sequence: Annotated[
        bool, Option("--sequence", help="Each folder's stills are consecutive frames.")
    ] = False,
    start: Annotated[
        str | None, Option(help="Skip the footage before this: 90, 5min or 0:05:00.")
    ] = None,
    end: Annotated[str | None, Option(help="Skip the footage from this time on.")] = None,
    deployments: Annotated[Path | None, Option(help="A CSV with a row for each recording.")] = None,
    bin_: Annotated[
        str | None, Option("--bin", help="The length of a row of bins.csv. By default, 1min.")
    ] = None,
    region: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Count only these pixels of each picture.")
    ] = None,
    range_: Annotated[
        str | None, Option("--range", metavar="NEAR:FAR", help="Raw sonar: metres to count.")
    ] = None,
    width: Annotated[float | None, Option(help="Raw sonar: the width to count, in metres.")] = None,
    upstream: Annotated[
        str | None,
        Option(metavar="left|right|up|down", help="Count passage. Upstream is this way."),
    ] = None,
    line: Annotated[
        str | None, Option(metavar="X1,Y1,X2,Y2", help="The counting line. By default, the middle.")
    ] = None,
    scale: Annotated[
        float | None, Option(help="Metres per pixel, for lengths and areas in video.")
    ] = None,
    clear: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Drop a setting that the folder kept, such as model, or all."),
    ] = None,
    workers: Annotated[int | None, Option(help="Processes to use. By default, one a core.")] = None,
    device: Device = "auto",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the work on this Dask scheduler.")
    ] = None,
) -> None:
    """Count the fish in footage, and write tables and a report."""
    with ExitStack() as stack:
        executor = None
        if scheduler:
            from fincount.surveying.cluster import dask_executor

            executor, threads = stack.enter_context(dask_executor(scheduler))
            workers = workers or threads
        results = fincount.survey(
            inputs,
            output,
            model=model,
            fps=fps,
            sequence=sequence or None,
            start=start,
            end=end,
            deployments=deployments,
            bin=bin_,
            region=numbers(region, ",", "X,Y,W,H", int),
            range_m=numbers(range_, ":", "NEAR:FAR", float),
            width_m=width,
            upstream=upstream,
            line=numbers(line, ",", "X1,Y1,X2,Y2", float),
            scale=scale,
            clear=[name for each in clear or () for name in each.split(",")],
            workers=workers,
            device=device,
            executor=executor,
            progress=stack.enter_context(progress_bar()),
        )
    rows = results.records("recordings")
    shown = ["recording", "status", "frames", "maxn", "mean_count", "fish_fraction"]
    show_table(shown, ([row[name] for name in shown] for row in rows[:_ROWS_SHOWN]))
    if len(rows) > _ROWS_SHOWN:
        say(f"and {len(rows) - _ROWS_SHOWN} more, in recordings.csv")
    if passage := [row for row in results.records("passage") if row["net"]]:
        up, down = (sum(int(row[way]) for row in passage) for way in ("upstream", "downstream"))
        say(f"\nPassage: {up:,} upstream and {down:,} downstream, a net of {up - down:,}.")
    troubled = [row for row in rows if row["status"] != "ok"]
    for row in troubled:
        say(f"{row['status']}: {row['message']}", error=True)
    say(f"\nReport: {results.report}")
    nothing_usable = all(row["status"] == "failed" for row in rows)
    raise typer.Exit(2 if nothing_usable else 1 if troubled else 0)
