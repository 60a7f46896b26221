"""Choose an export by name."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.core.system import PathName
from fincount.formats.outputs import Outputs
from fincount.labels.species import kept_species, read_species
from fincount.results.exports import arisfish, clips, datasets, detections, maxn, overlay
from fincount.results.exports.request import Request
from fincount.results.results import Results, open_results

# Each returns the file or folder that it wrote.
WRITERS: dict[str, Callable[[Request], Path]] = {
    "clips": clips.write,
    "overlay": overlay.write,
    "maxn": maxn.write_table,
    "checkem": maxn.write_checkem,
    "via": datasets.write_via,
    "coco": datasets.write_coco,
    "yolo": datasets.write_yolo,
    "viame": detections.write_viame,
    "megadetector": detections.write_megadetector,
    "arisfish": arisfish.write,
}


def export(
    results: PathName | Results,
    format: str,
    output: PathName,
    *,
    species: PathName | pd.DataFrame | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a survey's results, with people's corrections, and return the file or folder.

    The formats are `clips`, `overlay`, `maxn`, `checkem`, `via`, `coco`, `yolo`, `viame`,
    `megadetector` and `arisfish`. `species` is a sheet that gives `checkem` each name's family, and
    is by default the one that was given for review. A file that fincount did not write is replaced
    only with `overwrite`, and footage never.

    >>> export("results", "maxn", "maxn.csv").name
    'maxn.csv'
    """
    if format.lower() not in WRITERS:
        raise FincountError(f"the format is one of {', '.join(WRITERS)}, not {format!r}")
    view, path = open_results(results).view, Path(output)
    if path.exists() and format.lower() in ("clips", "yolo"):
        target, root = path.resolve(), view.footage.resolve()
        if any((root / f.name).is_relative_to(target) for info in view.infos for f in info.files):
            raise InputError(path, "the survey's own footage is there; choose another place")
    listed = read_species(species) if species is not None else kept_species(view.log)
    return WRITERS[format.lower()](Request(view, path, Outputs(overwrite), listed))
