"""Recognise a label file or folder and read it."""

from os import PathLike
from pathlib import Path

from fincount.core.errors import InputError
from fincount.labels.formats import folders, mullet, native
from fincount.labels.labelset import LabelSet, from_rows


def read_labels(path: str | PathLike[str]) -> LabelSet:
    path = Path(path)
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if path.is_file():
        return from_rows(path, *native.read(path))
    if mullet.arrays_under(path):
        return from_rows(path, mullet.read(path))
    return from_rows(path, folders.read(path))
