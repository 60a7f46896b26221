from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fincount.cli.console import TrainingDevice, numbers, progress_bar, say, show_table
from fincount.cli.train import Backbone, External, Size, Steps, Unlabelled

_SHOWN = {
    "tarling": ["row", "trials", "mae", "rmse", "published_mae", "published_rmse"],
    "xfish": [
        "row",
        "trials",
        "false_positive_rate",
        "false_negative_rate",
        "auc",
        "published_auc",
    ],
}


def reproduce(
    paper: Annotated[str, Argument(help="tarling or xfish.")],
    data: Annotated[Path, Argument(help="The paper's download, or any label set.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for runs and tables.")],
    trials: Annotated[int, Option(min=1, help="Runs of each row.")] = 1,
    minutes: Annotated[float | None, Option(help="Fit each run into this time.")] = None,
    steps: Steps = None,
    row: Annotated[list[str] | None, Option(help="Run only this row. May be repeated.")] = None,
    backbone: Backbone = None,
    size: Size = None,
    learning_rate: Annotated[
        float | None, Option(min=0, max=1, help="In place of the paper's, for short runs.")
    ] = None,
    freeze: Annotated[
        int | None, Option(min=1, help="Leave this many of the backbone's stages untrained.")
    ] = None,
    unlabelled: Unlabelled = None,
    external: External = None,
    start: Annotated[
        Path | None, Option("--from", help="A Tarling sonar model, for Table 3's transfer row.")
    ] = None,
    device: TrainingDevice = "auto",
) -> None:
    """Run a paper's experiments, with our default beside them."""
    from fincount.papers.reproduce import reproduce
    from fincount.papers.study import Scale

    with progress_bar() as progress:
        table = reproduce(
            paper,
            data,
            output,
            Scale(minutes, steps, backbone, numbers(size, "x", "WxH", int), learning_rate, freeze),
            trials=trials,
            rows=row,
            unlabelled=unlabelled,
            external=external,
            start=start,
            device=device,
            progress=progress,
        )
    shown = table[_SHOWN[paper]]
    show_table(_SHOWN[paper], shown.astype(object).where(shown.notna(), None).to_numpy().tolist())
    say(f"\nTables and figures: {output}")
