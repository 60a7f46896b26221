"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.cells import csv_encoding, escape_cell, unescape_cell
from fincount.core.errors import InputError
from fincount.core.system import replacing

MAX_FILE_BYTES = 1 << 30
_HEADER_WITHIN_LINES = 20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(path, f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, "it is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(path, error) from error


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lstrip("#").lower())


class Sheet:
    """The text cells below the header that holds the column `key`, indexed by spreadsheet row."""

    def __init__(self, path: Path, key: str) -> None:
        self.path = path
        text = read_text(path)
        if not (found := find_header(text, key)):
            raise InputError(path, f"there is no header row with a {key!r} column")
        skipped, self._delimiter = found
        try:
            header, *rows = list(csv.reader(io.StringIO(text), delimiter=self._delimiter))[skipped:]
        except csv.Error as error:
            raise InputError(path, error) from error
        self.titles = {column_name(cell): cell.strip() for cell in header if cell.strip()}
        names = [column_name(cell) for cell in header]
        if twice := [name for name in self.titles if names.count(name) > 1]:
            raise InputError(path, f"there are two columns named {twice[0]!r}")
        index, width = np.arange(len(rows)) + skipped + 2, len(names)
        fits = pd.Series([not "".join(row[width:]).strip() for row in rows], index, bool)
        self.require(fits, "more cells than the header")
        columns = {
            name: [row[place].strip() if place < len(row) else "" for row in rows]
            for place, name in enumerate(names)
            if name in self.titles
        }
        cells = pd.DataFrame(columns, index, dtype="str")
        repeats_header = cells[key].str.lower() == key
        self.cells = cells[(cells != "").any(axis=1) & ~repeats_header]

    def text(self, name: str) -> pd.Series:
        if name not in self.cells:
            return pd.Series("", self.cells.index, dtype="str")
        return self.cells[name].map(unescape_cell).astype("str")

    def numbers(self, name: str, whole: bool = False) -> pd.Series:
        """A column of numbers, NaN where it is empty."""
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
        cells = cells.mask(cells.str.upper().isin(["NA", "N/A", "NAN", "NULL"]), "")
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


def find_header(text: str, key: str) -> tuple[int, str] | None:
    """The number of rows above the header, and the delimiter."""
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter)
        for number, row in zip(range(_HEADER_WITHIN_LINES), rows, strict=False):
            if key in map(column_name, row):
                return number, delimiter
    return None


def write_csv(table: pd.DataFrame, path: Path) -> None:
    texts = table.select_dtypes(["object", "str"]).columns
    escaped = table.assign(**{n: table[n].map(escape_cell, na_action="ignore") for n in texts})
    text = escaped.to_csv(index=False, lineterminator="\n")
    with replacing(path) as draft:
        draft.write_text(text, encoding=csv_encoding(text), newline="")
