"""The frames and stretches that were accepted on the review page."""

import os
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from fincount.core.errors import InputError
from fincount.labels.store import FILE_NAME, ReviewStore
from fincount.media.files import kind_of


def read(folder: Path) -> pd.DataFrame:
    store = ReviewStore(folder) if (folder / FILE_NAME).is_file() else None
    if store is None or (root := store.footage) is None:
        raise InputError(folder, "nothing has been reviewed yet; run fincount review on it")

    def place(name: str, frame: int, region: str) -> dict[str, Any]:
        kind = kind_of(root / name)
        return {
            "file": os.path.normpath(root / name),
            "frame": None if kind == "still" else frame,
            "region": region,
            "in_metres": kind == "sonar",
        }

    rows: dict[object, list[dict[str, Any]]] = {}
    for stretch in store.stretches():
        row = place(stretch.file, stretch.frame, stretch.region) | {"present": stretch.present}
        key: tuple[object, ...] = (stretch.file, stretch.frame, stretch.region)
        if row["frame"] is not None:
            row["frame_end"], key = stretch.frame_end, (*key, stretch.frame_end)
        rows.pop(key, None)
        rows[key] = [row]
    for key, label in store.accepted_in_any_region().items():
        row = place(*key)
        rows[key] = [row | msgspec.structs.asdict(mark) for mark in label.marks] or [row]
    return pd.DataFrame([row for group in rows.values() for row in group])
