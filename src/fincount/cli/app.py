"""The `fincount` command."""

import gc
import io
import logging
import sys
from typing import Annotated

import typer

from fincount.cli import (
    adapt,
    build,
    demo,
    evaluate,
    export,
    labels,
    reproduce,
    review,
    simulate,
    survey,
    train,
)
from fincount.cli.console import Notices, say
from fincount.core.errors import FincountError, describe
from fincount.core.version import __version__

_EXTRAS = dict.fromkeys(["torch", "timm", "onnx", "onnx_ir", "safetensors"], "train")
_EXTRAS["distributed"] = "cluster"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    survey.survey,
    review.review,
    adapt.adapt,
    export.export,
    labels.labels,
    train.train,
    build.build,
    evaluate.evaluate,
    reproduce.reproduce,
    simulate.simulate,
    demo.demo,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"fincount {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find and count fish in underwater video, stills and imaging sonar."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logging.getLogger("fincount").addHandler(Notices())
    try:
        app(prog_name="fincount")
    except FincountError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {describe(error)}" if error.filename else describe(error))
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        # Not by name, which would have pip look in an index that may hold another package.
        _fail(f'this needs the {extra} extra; install ".[{extra}]" as the README describes')
    finally:
        gc.freeze()  # Or Python's exit searches every library's objects for cycles.


def _fail(message: str) -> None:
    say(f"Error: {message}", error=True)
    sys.exit(2)
