"""The one form that labels take, whichever file they came from."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fincount.core.arrays import Floats
from fincount.core.errors import InputError
from fincount.core.names import one_spelling
from fincount.core.system import PathName
from fincount.formats import label_csv
from fincount.formats.label_csv import NUMBER_COLUMNS, TEXT_COLUMNS
from fincount.formats.outputs import Outputs
from fincount.labels.regions import PATTERN

_MARK_COLUMNS = ["x", "y", "width", "height", "kind", "taxon", "track", "length_m", "score"]
_ITEM_KEY = ["file", "frame", "frame_end", "region"]


@dataclass(frozen=True)
class LabelSet:
    """Labelled frames, and the marks on them.

    `frames` has a row for each labelled frame or stretch: `file` (a full path), `frame` and
    `frame_end` (NaN if not given), `count` (NaN if unknown), `present`, `located` (every fish has
    a mark), `complete` (no fish is left out), `in_metres`, `clip`, `site`, `split` and `region`.
    An incomplete frame without `present` may still hold fish.
    `marks` has a row for each fish, crowd or noise box: `item` (its row in `frames`), `x`, `y`,
    `width`, `height`, `kind`, `taxon`, `track` (text, empty if unknown), `length_m` and a
    detector's `score`.
    """

    path: Path
    frames: pd.DataFrame
    marks: pd.DataFrame
    problems: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"<LabelSet {self.path.name!r}: {len(self.frames):,} frames, {len(self.marks):,} marks>"
        )

    @cached_property
    def missing_files(self) -> list[str]:
        return [file for file in self.frames["file"].unique() if not os.path.isfile(file)]

    def marks_of(self, item: int, kind: str = "fish") -> Floats:
        """The marks of one row of `frames`, as rows (x, y, width, height). A point's size is NaN.

        >>> read_labels("labels.csv").marks_of(1)
        array([[24., 24., nan, nan]])
        """
        boxes, rows = self._marks_by_item
        return np.asarray(boxes[rows.get((item, kind), [])])

    @cached_property
    def _marks_by_item(self) -> tuple[Floats, dict[tuple[int, str], Any]]:
        boxes = self.marks[["x", "y", "width", "height"]].to_numpy(float)
        return boxes, self.marks.groupby(["item", "kind"]).indices

    def summary(self) -> dict[str, Any]:
        """The figures that `fincount labels --json` prints.

        >>> read_labels("labels.csv").summary()["fish"]
        6
        """
        frames, fish = self.frames, self.marks[self.marks["kind"] == "fish"]
        return {
            "frames": len(frames),
            "fish": int(frames["count"].fillna(fish["item"].value_counts()).sum()),
            "frames_with_fish": int(frames["present"].sum()),
            "frames_without_count": int(frames["count"].isna().sum()),
            "largest_count": int(frames["count"].fillna(0).max()),
            "taxa": fish.loc[fish["taxon"] != "", "taxon"].nunique(),
            "noise_boxes": int((self.marks["kind"] == "noise").sum()),
            "files": frames["file"].nunique(),
            "clips": len(frames[frames["clip"] != ""].groupby(["site", "clip"])),
            "sites": frames.loc[frames["site"] != "", "site"].nunique(),
            "splits": frames.loc[frames["split"] != "", "split"].value_counts().to_dict(),
            "missing_files": len(self.missing_files),
            "problems": list(self.problems),
        }

    def write(self, path: PathName, overwrite: bool = False) -> None:
        """Save as a label CSV, with file names relative to it.

        A file that fincount did not write is replaced only with `overwrite`, and footage never.

        >>> read_labels("results").write("reviewed.csv")
        """
        path, frames = Path(path), self.frames
        if path.exists() and self.path.exists() and path.samefile(self.path):
            raise InputError(path, "it is the file that the labels came from; choose another")
        marked = frames.index.isin(self.marks.loc[self.marks["kind"] != "noise", "item"])
        unmarked_fish = frames["present"] & frames["count"].isna() & ~marked
        totals = frames["count"].where(~frames["located"])
        rows = frames.assign(
            # Beside totals, a zero is written out: R would save an empty cell as NA, or unknown.
            count=totals.mask((frames["count"] == 0) & totals.notna().any(), 0),
            present=frames["present"]
            .astype(float)
            .where(unmarked_fish | frames["frame_end"].notna()),
            complete=frames["complete"].astype(float).where(~frames["complete"]),
        )
        with Outputs(overwrite).writing(path) as draft:
            label_csv.write(rows.join(self.marks.set_index("item")), draft)


def from_rows(path: Path, rows: pd.DataFrame, problems: tuple[str, ...] = ()) -> LabelSet:
    """Gather rows in the layout of the label CSV, whose `file` is a full path, into frames."""
    if rows.empty:
        raise InputError(path, "; ".join(("it holds no labels", *problems)))
    rows = rows.reindex(columns=[*TEXT_COLUMNS, *NUMBER_COLUMNS, "in_metres"])
    rows = rows.astype(dict.fromkeys(NUMBER_COLUMNS, float) | dict.fromkeys(TEXT_COLUMNS, "str"))
    rows[TEXT_COLUMNS] = rows[TEXT_COLUMNS].replace("", None)
    # One site typed in two ways must not land on both sides of a split, nor one taxon count twice.
    for name in ("site", "clip", "taxon"):
        rows[name] = rows[name].map(one_spelling(rows[name].dropna().unique())).astype("str")
    rows["kind"] = rows["kind"].fillna("fish")
    rows["in_metres"] = rows["in_metres"].eq(True)
    rows["marked_fish"] = rows["x"].notna() & (rows["kind"] == "fish")
    rows["marked_crowd"] = rows["x"].notna() & (rows["kind"] == "crowd")
    by_frame = rows.groupby(_ITEM_KEY, dropna=False, sort=False)
    rows["item"] = by_frame.ngroup()
    by_item = rows.groupby("item")
    described = [*_ITEM_KEY, "count", "present", "complete", "clip", "site", "split"]
    frames = by_item[described].first().reset_index(drop=True)

    def require(good: pd.Series, cause: str) -> None:
        if not good.all():
            bad = frames.loc[good.idxmin()]
            frame = "" if pd.isna(bad["frame"]) else f", frame {bad['frame']:.0f}"
            raise InputError(path, f"{Path(bad['file']).name}{frame}: {cause}")

    for name, values in by_item[described[len(_ITEM_KEY) :]].nunique().items():
        require(values <= 1, f"its rows disagree on {name}")
    regions = frames["region"].dropna().drop_duplicates()
    require(regions.str.fullmatch(PATTERN), "its region is not like range=8:16 width=4")
    marked, total, present = by_item["marked_fish"].sum(), frames["count"], frames["present"]
    require((marked == 0) | total.isna() | (total == marked), "its count and its points disagree")
    crowded, complete = by_item["marked_crowd"].any(), frames["complete"] != 0
    least = total.fillna(marked)
    unnumbered = crowded | (total.isna() & (marked == 0) & (present == 1))
    has_fish = (least > 0) | unnumbered
    require(present.isna() | (has_fish == present), "present and its count disagree")
    count = least.mask(unnumbered | ~complete)
    frames = frames.fillna(dict.fromkeys(["clip", "site", "split", "region"], "")).assign(
        count=count,
        present=has_fish,
        complete=complete,
        located=count == marked,
        in_metres=by_item["in_metres"].any(),
    )
    marks = rows.loc[rows["x"].notna(), ["item", *_MARK_COLUMNS]].fillna({"taxon": "", "track": ""})
    return LabelSet(path, frames, marks.reset_index(drop=True), problems)
