from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fincount
from fincount.cli.console import say


def export(
    results: Annotated[Path, Argument(help="A results folder.")],
    format_: Annotated[str, Option("--format", help="clips, overlay, via, viame or megadetector.")],
    output: Annotated[Path, Option("--output", "-o", help="The file or folder to write.")],
) -> None:
    """Cut out the stretches with fish, or hand results to another tool."""
    say(f"Wrote {fincount.export(results, format_, output)}")
