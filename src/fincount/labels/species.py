"""The list of names that a person picks from."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.names import fold
from fincount.core.system import PathName
from fincount.formats.document import Document
from fincount.formats.sheets import DATAFRAME, Sheet, find_header
from fincount.formats.taxon_names import taxon_name
from fincount.labels.store import ReviewStore

MAX_SPECIES = 100_000
_SETTING = "species"
_RANKS = ("family", "genus", "species")
_WHOLE_NAMES = ("taxon", "scientific_name", "scientificname", "name", "common_name")


@dataclass(frozen=True)
class Species:
    """`name` is what a track is called. The ranks are empty unless a sheet gives them."""

    name: str
    family: str = ""
    genus: str = ""
    species: str = ""


def read_species(source: PathName | pd.DataFrame) -> list[Species]:
    """Read a plain list with a name on each line, or a sheet of family, genus and species.

    Names keep their order, and each is given once.

        names = [each.name for each in read_species("species.csv")]
    """
    keys = *_RANKS[::-1], *_WHOLE_NAMES
    if isinstance(source, pd.DataFrame):
        path, listed = DATAFRAME, _in_sheet(Sheet(source, *keys))
    else:
        document = Document(path := Path(source))
        listed = (
            _in_sheet(Sheet(document, *keys)) if find_header(document, *keys) else _plain(document)
        )
    by_name: dict[str, Species] = {}
    for each in listed:
        if each.name:
            by_name.setdefault(fold(each.name), each)
        if len(by_name) > MAX_SPECIES:
            raise InputError(path, f"it has more than the limit of {MAX_SPECIES:,} names")
    if not by_name:
        raise InputError(path, "it holds no names")
    return list(by_name.values())


def keep_species(store: ReviewStore, species: list[Species]) -> None:
    """Keep a list with a survey's labels, for later reviews and for exports."""
    store.set_setting(_SETTING, msgspec.json.encode(species).decode())


def kept_species(store: ReviewStore) -> list[Species]:
    return msgspec.json.decode(store.setting(_SETTING) or "[]", type=list[Species])


def _in_sheet(sheet: Sheet) -> Iterator[Species]:
    whole = next((name for name in _WHOLE_NAMES if name in sheet.titles), "")
    columns = (sheet.known(column).str.split().str.join(" ") for column in (whole, *_RANKS))
    for name, family, genus, species in zip(*columns, strict=True):
        ranked = taxon_name(family, genus, species)
        yield Species(ranked if species else name or ranked, family, genus, species)


def _plain(document: Document) -> Iterator[Species]:
    grids = []
    try:
        for delimiter, rows in document.grids():
            cells = [[" ".join(cell.split()) for cell in row if cell.strip()] for row in rows]
            grids.append((delimiter, [row for row in cells if row and row[0][0] != "#"]))
    except csv.Error as error:
        raise InputError(document.path, error) from error
    if any(len(rows) > 1 and min(map(len, rows)) > 1 for _, rows in grids):
        raise InputError(
            document.path, "it has several columns, but none is headed family, genus or species"
        )
    # A name may hold a comma, as in "Bream, yellowfin". Spreadsheets may add empty cells.
    for delimiter, lines in grids[:1]:
        yield from (Species(f"{delimiter} ".join(row).strip("; ")) for row in lines)
