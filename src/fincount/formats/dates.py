"""Dates and times of day as people type them."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from dateutil import parser

# A part that is left out takes a default, and two defaults show that it was.
_DEFAULTS = datetime(2001, 1, 1, 0, 0), datetime(2004, 3, 3, 3, 3)
# A cell that has lost its format holds Excel's days since this one, here from 1954 to 2119.
_EXCEL_DAY_0 = datetime(1899, 12, 30)
_EXCEL_DATE = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_EXCEL_TIME = re.compile(r"0[.,]\d{3,}")
_SHARE_OF_DAY = re.compile(r"0([.,]\d+)?")

type Cells = tuple[str, ...]
"""A date and a time of day, in one cell or in two."""


def parse_moments(column: Iterable[Cells]) -> dict[Cells, datetime]:
    """The moments that are clear. `01/02/2024` is so only beside a date such as `13/02/2024`."""
    readings = {cells: [_parse(cells, first) for first in (True, False)] for cells in set(column)}
    orders = {
        bool(day_first)
        for day_first, month_first in readings.values()
        if bool(day_first) != bool(month_first)
    }
    moments = {}
    for cells, (day_first, month_first) in readings.items():
        if len(possible := {day_first, month_first} - {None}) == 1:
            moments[cells] = possible.pop()
        elif len(orders) == 1:
            moments[cells] = day_first if True in orders else month_first
    return {cells: moment for cells, moment in moments.items() if moment}


def has_time_of_day(cell: str) -> bool:
    return ":" in cell or bool((serial := _EXCEL_DATE.fullmatch(cell)) and serial[1])


def _from_excel(days: str) -> datetime:
    return _EXCEL_DAY_0 + timedelta(seconds=round(float(days.replace(",", ".")) * 86_400))


def _parse(cells: Cells, day_first: bool) -> datetime | None:
    date, *clock = cells
    # 0.25 is 00:25 on a field sheet, and six o'clock beside Excel's date.
    is_share = _SHARE_OF_DAY if _EXCEL_DATE.fullmatch(date) else _EXCEL_TIME
    clock = [
        f"{_from_excel(cell):%H:%M:%S}" if is_share.fullmatch(cell) else cell for cell in clock
    ]
    if serial := _EXCEL_DATE.fullmatch(date):
        date = _from_excel(date).strftime("%Y-%m-%d %H:%M:%S" if serial[1] else "%Y-%m-%d")
    # A workbook gives a date as its midnight, and field sheets write 8:19 as 0819.
    clock = [re.sub(r"^(\d\d?)[.h]?(\d\d)$", r"\1:\2", cell) for cell in clock]
    text = " ".join([re.sub(r"[ T]00?:00(:00)?$", "", date) if clock else date, *clock])
    numbers = re.match(r"(\d\d?)([-/.])(\d\d?)\2", text)
    if numbers and int(numbers[3 if day_first else 1]) > 12:
        return None
    # With dots the day always comes first, and after a year it never does.
    day_first = bool(numbers and (day_first or numbers[2] == "."))
    try:
        first, second = (parser.parse(text, default=d, dayfirst=day_first) for d in _DEFAULTS)
    except ValueError, OverflowError:
        return None
    return first if first.replace(minute=0) == second.replace(minute=0) else None
