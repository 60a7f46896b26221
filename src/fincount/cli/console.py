"""What the commands share: printing, progress and option parsing."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from fincount.core.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that fincount did not write.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, directml or coreml.")]
TrainingDevice = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed for everything that is random.")]


def say(text: str, error: bool = False) -> None:
    # File names may hold control characters, which a terminal would obey.
    plain = "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
    print(plain, file=sys.stderr if error else sys.stdout, flush=True)


class Notices(logging.Handler):
    """Prints what the library has to tell the user."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), error=True)


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        padded = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        say("  ".join([first.ljust(widths[0]), *padded]).rstrip())


def _cell(value: object) -> str:
    return (
        "-" if value in (None, "") else f"{value:.3f}" if isinstance(value, float) else str(value)
    )


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left on a terminal; elsewhere, a line at each tenth."""
    if not sys.stderr.isatty():
        tenths: set[int] = {0}

        def log(done: float, step: str) -> None:
            if int(done * 10) not in tenths:
                tenths.add(int(done * 10))
                say(f"{done:4.0%}  {step}", error=True)

        yield log
        return

    from rich import progress
    from rich.console import Console

    columns = [
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left  {task.description}", markup=False),
    ]
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, speed_estimate_period=300
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, step: bar.update(
            task, completed=done, description=repr(step[-50:])[1:-1]
        )


def numbers[T](text: str | None, separator: str, form: str, kind: Callable[[str], T]) -> Any:
    """An option such as 8:16.5 as a tuple, with as many parts as `form` has."""
    if text is None:
        return None
    try:
        values = tuple(kind(part) for part in text.lower().split(separator))
    except ValueError:
        values = ()
    if len(values) != len(form.lower().split(separator)):
        raise typer.BadParameter(f"{text!r} is not of the form {form}")
    return values
