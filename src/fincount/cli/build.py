from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import TrainingDevice, progress_bar
from fincount.cli.train import report


def build(
    recipe: Annotated[Path, Argument(help="A recipe file, such as recipes/camera.toml.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    data: Annotated[
        Path | None, Option(help="Where the recipe's paths start. By default, its own folder.")
    ] = None,
    device: TrainingDevice = "auto",
) -> None:
    """Build the model that a recipe file describes, from ImageNet weights."""
    with progress_bar() as progress:
        trained = fincount.build(recipe, output, data=data, device=device, progress=progress)
    report(trained, None)
