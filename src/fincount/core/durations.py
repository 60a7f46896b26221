"""Lengths of time, as people type them and as they read them."""

import re

from fincount.core.errors import FincountError

DEFAULT_FPS = 3.0

_UNITS = {"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNITS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400}
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:\.\d+)?)")
_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+) ?([a-z]*?)(?:(?<=[a-z]{2})s)?")


def parse_duration(value: str | float) -> float:
    """Seconds from 90, 90s, 1.5min, 2h, 1:30 or 0:01:30, with an optional sign."""
    text = str(value).strip().lower()
    sign = -1 if text.startswith("-") else 1
    text = text.lstrip("+-")
    # 1,5 is a decimal. 1,500 might be thousands, so it is refused.
    text = re.sub(r",(?!\d{3}(?!\d))", ".", text)
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return sign * (hours * 3600 + minutes * 60 + seconds)
    if (amount := _AMOUNT.fullmatch(text)) and amount[2] in _UNITS:
        return sign * float(amount[1]) * _UNITS[amount[2]]
    raise FincountError(f"{value!r} is not a time such as 90, 90s, 1.5min, 2h, 1:30 or 0:01:30")


def clock_text(seconds: float) -> str:
    # Rounded first, or 60 frames of 333,333 microseconds would last 19 seconds.
    minutes, whole = divmod(int(round(seconds, 2)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{whole:02d}" if hours else f"{minutes}:{whole:02d}"
