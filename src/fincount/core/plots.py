"""What the plots of results, models and predictions share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(given: Axes | None, size_inches: tuple[float, float] = (7, 4)) -> Axes:
    """The `given` axes, or those of a new figure, which a notebook shows by itself."""
    if given is not None:
        return given
    from matplotlib import pyplot  # It takes a second to load.

    return pyplot.subplots(figsize=size_inches, layout="constrained")[1]


def plain(text: str) -> str:
    """Users' text, which Matplotlib would set as mathematics between two dollar signs."""
    return text.replace("$", r"\$")
