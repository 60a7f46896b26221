"""The text of spreadsheet cells. Users' text is kept from running as a formula."""

import re
from datetime import datetime, time, timedelta

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")


def escape_cell(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_encoding(text: str) -> str:
    """Excel reads UTF-8 only after a byte-order mark, which plain ASCII is better off without."""
    return "utf-8" if text.isascii() else "utf-8-sig"


def cell_text(value: object) -> str:
    """A workbook's or a DataFrame's value as a person would type it."""
    match value:
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time() and not value.tzinfo:
            return value.date().isoformat()
        case datetime():
            return value.isoformat()
        case time():
            return cell_text(datetime.combine(datetime.min, value) - datetime.min)
        case timedelta():
            minutes, seconds = divmod(abs(value.total_seconds()), 60)
            clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
            return "-" * (value < timedelta()) + clock.removesuffix(".000")
    return str(value)
