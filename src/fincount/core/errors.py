"""The errors that users are meant to read."""

from os import PathLike


class FincountError(Exception):
    """A call that cannot be carried out. The message says why."""


class InputError(FincountError):
    """A file that cannot be used."""

    def __init__(self, path: str | PathLike[str], cause: str | Exception) -> None:
        self.path = path
        self.cause = cause if isinstance(cause, str) else describe(cause)
        super().__init__(path, self.cause)

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def describe(error: BaseException) -> str:
    """The cause of an error, without the file name that libraries repeat in it."""
    if isinstance(error, InputError):
        return error.cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
