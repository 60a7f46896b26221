"""Find a paper's data, run its table, and write it up."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.core.progress import Progress, no_progress
from fincount.formats import deepfish, mullet
from fincount.labels.labelset import LabelSet
from fincount.labels.read import read_labels
from fincount.media.files import footage_under
from fincount.papers.study import Scale, Study
from fincount.papers.tarling import tables as tarling
from fincount.papers.xfish import tables as xfish


def reproduce(
    paper: str,
    data: Path,
    folder: Path,
    scale: Scale,
    *,
    trials: int = 1,
    rows: list[str] | None = None,
    unlabelled: Path | None = None,
    external: Path | None = None,
    start: Path | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """The paper's main table, for all the runs in `folder` that have finished."""
    if paper not in ("tarling", "xfish"):
        raise FincountError(f"the paper is tarling or xfish, not {paper!r}")
    if (data / "labels.csv").is_file():
        data = data / "labels.csv"
    home = data.parent if data.is_file() else data
    is_download = (data / deepfish.COUNTING).is_dir()
    if paper == "xfish":
        labels = read_labels(data / deepfish.CLASSIFICATION if is_download else data)
        if is_download:
            labels = replace(labels, frames=labels.frames.assign(split=""))
        nearby = (place / "external" for place in (home, home.absolute().parent))
        table = xfish.rows(labels, external or next(filter(Path.is_dir, nearby), None))
    else:
        sets = [read_labels(data)]
        if not (sets[0].frames["split"] == "test").any():
            raise InputError(data, "no rows are in the split 'test'")
        if is_download and (data / deepfish.CLASSIFICATION).is_dir():
            sets.append(_ranking_frames(read_labels(data / deepfish.CLASSIFICATION), sets[0]))
        table = tarling.rows(sets, unlabelled or _unlabelled_in(home), start)
    study = Study(folder, table, scale, device)
    study.run(rows, trials, progress)
    with study.locked():
        return (tarling if paper == "tarling" else xfish).write_up(study)


def _unlabelled_in(home: Path) -> Path | None:
    if (home / "unlabelled").is_dir():
        return home / "unlabelled"
    return home if mullet.arrays_under(home) and any(footage_under(home)) else None


def _ranking_frames(classified: LabelSet, counted: LabelSet) -> LabelSet:
    """The classification set's training frames, less any that the counting set tests on."""

    def names(frames: pd.DataFrame) -> pd.Series:
        return frames["file"].map(lambda file: Path(file).name)

    tested = names(counted.frames[counted.frames["split"] != "train"])
    usable = (classified.frames["split"] == "train") & ~names(classified.frames).isin(tested)
    return replace(classified, frames=classified.frames[usable].reset_index(drop=True))
