"""Tables as people and spreadsheets save them: CSV in any dialect, workbooks and DataFrames."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fincount.core.cells import cell_text, csv_encoding, escape_cell, unescape_cell
from fincount.core.errors import InputError
from fincount.core.names import fold
from fincount.core.system import replacing
from fincount.formats.document import Document

DATAFRAME = Path("DataFrame")
"""Stands in for the file of a table that has none. Names in it are relative to the current
folder."""
UNKNOWN = frozenset({"NA", "N/A", "#N/A", "NAN", "NULL", "NONE"})
_HEADER_WITHIN_ROWS = 30


def column_name(title: str) -> str:
    """`Start (s)`, `start.s` and ` START_S` all give `start_s`."""
    return re.sub(r"[\s_.()\[\]-]+", "_", fold(title).lstrip("#")).strip("_")


class Header(NamedTuple):
    key: str
    titles: list[str]
    row: int
    delimiter: str
    rows_below: Iterator[list[str]]


def find_header(document: Document, *keys: str) -> Header | None:
    """The first row that has one of the columns `keys`, which are in order of preference."""
    for delimiter, rows in document.grids():
        try:
            for number, row in enumerate(islice(rows, _HEADER_WITHIN_ROWS), 1):
                if key := _first_of(keys, row):
                    return Header(key, row, number, delimiter, rows)
        except csv.Error:
            continue  # It is not a table with this delimiter.
    return None


def _first_of(keys: Sequence[str], titles: list[str]) -> str | None:
    names = {column_name(title) for title in titles if len(title) < 100}
    return next((key for key in keys if key in names), None)


class Sheet:
    """The cells, as text, below the header that holds one of the columns `keys`.

    `key` is the one that was found, and `titles` maps each `column_name` to its title as typed.
    Rows are numbered as a spreadsheet shows them, or from 0 in a DataFrame.
    """

    def __init__(self, source: Path | Document | pd.DataFrame, *keys: str) -> None:
        if isinstance(source, pd.DataFrame):
            self.path, header = DATAFRAME, _dataframe_header(source, keys)
        else:
            document = source if isinstance(source, Document) else Document(source)
            self.path, header = document.path, find_header(document, *keys)
        if header is None:
            wanted = " or ".join(map(repr, keys[:3]))
            raise InputError(self.path, f"there is no header row with a {wanted} column")
        self.key, self._delimiter = header.key, header.delimiter
        try:
            rows = list(header.rows_below)
        except csv.Error as error:
            raise InputError(self.path, error) from error
        names = [column_name(title) for title in header.titles]
        self.titles = {n: title.strip() for n, title in zip(names, header.titles, strict=True) if n}
        if twice := [name for name in self.titles if names.count(name) > 1]:
            raise InputError(self.path, f"there are two columns named {twice[0]!r}")
        index, width = np.arange(len(rows)) + header.row + 1, len(names)
        fits = pd.Series([not "".join(row[width:]).strip() for row in rows], index, bool)
        self.require(fits, "more cells than the header")
        columns = {
            name: [row[place].strip() if place < len(row) else "" for row in rows]
            for place, name in enumerate(names)
            if name
        }
        cells = pd.DataFrame(columns, index, dtype="str")
        repeats_header = cells[self.key].str.lower() == self.titles[self.key].lower()
        self.cells = cells[(cells != "").any(axis=1) & ~repeats_header]

    def text(self, name: str) -> pd.Series:
        """A column as it was typed. Here `NA` is text, as in the name of a site."""
        if name not in self.cells:
            return pd.Series("", self.cells.index, dtype="str")
        return self.cells[name].map(unescape_cell).astype("str")

    def unknown(self, name: str) -> pd.Series:
        """Where a column says `NA`, or the like."""
        cells = self.text(name)
        return cells.isin([cell for cell in cells.unique() if cell.upper() in UNKNOWN])

    def known(self, name: str) -> pd.Series:
        """A column of text, empty where it says `NA`."""
        return self.text(name).mask(self.unknown(name), "")

    def numbers(self, name: str, whole: bool = False) -> pd.Series:
        """A column of numbers, NaN where it is empty or `NA`."""
        if name not in self.cells:
            return pd.Series(np.nan, self.cells.index)
        cells = self.cells[name]
        values = pd.to_numeric(cells, errors="coerce").astype(float)
        doubtful = ~np.isfinite(values) | (whole and self._delimiter != ",")
        values[doubtful] = self._as_people_write(cells[doubtful], whole)
        if whole:
            natural = values.isna() | ((values % 1 == 0) & values.between(0, 2**31))
            self.require(natural, f"{name} is not a whole number from 0 up", cells)
        return values

    def _as_people_write(self, cells: pd.Series, whole: bool) -> pd.Series:
        name = cells.name
        cells = cells.mask(cells.str.upper().isin(UNKNOWN), "")
        # 1,234 is a decimal only where commas do not already part the cells.
        if self._delimiter == ",":
            grouped = cells.str.fullmatch(r"[1-9]\d{0,2},\d{3}")
        else:
            grouped = cells.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}") & whole
        self.require(~grouped, f"{name} may be thousands or a decimal; write it plainly", cells)
        values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
        self.require(np.isfinite(values) | (cells == ""), f"{name} is not a number", cells)
        return values

    def require(self, good: pd.Series, cause: str, cells: pd.Series | None = None) -> None:
        if not good.all():
            row = good.idxmin()
            value = "" if cells is None else f" ({cells[row]!r})"
            raise InputError(self.path, f"row {row}: {cause}{value}")


def _dataframe_header(table: pd.DataFrame, keys: Sequence[str]) -> Header | None:
    table = table.reset_index([n for n in table.index.names if n and n not in table.columns])
    titles = list(map(str, table.columns))
    values = table.astype(object).where(table.notna(), None).to_numpy()
    rows = (list(map(cell_text, row)) for row in values)
    return Header(key, titles, -1, ",", rows) if (key := _first_of(keys, titles)) else None


def write_csv(table: pd.DataFrame, path: Path) -> None:
    texts = table.select_dtypes(["object", "str"]).columns
    escaped = table.assign(**{n: table[n].map(escape_cell, na_action="ignore") for n in texts})
    text = escaped.to_csv(index=False, lineterminator="\n")
    with replacing(path) as draft:
        draft.write_text(text, encoding=csv_encoding(text), newline="")
