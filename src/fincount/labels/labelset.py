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
from fincount.core.system import relative_name
from fincount.labels.spreadsheet import write_csv

TEXT_COLUMNS = ["file", "kind", "taxon", "clip", "site", "split", "region"]
NUMBER_COLUMNS = ["frame", "frame_end", "x", "y", "width", "height", "count", "present"]
NUMBER_COLUMNS += ["complete"]
_MARK_COLUMNS = ["x", "y", "width", "height", "kind", "taxon"]
_ITEM_KEY = ["file", "frame", "frame_end", "region"]


@dataclass(frozen=True)
class LabelSet:
    """Labelled frames, and the marks on them.

    `frames` has a row for each labelled frame or stretch: `file` (a full path), `frame` and
    `frame_end` (NaN if not given), `count` (NaN if unknown), `present`, `located` (every fish has
    a mark), `complete` (no fish is left out), `in_metres`, `clip`, `site`, `split` and `region`.
    An incomplete frame without `present` may still hold fish.
    `marks` has a row for each fish, crowd or noise box:
    `item` (its row in `frames`), `x`, `y`, `width`, `height`, `kind` and `taxon`.
    """

    path: Path
    frames: pd.DataFrame
    marks: pd.DataFrame
    problems: tuple[str, ...] = ()

    @cached_property
    def missing_files(self) -> list[str]:
        return [file for file in self.frames["file"].unique() if not os.path.isfile(file)]

    def marks_of(self, item: int, kind: str = "fish") -> Floats:
        """Rows (x, y, width, height). The size is NaN for a point."""
        boxes, rows = self._marks_by_item
        return np.asarray(boxes[rows.get((item, kind), [])])

    @cached_property
    def _marks_by_item(self) -> tuple[Floats, dict[tuple[int, str], Any]]:
        boxes = self.marks[["x", "y", "width", "height"]].to_numpy(float)
        return boxes, self.marks.groupby(["item", "kind"]).indices

    def summary(self) -> dict[str, Any]:
        frames = self.frames
        return {
            "frames": len(frames),
            "fish": int(frames["count"].sum()),
            "frames_with_fish": int(frames["present"].sum()),
            "frames_without_count": int(frames["count"].isna().sum()),
            "largest_count": int(frames["count"].fillna(0).max()),
            "noise_boxes": int((self.marks["kind"] == "noise").sum()),
            "files": frames["file"].nunique(),
            "clips": len(frames[frames["clip"] != ""].groupby(["site", "clip"])),
            "sites": frames.loc[frames["site"] != "", "site"].nunique(),
            "splits": frames.loc[frames["split"] != "", "split"].value_counts().to_dict(),
            "missing_files": len(self.missing_files),
            "problems": list(self.problems),
        }

    def write(self, path: Path) -> None:
        """Save as a label CSV, with file names relative to it."""
        if path.exists() and path.samefile(self.path):
            raise InputError(path, "it is the file that the labels came from; choose another")
        frames = self.frames
        folder, stretch = path.absolute().parent, frames["frame_end"].notna()
        marked = frames.index.isin(self.marks.loc[self.marks["kind"] != "noise", "item"])
        unmarked_fish = frames["present"] & frames["count"].isna() & ~marked
        rows = frames.assign(
            file=[relative_name(Path(file), folder) for file in frames["file"]],
            count=frames["count"].where(~frames["located"]),
            present=frames["present"].astype(float).where(unmarked_fish | stretch),
            complete=frames["complete"].astype(float).where(~frames["complete"]),
        ).join(self.marks.set_index("item"))
        for name in ("x", "y", "width", "height"):
            rows[f"{name}_m"] = rows[name].where(rows["in_metres"])
            rows[name] = rows[name].mask(rows["in_metres"])
        whole = ["frame", "frame_end", "count", "present", "complete"]
        rows = rows.astype(dict.fromkeys(whole, "Int64"))
        order = "file frame frame_end x y width height x_m y_m width_m height_m kind count present"
        order += " complete taxon clip site split region"
        rows = rows[order.split()].replace("", None)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_csv(rows.dropna(axis=1, how="all").round(4), path)


def from_rows(path: Path, rows: pd.DataFrame, problems: tuple[str, ...] = ()) -> LabelSet:
    """Gather rows in the layout of the label CSV, whose `file` is a full path, into frames."""
    if rows.empty:
        raise InputError(path, "; ".join(("it holds no labels", *problems)))
    rows = rows.reindex(columns=[*TEXT_COLUMNS, *NUMBER_COLUMNS, "in_metres"])
    rows = rows.astype(dict.fromkeys(NUMBER_COLUMNS, float) | dict.fromkeys(TEXT_COLUMNS, "str"))
    rows[TEXT_COLUMNS] = rows[TEXT_COLUMNS].replace("", None)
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
    marks = rows.loc[rows["x"].notna(), ["item", *_MARK_COLUMNS]].fillna({"taxon": ""})
    return LabelSet(path, frames, marks.reset_index(drop=True), problems)
