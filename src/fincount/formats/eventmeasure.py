"""The points table of SeaGIS EventMeasure, from a database export or a text report."""

import pandas as pd

from fincount.formats.base import Annotated, Format, LabelFile, Shape, box
from fincount.formats.sheets import Sheet, column_name, find_header
from fincount.formats.taxon_names import taxon_name

_MAX_NUMBER = 100_000
_COLUMNS = {"filename", "frame", "imagecol", "imagerow"}


def read(source: LabelFile) -> list[Annotated]:
    sheet = Sheet(source, "imagecol")
    rows = pd.DataFrame(
        {"file": sheet.known("filename"), "site": sheet.text("opcode")}
        | {name: sheet.known(name) for name in ("family", "genus", "species")}
        | {name: sheet.numbers(name, whole=True) for name in ("frame", "number")}
        | {name: sheet.numbers(name) for name in ("imagecol", "imagerow")}
        | {name: sheet.numbers(name).fillna(0) for name in ("rectwidth", "rectheight")}
    )
    placed = rows[["frame", "imagecol", "imagerow"]].notna().all(axis=1) & (rows["file"] != "")
    sheet.require(placed, "a point needs Filename, Frame, ImageCol and ImageRow")
    sheet.require(~(rows["number"] > _MAX_NUMBER), f"Number is above the limit of {_MAX_NUMBER:,}")
    images: dict[tuple[str, str, int], Annotated] = {}
    for row in rows.itertuples():
        taxon, x, y = taxon_name(row.family, row.genus, row.species), row.imagecol, row.imagerow
        # Analysts also set points that are no fish, as where the camera lands.
        named = bool(taxon) or "genus" not in sheet.titles
        number = int(named) if pd.isna(row.number) else int(row.number)
        if not number:
            source.notes.add("points that stand for no fish were left out", f"row {row.Index}")
            continue
        if number > 1:
            note = "points stand for several fish, which all got that one position"
            source.notes.add(note, f"row {row.Index}")
        shape = Shape(taxon, x, y)
        if row.rectwidth or row.rectheight:
            shape = box(taxon, x, y, x + row.rectwidth, y + row.rectheight)
        # A taxon is marked mainly where it may set its MaxN, so other fish may be unmarked.
        image = Annotated(row.file, frame=int(row.frame), complete=False)
        image.site = image.subset = row.site
        images.setdefault((row.site, row.file, int(row.frame)), image).shapes += [shape] * number
    return list(images.values())


def _recognises(source: LabelFile) -> bool:
    header = find_header(source, "imagecol")
    return header is not None and set(map(column_name, header.titles)) >= _COLUMNS


FORMAT = Format(
    "eventmeasure", "EventMeasure points", _recognises, read, (".txt", ".csv"), all_fish=True
)
