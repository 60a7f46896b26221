from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import Json, Overwrite, say, show_json

if TYPE_CHECKING:
    from fincount.labels.labelset import LabelSet

_MISSING_SHOWN = 5

LabelFormat = Annotated[
    str | None,
    Option(
        "--format", metavar="NAME", help="The label format, such as coco. By default, detected."
    ),
]
MinScore = Annotated[
    float | None, Option(help="Leave out detections under this score, 0.1 by default.")
]
FishClasses = Annotated[
    list[str] | None, Option(metavar="A,B", help="Other tools' classes that are fish, or all.")
]
NoiseClasses = Annotated[list[str] | None, Option(metavar="A,B", help="Those that are noise.")]
Unvisited = Annotated[
    str | None, Option(metavar="empty|unlabelled", help="What an image without marks means.")
]


def names(options: list[str] | None) -> list[str]:
    return [name.strip() for option in options or () for name in option.split(",") if name.strip()]


def load(
    path: Path,
    fish: list[str] | None,
    noise: list[str] | None,
    unvisited: str | None,
    format: str | None = None,
    min_score: float | None = None,
) -> LabelSet:
    label_set = fincount.read_labels(
        path,
        format=format,
        fish_classes=names(fish),
        noise_classes=names(noise),
        unvisited=unvisited,
        min_score=min_score,
    )
    for problem in label_set.problems:
        say(f"{path}: {problem}", error=True)
    return label_set


def labels(
    path: Annotated[Path, Argument(metavar="LABELS", help="A label file or folder.")],
    format_: LabelFormat = None,
    as_json: Json = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Save as a label CSV.")] = None,
    overwrite: Overwrite = False,
    fish_classes: FishClasses = None,
    noise_classes: NoiseClasses = None,
    unvisited: Unvisited = None,
    min_score: MinScore = None,
) -> None:
    """Summarise a label set, list its problems, or convert it."""
    label_set = load(path, fish_classes, noise_classes, unvisited, format_, min_score)
    if output:
        label_set.write(output, overwrite)
    summary = label_set.summary()
    if as_json:
        show_json(summary)
        return
    del summary["problems"]
    summary["splits"] = (
        ", ".join(f"{n:,} {name}" for name, n in summary["splits"].items()) or "none"
    )
    for name, value in summary.items():
        say(f"{name.replace('_', ' '):22}{value}")
    for file in label_set.missing_files[:_MISSING_SHOWN]:
        say(f"missing: {file}")
