"""Names as people and file systems spell them."""

import unicodedata
from collections.abc import Iterable, Sequence


def fold(name: str) -> str:
    """The form in which names are compared: without letter case or spare spaces, and in one
    Unicode form, since macOS stores an accent apart from its letter."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """Map each name to the first spelling of it: `Bream` and `bream` both give `Bream`."""
    first: dict[str, str] = {}
    return {
        name: first.setdefault(fold(name), unicodedata.normalize("NFC", name)) for name in names
    }


def some_of(names: Sequence[str], shown: int = 3) -> str:
    """A list for a message, such as `a, b, c and 12 more`."""
    return ", ".join(names[:shown]) + f" and {len(names) - shown:,} more" * (len(names) > shown)
