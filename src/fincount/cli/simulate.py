from pathlib import Path
from typing import Annotated

from typer import Option

from fincount.cli.console import Seed, progress_bar, say


def simulate(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")],
    frames: Annotated[int, Option(min=1, help="Labelled frames in all.")] = 600,
    recordings: Annotated[
        int | None,
        Option(
            min=1,
            help="Scenes to spread them over. By default 30 frames each, or 600.",
        ),
    ] = None,
    river: Annotated[
        bool, Option("--river", help="Fish that pass one by one, in place of schools.")
    ] = False,
    bed: Annotated[
        list[Path] | None, Option(help="A real sonar recording to lay the fish over. Repeatable.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write simulated sonar recordings and their labels."""
    from fincount.simulate.recordings import simulate

    with progress_bar() as progress:
        labels = simulate(output, frames, seed, recordings, progress, river=river, beds=bed or ())
    say(f"Simulated {frames:,} frames. Labels: {labels}")
