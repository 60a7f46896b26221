"""Read labels from a file, a folder or a DataFrame."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fincount.core.errors import InputError
from fincount.core.system import PathName
from fincount.formats import label_csv
from fincount.formats.annotations import MIN_SCORE, Choices
from fincount.formats.base import LabelFile, Notes, Truth
from fincount.formats.registry import read_rows
from fincount.formats.sheets import Sheet
from fincount.labels import reviewed, store
from fincount.labels.labelset import LabelSet, from_rows

type Labels = PathName | pd.DataFrame | LabelSet
"""Whatever may be given as labels."""


def read_labels(
    path: Labels,
    *,
    format: str | None = None,
    fish_classes: Sequence[str] = (),
    noise_classes: Sequence[str] = (),
    unvisited: str | None = None,
    min_score: float | None = None,
) -> LabelSet:
    """Read labels in any known format, or the frames that were accepted in a results folder.

    `format` names the format, such as `"coco"`; by default it is detected. A DataFrame has the
    columns of the label CSV, with files relative to the current folder.

    Another tool's file with several classes needs `fish_classes`, which may be `["all"]`. Its
    detections under `min_score`, 0.1 by default, are left out. So are images without marks, where
    the format cannot show that they were looked at, unless `unvisited` is `"empty"`.

    >>> read_labels("labels.csv")
    <LabelSet 'labels.csv': 4 frames, 6 marks>
    """
    choices = Choices(
        fish_classes, noise_classes, unvisited, MIN_SCORE if min_score is None else min_score
    )
    return _read(path, format, choices)


def read_predictions(source: Labels, labels: LabelSet, classes: Sequence[str] = ()) -> LabelSet:
    """A detector's output on the footage of `labels`, which need not lie beside it.

    Every score is kept, totals may be fractions, and all classes are fish unless some are given.
    """
    choices = Choices(classes or ["all"], unvisited="empty", min_score=0)
    files = list(map(Path, labels.frames["file"].unique()))
    return _read(source, None, choices, Truth(labels.path, files))


def _read(
    path: Labels, format: str | None, choices: Choices, truth: Truth | None = None
) -> LabelSet:
    if isinstance(path, LabelSet):
        return path
    if isinstance(path, pd.DataFrame):
        sheet, notes = Sheet(path, "file"), Notes()
        rows = label_csv.read_sheet(sheet, notes, whole_counts=not truth)
        return from_rows(sheet.path, rows, notes.lines())
    path = Path(path)
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if not format and ((path / "run.json").is_file() or (path / store.FILE_NAME).is_file()):
        return from_rows(path, *reviewed.read(path))
    source = LabelFile(path, truth=truth)
    return from_rows(path, read_rows(source, format, choices), source.notes.lines())
