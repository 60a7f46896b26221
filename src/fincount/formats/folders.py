"""Clip-level labels from the folders that footage was sorted into."""

from functools import cache
from pathlib import Path

import pandas as pd

from fincount.formats.base import Format, LabelFile
from fincount.formats.sheets import column_name
from fincount.formats.splits import split_named
from fincount.media.files import footage_under, kind_of

_PRESENT = {"valid": 1, "fish": 1, "empty": 0, "no_fish": 0}


def read(source: LabelFile) -> pd.DataFrame:
    if (source.path / "labels.csv").is_file():
        source.notes.add("sorted folders were read; to read a label file, name it", "labels.csv")
    return _rows(source.home)


def _rows(folder: Path) -> pd.DataFrame:
    """Stills in a folder of their own form a clip. The folder above the sorting is the site."""
    rows, is_sorting = [], cache(_is_sorting)
    for file in footage_under(folder):
        parts = file.relative_to(folder.parent).parts[:-1]
        above = file.parents[: len(parts)][::-1]
        if sortings := [i for i, parent in enumerate(above) if is_sorting(parent)]:
            at = sortings[-1]
            in_clip = at < len(parts) - 1 and kind_of(file) == "still"
            rows.append(
                {
                    "file": str(file),
                    "present": _PRESENT[column_name(parts[at])],
                    "site": "/".join(parts[1:at]),
                    "clip": "/".join(parts[at:]) if in_clip else "",
                }
            )
    return pd.DataFrame(rows)


def _is_sorting(folder: Path) -> bool:
    """Beside `train`, `valid` is the validation split, and says nothing of fish."""
    name = column_name(folder.name)
    if name == "valid":
        return not any(
            split_named(p.name) == "train" and p.is_dir() for p in folder.parent.iterdir()
        )
    return name in _PRESENT


def _recognises(source: LabelFile) -> bool:
    """A folder called `fish` or `valid` may be just a set's name, unless there are empty ones."""
    if not source.path.is_dir() or any(source.path.glob("**/labels/**/*.txt")):
        return False
    rows = _rows(source.home)
    return not rows.empty and rows["present"].nunique() == 2


FORMAT = Format("folders", "folders named fish and no_fish", _recognises, read)
