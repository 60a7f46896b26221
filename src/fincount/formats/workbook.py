"""Excel workbooks, as the text that a CSV of the same cells would hold."""

import warnings
from contextlib import closing
from datetime import time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl

from fincount.core.cells import cell_text
from fincount.core.errors import InputError, describe
from fincount.core.system import require_file


def read_worksheets(path: Path, max_bytes: int) -> list[list[list[str]]]:
    """The rows of each visible sheet, starting with the sheet that was open when it was saved."""
    require_file(path)
    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > max_bytes:
                raise ValueError(f"unpacked, it is larger than the limit of {max_bytes >> 30} GiB")
        # openpyxl warns of styles and drop-down lists, which it would lose only by saving.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets.sort(key=lambda sheet: sheet is not book.active)
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs state too few rows.
            return [[list(map(_shown, row)) for row in sheet.iter_rows()] for sheet in sheets]
    except Exception as error:  # openpyxl lets the errors of zip and XML parsers through.
        raise InputError(path, f"it cannot be read as a workbook ({describe(error)})") from error


def _shown(cell: Any) -> str:
    text = cell_text(cell.value)
    if isinstance(cell.value, time | timedelta):
        # Excel takes a typed 1:05 for hours. It must stay as typed, since minutes may be meant.
        shown = cell.number_format.lower()
        if "s" not in shown and "am/pm" not in shown:
            return text.removesuffix(":00")
    return text
