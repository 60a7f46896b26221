from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fincount
from fincount.cli.console import Json, progress_bar, say, show_json, show_table
from fincount.cli.labels import FishClasses, NoiseClasses, Unvisited, load, names

_BY_GROUP = {
    "by_count": ["frames", "mae", "bias", "coverage", "interval_width"],
    "by_site": ["frames", "mean_count", "mae", "bias", "auc", "coverage"],
}


def evaluate(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL|PREDICTIONS", help="camera, sonar, a model file, or a detector's output."
        ),
    ],
    labels: Annotated[Path, Argument(help="A label file or folder.")],
    against: Annotated[
        str | None, Option(metavar="MODEL|PREDICTIONS", help="A second one to compare it with.")
    ] = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all. By default test, if there is one.")
    ] = None,
    stills: Annotated[bool, Option("--stills", help="Judge frames without neighbours.")] = False,
    worst: Annotated[Path | None, Option(help="Draw the worst frames into this folder.")] = None,
    min_score: Annotated[float, Option(help="Count predictions from this score on.")] = 0.1,
    predicted_classes: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Predicted classes that are fish. By default, all."),
    ] = None,
    as_json: Json = False,
    fish_classes: FishClasses = None,
    noise_classes: NoiseClasses = None,
    unvisited: Unvisited = None,
) -> None:
    """Measure a model, or another detector, against labels."""
    label_set = load(labels, fish_classes, noise_classes, unvisited)
    with progress_bar() as progress:
        evaluation = fincount.evaluate(
            model,
            label_set,
            against=against,
            split=split,
            stills=stills,
            worst=worst,
            min_score=min_score,
            predicted_classes=names(predicted_classes),
            progress=progress,
        )
    if as_json:
        show_json(evaluation.metrics)
    else:
        _show(evaluation.metrics)
    raise typer.Exit(1 if len(evaluation.unread) else 0)


def _show(metrics: dict[str, Any]) -> None:
    figures = {name: value for name, value in metrics.items() if not isinstance(value, dict)}
    figures |= {f"game_{level}": value for level, value in metrics["game"].items()}
    show_table(["model", figures.pop("model")], figures.items())
    for group, shown in _BY_GROUP.items():
        if metrics[group]:
            say("")
            rows = ([key, *(row[name] for name in shown)] for key, row in metrics[group].items())
            show_table([group.removeprefix("by_"), *shown], rows)
    if comparison := metrics.get("comparison"):
        say(f"\nThe 95% intervals are of the difference, from {comparison['clips']} clips.")
        show_table(
            ["figure", metrics["model"], comparison["against"], "difference", "low", "high"],
            (
                [
                    name,
                    each["first"]["value"],
                    each["second"]["value"],
                    *each["difference"].values(),
                ]
                for name, each in comparison["figures"].items()
            ),
        )
