"""The arrays that Tarling et al. published: x_SPLIT.npy frames and y_SPLIT.npy density maps."""

from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.peaks import exactly, local_peaks
from fincount.formats.base import Format, LabelFile
from fincount.media.stills import open_array


def arrays_under(folder: Path) -> list[Path]:
    places = (folder, folder / "Labelled_data")
    named = (place / f"x_{split}.npy" for place in places for split in ("train", "val", "test"))
    return [path for path in named if path.is_file()]


def read(source: LabelFile) -> pd.DataFrame:
    rows = []
    for images in arrays_under(source.home):
        maps_path = images.with_name("y" + images.name[1:])
        maps = open_array(maps_path)
        if maps.shape[:3] != open_array(images).shape[:3] or maps.shape[3:] not in ((), (1,)):
            raise InputError(maps_path, f"its shape {maps.shape} does not match {images.name}")
        for frame, density in enumerate(maps.reshape(maps.shape[:3])):
            if not np.isfinite(density).all() or density.min() < 0:
                raise InputError(maps_path, f"frame {frame} is not a density map")
            label = {"file": str(images), "frame": frame, "split": images.stem[2:]}
            # The kernel is narrow, so the peaks are the annotators' clicks.
            points = exactly(round(float(density.sum())), local_peaks(density, 0.01), density)
            rows += [label | {"x": x, "y": y} for x, y, _ in points] or [label]
    return pd.DataFrame(rows)


FORMAT = Format(
    "mullet", "Tarling et al.'s arrays", lambda source: bool(arrays_under(source.path)), read
)
