"""A user's file, opened once and looked at as text, JSON, XML or a grid of cells."""

import csv
import io
import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import chardet
from defusedxml import DefusedXmlException, ElementTree

from fincount.core.errors import InputError
from fincount.core.system import require_file

MAX_FILE_BYTES = 1 << 30
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def read_text(path: Path) -> str:
    """The text of a file in any encoding that Excel saves. A binary file has none."""
    require_file(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(path, f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        data = path.read_bytes()
        found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=MAX_FILE_BYTES)
        return data.decode(found["encoding"]) if found["encoding"] else ""
    except UnicodeDecodeError as error:
        raise InputError(path, "it is not UTF-8, UTF-16 or Windows-1252 text") from error
    except OSError as error:
        raise InputError(path, error) from error


class Document:
    """Each view is empty if the file is of another kind, and all are for a folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = "" if path.is_dir() else path.suffix.lower()
        if self.suffix in _OTHER_WORKBOOKS:
            raise InputError(path, f"{self.suffix} files are not read; save it as .xlsx or CSV")

    @cached_property
    def text(self) -> str:
        return "" if self.path.is_dir() or self.suffix in _WORKBOOKS else read_text(self.path)

    @cached_property
    def json(self) -> Any:
        if not self.text[:1000].lstrip().startswith(("{", "[")):
            return {}
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError) as error:
            if self.suffix in (".csv", ".tsv", ".txt"):
                return {}  # A title may begin with a bracket.
            raise InputError(self.path, f"its JSON is damaged ({error})") from error

    @cached_property
    def xml(self) -> Element:
        if not self.text[:1000].lstrip().startswith("<"):
            return Element("")
        try:
            root: Element = ElementTree.fromstring(self.text.lstrip())
        except DefusedXmlException as error:
            raise InputError(self.path, "it defines XML entities, which are refused") from error
        except ParseError as error:
            raise InputError(self.path, f"it is not well-formed XML ({error})") from error
        return root

    def grids(self) -> Iterator[tuple[str, Iterator[list[str]]]]:
        """Each way to see rows of cells, with its delimiter: a workbook has one for each sheet."""
        if self.suffix in _WORKBOOKS:
            yield from ((",", iter(rows)) for rows in self._worksheets)
        else:
            for delimiter in ",;\t|":
                yield delimiter, csv.reader(self._lines(), delimiter=delimiter)

    def _lines(self) -> Iterator[str]:
        # In two parts, so that looking for a header does not copy a long file.
        cut = self.text.find("\n", 100_000) + 1 or len(self.text)
        yield from io.StringIO(self.text[:cut], newline=None)
        yield from io.StringIO(self.text[cut:], newline=None)

    @cached_property
    def _worksheets(self) -> list[list[list[str]]]:
        from fincount.formats.workbook import read_worksheets

        return read_worksheets(self.path, MAX_FILE_BYTES)
