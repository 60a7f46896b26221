"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share of the work that is done and a few words on the current step."""


def no_progress(done: float, step: str) -> None:
    """The `Progress` of a caller who is not watching."""
