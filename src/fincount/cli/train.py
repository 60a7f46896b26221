from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import Seed, TrainingDevice, numbers, progress_bar, say, show_table
from fincount.cli.labels import FishClasses, NoiseClasses, Unvisited, load

if TYPE_CHECKING:
    from fincount.training.package import Trained

Backbone = Annotated[str | None, Option(help="A timm model in place of the recipe's own.")]
Size = Annotated[str | None, Option(metavar="WxH", help="The size at which frames are seen.")]
Unlabelled = Annotated[Path | None, Option(help="Footage without labels, to rank.")]
External = Annotated[Path | None, Option(help="Outside pictures, in fish and no_fish folders.")]
Steps = Annotated[int | None, Option(help="Fit the schedule into this many steps.")]


def train(
    labels: Annotated[list[Path], Argument(help="Label sets. The first matters most.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    start: Annotated[str | None, Option("--from", help="A model to adapt.")] = None,
    minutes: Annotated[
        float | None, Option(help="Fit the schedule into this time. By default, at most 20.")
    ] = None,
    steps: Steps = None,
    recipe: Annotated[
        str, Option(help="default, tarling, xfish or a variant of them.")
    ] = "default",
    seed: Seed = 0,
    unlabelled: Unlabelled = None,
    external: External = None,
    backbone: Backbone = None,
    size: Size = None,
    device: TrainingDevice = "auto",
    credit: Annotated[list[str] | None, Option(help="A credit for the model's card.")] = None,
    fish_classes: FishClasses = None,
    noise_classes: NoiseClasses = None,
    unvisited: Unvisited = None,
) -> None:
    """Train a model, or adapt one to your site."""
    sets = [load(path, fish_classes, noise_classes, unvisited) for path in labels]
    with progress_bar() as progress:
        trained = fincount.train(
            sets,
            output,
            start=start,
            minutes=minutes,
            steps=steps,
            recipe=recipe,
            seed=seed,
            unlabelled=unlabelled,
            external=external,
            backbone=backbone,
            size=numbers(size, "x", "WxH", int),
            device=device,
            credits=credit or (),
            progress=progress,
        )
    report(trained, start)


def report(trained: Trained, start: str | None) -> None:
    provenance = trained.card.provenance
    after = provenance.accuracy
    say(f"Trained for {provenance.steps:,} steps on {'; '.join(provenance.data)}.")
    if after["frames"]:
        say(f"\nHeld out: {provenance.held_out}.")
        columns = {"before": trained.before, "after": after} if trained.before else {"": after}
        names = ["frames", "mean_count", "mae", "bias", "auc", "coverage", "interval_width"]
        show_table(["", *columns], ([n, *(c[n] for c in columns.values() if c)] for n in names))
    if (
        trained.before
        and trained.before["mae"] is not None
        and (after["mae"] or 0) > trained.before["mae"]
    ):
        say(f"\nOn those frames, {start} did better. Check the labels, or add more.")
    if not trained.calibrated:
        kept = f"stay those of {start}" if start else "are kept wide"
        say(f"\nToo few frames were held out to calibrate on, so the intervals {kept}.")
    say(f"\nModel: {trained.path}")
