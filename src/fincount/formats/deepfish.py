"""The DeepFish download: its Localization, Segmentation and Classification folders."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.geometry import View
from fincount.formats.base import Format, LabelFile
from fincount.formats.document import Document
from fincount.formats.sheets import Sheet, find_header
from fincount.media.stills import read_still

COUNTING, CLASSIFICATION = "Localization", "Classification"
_SPLITS = ("train", "val", "test")


def _part_under(folder: Path) -> Path | None:
    """The folder with the split files: this one, or the download's counting part."""
    places = (folder, folder / COUNTING)
    whole = (p for p in places if all((p / f"{s}.csv").is_file() for s in _SPLITS))
    return next((p for p in whole if find_header(Document(p / "train.csv"), "id")), None)


def read(source: LabelFile) -> pd.DataFrame:
    folder = _part_under(source.home) or source.home
    images = folder / "images" if (folder / "images").is_dir() else folder
    rows = []
    for split in _SPLITS:
        sheet = Sheet(folder / f"{split}.csv", "id")
        labels, counts = sheet.numbers("labels"), sheet.numbers("counts", whole=True)
        sheet.require(labels.notna() | counts.notna(), "it has neither labels nor counts")
        for name, label, count in zip(sheet.text("id"), labels, counts, strict=True):
            stem = Path(name).name
            numbered = re.fullmatch(r"(.+)_f\d+", stem)
            row = {
                "file": str(images / f"{name}.jpg"),
                "site": stem.partition("_")[0] if images != folder else Path(name).parts[0],
                "clip": numbered[1] if numbered else "",
                "split": split,
            }
            if count > 0:
                rows += [
                    row | {"x": x, "y": y}
                    for x, y in _points(folder / "masks" / f"{name}.png", count)
                ]
            else:
                rows.append(row | {"present": float(np.isnan(count) and label > 0)})
    return pd.DataFrame(rows)


def _points(mask: Path, count: float) -> list[list[float]]:
    """Each pixel that is not zero is one fish."""
    pixels = read_still(mask, View()).pixels
    marked = np.argwhere(pixels.any(axis=2) if pixels.ndim == 3 else pixels)
    if len(marked) != count:
        raise InputError(mask, f"it marks {len(marked)} fish, but its CSV says {count:.0f}")
    return list((marked[:, ::-1] + 0.5).tolist())


FORMAT = Format(
    "deepfish", "the DeepFish download", lambda source: bool(_part_under(source.path)), read
)
