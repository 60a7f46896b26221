"""The project's own label table: a CSV, a workbook or a DataFrame."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from fincount.core.errors import InputError
from fincount.core.system import relative_name
from fincount.formats.base import Format, LabelFile, Notes
from fincount.formats.finder import Finder, expected_path
from fincount.formats.sheets import DATAFRAME, Sheet, find_header, write_csv
from fincount.formats.splits import SPLITS

TEXT_COLUMNS = ["file", "kind", "taxon", "track", "clip", "site", "split", "region"]
_WHOLE = ["frame", "frame_end", "count"]
_BOX = ["x", "y", "width", "height"]
NUMBER_COLUMNS = [*_WHOLE, *_BOX, "present", "complete", "length_m", "score"]
_WRITTEN = (
    "file frame frame_end x y width height x_m y_m width_m height_m kind count present complete "
    "taxon track length_m score clip site split region"
).split()
_TRUTH = {"": None} | dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y"], 1.0)
_TRUTH |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n"], 0.0)
_WORDS: dict[str, tuple[Mapping[str, object], str]] = {
    "kind": ({"": "fish"} | {k: k for k in ("fish", "crowd", "noise")}, "fish, crowd or noise"),
    "split": ({"": ""} | SPLITS, "train, val or test"),
    "present": (_TRUTH, "1 or 0"),
    "complete": (_TRUTH, "1 or 0"),
}


def read(source: LabelFile) -> pd.DataFrame:
    if source.path.is_dir():
        source = LabelFile(source.path / "labels.csv", source)
    return read_sheet(Sheet(source, "file"), source.notes, not source.truth)


def read_sheet(sheet: Sheet, notes: Notes, whole_counts: bool = True) -> pd.DataFrame:
    unused = [title for name, title in sheet.titles.items() if name not in _WRITTEN]
    # Otherwise positions under another name would turn every row into "no fish".
    if unused and not {"x", "x_m", "count", "present"} & set(sheet.titles):
        raise InputError(
            sheet.path, f"it has no x, count or present column, only {', '.join(unused)}"
        )
    for title in unused:
        notes.add("columns are not used", title)
    rows = pd.DataFrame({name: sheet.known(name) for name in TEXT_COLUMNS})
    rows["site"] = sheet.text("site")
    sheet.require(rows["file"] != "", "file is empty")
    for name in (*_WHOLE, "length_m", "score"):
        rows[name] = sheet.numbers(name, whole=name in _WHOLE and (whole_counts or name != "count"))
    for name, (meanings, allowed) in _WORDS.items():
        cells = sheet.known(name)
        words = cells.drop_duplicates()
        sheet.require(words.str.lower().isin(meanings), f"{name} is not {allowed}", words)
        rows[name] = cells.map({word: meanings[word.lower()] for word in words})

    rows["in_metres"] = sheet.numbers("x_m").notna()
    for name in _BOX:
        rows[name] = sheet.numbers(f"{name}_m").fillna(sheet.numbers(name))
    sheet.require(rows["x"].isna() == rows["y"].isna(), "a position needs both x and y")
    sheet.require(rows["x"].notna() | rows["width"].isna(), "a box needs x and y")
    sheet.require(~(rows[["width", "height", "length_m"]] < 0).any(axis=1), "a size is below 0")
    rows = _without_unknown_frames(sheet, rows, notes)
    stretch = (rows["frame_end"] >= rows["frame"]) & rows["present"].notna() & rows["x"].isna()
    sheet.require(
        rows["frame_end"].isna() | stretch,
        "frame_end needs present, a frame that is not later, and no position",
    )
    finder = Finder(sheet.path.absolute().parent)
    paths = {name: expected_path(name, finder.root) for name in rows["file"].unique()}
    return rows.assign(file=rows["file"].map({n: finder.on_disk(p) or p for n, p in paths.items()}))


def _without_unknown_frames(sheet: Sheet, rows: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """A count of NA must not pass for an empty cell, which means "no fish"."""
    total = "count" if "count" in sheet.titles else "present"
    unknown = sheet.unknown(total)
    if sheet.path is DATAFRAME and total in sheet.titles and not {"x", "x_m"} & set(sheet.titles):
        unknown |= sheet.text(total) == ""  # In a table of totals, that is how pandas says NA.
    unknown &= rows["present"].isna() & rows["x"].isna()
    if not unknown.any():
        return rows
    frames = [rows[name] for name in ("file", "frame", "frame_end", "region")]
    unknown = unknown.groupby(frames, dropna=False).transform("all")
    for name in rows.loc[unknown, "file"]:
        notes.add(f"rows were left out, as their {total} is unknown", name)
    return rows[~unknown]


def write(rows: pd.DataFrame, path: Path) -> None:
    """Save rows as `read` gives them, with file names relative to `path`."""
    folder = path.absolute().parent
    names = {file: relative_name(Path(file), folder) for file in rows["file"].unique()}
    rows = rows.assign(file=rows["file"].map(names))
    for name in _BOX:
        rows[f"{name}_m"] = rows[name].where(rows["in_metres"])
        rows[name] = rows[name].mask(rows["in_metres"])
    rows = rows.astype(dict.fromkeys([*_WHOLE, "present", "complete"], "Int64"))
    write_csv(rows[_WRITTEN].replace("", None).dropna(axis=1, how="all").round(4), path)


def _recognises(source: LabelFile) -> bool:
    return (source.path / "labels.csv").is_file() or find_header(source, "file") is not None


FORMAT = Format("csv", "a CSV or .xlsx table with a file column", _recognises, read)
