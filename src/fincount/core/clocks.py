"""Time zones, times in file names, and timestamps that are right across daylight saving."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np

from fincount.core.arrays import Floats, Texts
from fincount.core.errors import FincountError

if TYPE_CHECKING:
    import pandas as pd

_OFFSET = re.compile(r"(?:utc|gmt)?([+-]?)(0?\d|1[0-4])(?::?([0-5]\d)(?::00)?|[.,](\d+))?h?")
# 9.5 is a decimal, and 9.30 can only be meant as hours and minutes.
_MINUTES_OF_FRACTION = {"": 0, "25": 15, "5": 30, "75": 45, "3": 30, "45": 45}
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_ T]{0,3}"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\.?(\d{3}))?(?!\d)(?: ?(Z|AM|PM)(?![a-z]))?",
    re.IGNORECASE,
)


@cache
def parse_zone(text: str) -> tzinfo:
    """A zone from a name such as `Europe/Oslo`, or an offset such as `+10:00`, `9.5` or `Z`."""
    plain = "".join(text.lower().replace("\N{MINUS SIGN}", "-").split())
    if plain in ("z", "utc", "gmt"):
        return UTC
    if offset := _OFFSET.fullmatch(plain):
        sign, hours, minutes, fraction = offset.groups("")
        if (part := _MINUTES_OF_FRACTION.get(fraction.rstrip("0"))) is not None:
            span = timedelta(hours=int(hours), minutes=int(minutes or part))
            return timezone(-span if sign == "-" else span)
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(text)
    # Listing the zones is slow, so it is left for names in another letter case.
    for name in available_timezones() if "/" in text else ():
        if name.lower().replace("_", "") == plain.replace("_", ""):
            return ZoneInfo(name)
    raise FincountError(f"{text!r} is not a time zone such as Europe/Oslo, +10:00 or 9.5")


def time_in_name(name: str) -> datetime | None:
    """The date and time in a file name such as `2024-07-01_060000.mp4`."""
    if not (found := _IN_NAME.search(name)):
        return None
    year, month, day, hour, minute, second, millis = (int(n or 0) for n in found.groups()[:7])
    mark = (found[8] or "").upper()
    if mark in ("AM", "PM"):
        hour = hour % 12 + 12 * (mark == "PM")
    try:
        zone = UTC if mark == "Z" else None
        return datetime(year, month, day, hour, minute, second, millis * 1000, zone)
    except ValueError:
        return None


def timestamps(clock: datetime | None, seconds: Floats) -> pd.DatetimeIndex:
    """The instants `seconds` after `clock`, in its zone. NaT where either is unknown."""
    import pandas as pd

    if clock is None:
        return pd.DatetimeIndex(np.full(len(seconds), np.datetime64("NaT", "us")))
    # Added in UTC, since a wall clock skips or repeats an hour twice a year.
    start = clock.astimezone(UTC).replace(tzinfo=None) if clock.tzinfo else clock
    elapsed = np.round(np.asarray(seconds, float) * 1e6).astype("timedelta64[us]")
    times = pd.DatetimeIndex(np.datetime64(start, "us") + elapsed)
    return times.tz_localize(UTC).tz_convert(clock.tzinfo) if clock.tzinfo else times


def iso_texts(times: pd.DatetimeIndex) -> Texts:
    """Each as `2024-03-02T09:30:00.000+10:00`, without the offset if there is no zone, or None."""
    wall = times.tz_localize(None).to_numpy()
    texts: Texts = np.datetime_as_string(wall, "ms").astype(object)
    if times.tz is not None:
        offsets = np.nan_to_num((wall - times.tz_convert(None).to_numpy()) / np.timedelta64(1, "m"))
        for minutes in np.unique(offsets).astype(int).tolist():
            suffix = "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60))
            texts[offsets == minutes] += suffix
    texts[np.isnat(wall)] = None
    return texts
