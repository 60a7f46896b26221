"""The project's own label CSV."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from fincount.core.errors import InputError
from fincount.labels.labelset import NUMBER_COLUMNS, TEXT_COLUMNS
from fincount.labels.regions import PATTERN
from fincount.labels.spreadsheet import Sheet

_BOX = ["x", "y", "width", "height"]
_TRUTH = {"": None} | dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y"], 1.0)
_TRUTH |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n"], 0.0) | {"na": None}
_SPLITS = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["val", "valid", "validation"], "val")
_WORDS: dict[str, tuple[Mapping[str, object], str]] = {
    "kind": ({"": "fish"} | {k: k for k in ("fish", "crowd", "noise")}, "fish, crowd or noise"),
    "split": (_SPLITS, "train, val or test"),
    "present": (_TRUTH, "1 or 0"),
    "complete": (_TRUTH, "1 or 0"),
}


def read(path: Path) -> tuple[pd.DataFrame, tuple[str, ...]]:
    sheet = Sheet(path, "file")
    known = {*TEXT_COLUMNS, *NUMBER_COLUMNS, *(f"{name}_m" for name in _BOX)}
    unknown = [title for name, title in sheet.titles.items() if name not in known]
    # Otherwise positions under another name would turn every row into "no fish".
    if unknown and not {"x", "x_m", "count", "present"} & set(sheet.titles):
        raise InputError(path, f"it has no x, count or present column, only {', '.join(unknown)}")
    rows = pd.DataFrame({name: sheet.text(name) for name in TEXT_COLUMNS})
    sheet.require(rows["file"] != "", "file is empty")
    rows = rows.replace({name: {"NA": ""} for name in TEXT_COLUMNS[1:]})  # R's empty cell.
    # One site typed in two ways must not land on both sides of a split.
    same_site = rows["site"].astype("category").str.normalize("NFKC").str.casefold()
    rows["site"] = rows["site"].groupby(same_site).transform("first")
    regions = rows["region"].drop_duplicates()
    sheet.require(regions.str.fullmatch(PATTERN), "region is not like range=8:16 width=4", regions)
    for name in ("frame", "frame_end", "count"):
        rows[name] = sheet.numbers(name, whole=True)
    for name, (meanings, allowed) in _WORDS.items():
        cells = rows.get(name, sheet.text(name))
        words = cells.drop_duplicates()
        sheet.require(words.str.lower().isin(meanings), f"{name} is not {allowed}", words)
        rows[name] = cells.map({word: meanings[word.lower()] for word in words})

    rows["in_metres"] = sheet.numbers("x_m").notna()
    for name in _BOX:
        rows[name] = sheet.numbers(f"{name}_m").fillna(sheet.numbers(name))
    sheet.require(rows["x"].isna() == rows["y"].isna(), "a position needs both x and y")
    sheet.require(rows["x"].notna() | rows["width"].isna(), "a box needs x and y")
    sheet.require(~(rows[["width", "height"]] < 0).any(axis=1), "a size is below 0")
    stretch = (rows["frame_end"] >= rows["frame"]) & rows["present"].notna() & rows["x"].isna()
    sheet.require(
        rows["frame_end"].isna() | stretch,
        "frame_end needs present, a frame that is not later, and no position",
    )
    folder = str(path.absolute().parent)
    files = {
        name: os.path.normpath(os.path.join(folder, name.replace("\\", "/")))
        for name in rows["file"].unique()
    }
    rows["file"] = rows["file"].map(files)
    return rows, (f"columns that are not used: {', '.join(unknown)}",) if unknown else ()
