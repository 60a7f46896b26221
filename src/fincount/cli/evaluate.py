from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import Json, progress_bar, say, show_json, show_table
from fincount.cli.labels import FishClasses, NoiseClasses, Unvisited, load

_BY_GROUP = {
    "by_count": ["frames", "mae", "bias", "coverage", "interval_width"],
    "by_site": ["frames", "mean_count", "mae", "bias", "auc", "coverage"],
}


def evaluate(
    model: Annotated[str, Argument(help="camera, sonar or a model file.")],
    labels: Annotated[Path, Argument(help="A label file or folder.")],
    split: Annotated[
        str | None, Option(help="train, val, test or all. By default test, if there is one.")
    ] = None,
    stills: Annotated[bool, Option("--stills", help="Judge frames without neighbours.")] = False,
    worst: Annotated[Path | None, Option(help="Draw the worst frames into this folder.")] = None,
    as_json: Json = False,
    fish_classes: FishClasses = None,
    noise_classes: NoiseClasses = None,
    unvisited: Unvisited = None,
) -> None:
    """Measure a model against labels."""
    label_set = load(labels, fish_classes, noise_classes, unvisited)
    with progress_bar() as progress:
        metrics = fincount.evaluate(
            model, label_set, split=split, stills=stills, worst=worst, progress=progress
        ).metrics
    if as_json:
        show_json(metrics)
        return
    figures = {name: value for name, value in metrics.items() if not isinstance(value, dict)}
    figures |= {f"game_{level}": value for level, value in metrics["game"].items()}
    show_table(["model", figures.pop("model")], figures.items())
    for group, names in _BY_GROUP.items():
        if metrics[group]:
            say("")
            rows = ([key, *(row[name] for name in names)] for key, row in metrics[group].items())
            show_table([group.removeprefix("by_"), *names], rows)
