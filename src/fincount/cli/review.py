import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fincount.cli.console import say


def review(
    results: Annotated[Path, Argument(help="A results folder.")],
    port: Annotated[int, Option(min=0, max=65535, help="By default, any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    species: Annotated[
        Path | None,
        Option(help="Names to choose from: a plain list, or a sheet of family, genus and species."),
    ] = None,
) -> None:
    """Check and correct a survey on a local page."""
    from fincount.labels.species import keep_species, kept_species, read_species
    from fincount.results.view import SurveyView
    from fincount.review.server import serve

    def announce(address: str) -> None:
        say(f"Review page: {address}\nEvery edit is saved at once. Press Ctrl-C to stop.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    store = SurveyView(results, writable=True).log
    if species:
        keep_species(store, read_species(species))
    serve(results, port, announce, [each.name for each in kept_species(store)])
