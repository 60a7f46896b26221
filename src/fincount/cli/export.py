from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import Overwrite, say


def export(
    results: Annotated[Path, Argument(help="A results folder.")],
    format_: Annotated[
        str,
        Option(
            "--format",
            help="clips, overlay, maxn, checkem, via, coco, yolo, viame, megadetector or arisfish.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The file or folder to write.")],
    species: Annotated[
        Path | None, Option(help="checkem: a sheet of family, genus and species.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cut out the stretches with fish, or hand results to another tool."""
    path = fincount.export(results, format_, output, species=species, overwrite=overwrite)
    say(f"Wrote {path}")
