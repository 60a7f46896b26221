"""Users' text in CSV cells, kept from running as a spreadsheet formula."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")


def escape_cell(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_encoding(text: str) -> str:
    """Excel reads UTF-8 only after a byte-order mark, which plain ASCII is better off without."""
    return "utf-8" if text.isascii() else "utf-8-sig"
