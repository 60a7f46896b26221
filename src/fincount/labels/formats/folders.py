"""Clip-level labels from the folders that footage was sorted into."""

from pathlib import Path

import pandas as pd

from fincount.labels.spreadsheet import column_name
from fincount.media.files import footage_under, kind_of

_PRESENT = {"valid": 1, "fish": 1, "empty": 0, "no_fish": 0}


def read(folder: Path) -> pd.DataFrame:
    """Stills in a folder of their own form a clip. The folder above the sorting is the site."""
    folder = folder.absolute()
    rows = []
    for file in footage_under(folder):
        parts = file.relative_to(folder.parent).parts[:-1]
        sortings = [i for i, part in enumerate(parts) if column_name(part) in _PRESENT]
        if sortings:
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
