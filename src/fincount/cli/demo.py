from pathlib import Path
from typing import Annotated

from typer import Option

from fincount.cli.console import progress_bar, say, show_table


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to use.")] = Path(
        "fincount-demo"
    ),
) -> None:
    """Simulate sonar recordings, survey them, and compare with the true counts."""
    from fincount.surveying.demo import run_demo

    with progress_bar() as progress:
        results, frames = run_demo(output, progress)
    say("Simulated sonar, counted by the bundled sonar model:\n")
    show_table(
        ["recording", "time (s)", "true", "estimated", "90% interval"],
        (
            [
                row.file,
                f"{row.time_s:.0f}",
                row.true,
                row.count,
                f"{row.count_low} to {row.count_high}",
            ]
            for row in frames[frames["frame"] % 15 == 0].itertuples()
        ),
    )
    error, mean = (frames["count"] - frames["true"]).abs().mean(), frames["true"].mean()
    say(f"\nMean error over {len(frames)} frames: {error:.1f} fish, at a mean of {mean:.0f}.")
    say(f"Report: {results.report}")
