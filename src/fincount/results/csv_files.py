"""Write tables as CSV files, a block of rows at a time."""

import csv
import io
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fincount.core.cells import escape_cell
from fincount.core.system import replacing
from fincount.results.corrected import RecordingView
from fincount.results.summary import Record
from fincount.results.tables import DECIMALS, TABLES, USUAL_DECIMALS, WHOLE_NUMBERS, Block, block_of

# Few enough that a thread which answers the review page is never kept waiting for long.
_ROWS_AT_A_TIME = 2000
_escaped = lru_cache(maxsize=4096)(escape_cell)


class CsvFile:
    """Use it in a `with` block."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._columns = path, columns
        self._file = path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
        self._ascii, self.rows = True, 0
        self._write([list(map(escape_cell, columns))])

    def __enter__(self) -> CsvFile:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._file.close()
        if not self._ascii and not failure:
            # Excel reads UTF-8 only after a byte-order mark, which ASCII is better off without.
            with (
                replacing(self._path) as draft,
                draft.open("wb") as new,
                self._path.open("rb") as old,
            ):
                new.write("\N{BYTE ORDER MARK}".encode())
                shutil.copyfileobj(old, new)

    def add(self, block: Block) -> None:
        rows = len(next(iter(block.values()), ()))
        for start in range(0, rows, _ROWS_AT_A_TIME):
            part = {name: each[start : start + _ROWS_AT_A_TIME] for name, each in block.items()}
            self._write(_rows(part, self._columns, escape=True))
        self.rows += rows

    def _write(self, rows: Any) -> None:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(rows)
        self._ascii &= (text := buffer.getvalue()).isascii()
        self._file.write(text)


def write_records(
    path: Path, records: Sequence[Record], header: Sequence[str] | None = None
) -> None:
    """A small table, whole. With neither records nor a header, nothing is written."""
    if records or header:
        with replacing(path) as draft, CsvFile(draft, header or list(records[0])) as file:
            file.add(block_of(records))


def texts_of(name: str, recordings: Sequence[RecordingView]) -> list[dict[str, str]]:
    """A small table's rows, as its file would have them."""
    columns = TABLES[name].columns(recordings)
    return [
        {c: "" if cell is None else str(cell) for c, cell in zip(columns, row, strict=True)}
        for recording in recordings
        for row in _rows(TABLES[name].block(recording), columns)
    ]


def _rows(block: Block, columns: Sequence[str], escape: bool = False) -> Iterator[tuple[Any, ...]]:
    """Rounded as the files have them, with None for what is empty."""
    blank = [None] * len(next(iter(block.values()), ()))
    cells = [_cells(name, block[name], escape) if name in block else blank for name in columns]
    return zip(*cells, strict=True)


def _cells(name: str, values: NDArray[Any], escape: bool) -> list[Any]:
    decimals = DECIMALS.get(name, USUAL_DECIMALS)
    if values.dtype.hasobject:
        return [
            (_escaped(v) if escape else v) if isinstance(v, str) else v and _number(v, decimals)
            for v in values.tolist()
        ]
    known = np.isfinite(values)
    numbers = np.where(known, values, 0)
    whole = name in WHOLE_NUMBERS or values.dtype.kind != "f"
    numbers = numbers.astype(int) if whole else numbers.astype(float).round(decimals) + 0.0
    return list(
        (
            numbers if known.all() else np.where(known, numbers.astype(object), np.array(None))
        ).tolist()
    )


def _number(value: Any, decimals: int) -> Any:
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else round(float(value), decimals)
    return value
