from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import progress_bar, say
from fincount.cli.labels import FishClasses, NoiseClasses, Unvisited, load


def adapt(
    labels: Annotated[
        list[Path], Argument(metavar="RESULTS|LABELS...", help="A results folder, or labels.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a model file, and change no survey.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", help="The model to start from: camera, sonar or a file.")
    ] = None,
    off: Annotated[
        bool, Option("--off", help="Go back to the unadapted model, and keep the corrections.")
    ] = False,
    fish_classes: FishClasses = None,
    noise_classes: NoiseClasses = None,
    unvisited: Unvisited = None,
) -> None:
    """Score a survey again from its own labels, or write a model that has learned from labels."""
    choices = fish_classes, noise_classes, unvisited
    sources = [load(path, *choices) if output and any(choices) else path for path in labels]
    with progress_bar() as progress:
        done = fincount.adapt(sources, output, start=start, off=off, progress=progress)
    if off:
        say("The counts are the unadapted model's again, with your corrections.")
    else:
        say(f"Learned from {done.frames:,} labelled frame{'s' * (done.frames != 1)}.")
    if done.held_back:
        say(
            f"Mean error on {done.held_back:,} held-back frame{'s' * (done.held_back != 1)}: "
            f"{done.error_before:.2f} fish before, {done.error_after:.2f} after."
        )
    say(f"Report: {done.results.report}" if done.results else f"Wrote {done.path}")
