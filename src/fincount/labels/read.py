"""Recognise a label file or folder and read it."""

import csv
import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from fincount.core.errors import FincountError, InputError
from fincount.labels import store
from fincount.labels.formats import (
    coco,
    cvat,
    deepfish,
    folders,
    mullet,
    native,
    reviewed,
    via,
    viame,
    yolo,
)
from fincount.labels.formats.annotations import Annotated, Choices, to_rows
from fincount.labels.labelset import LabelSet, from_rows
from fincount.labels.spreadsheet import find_header, read_text


def read_labels(
    path: str | PathLike[str],
    *,
    fish_classes: Sequence[str] = (),
    noise_classes: Sequence[str] = (),
    unvisited: str | None = None,
) -> LabelSet:
    """Read our label CSV, reviewed results, sorted folders, a paper's download, or labels from
    VIA, COCO, YOLO, CVAT or VIAME.

    A file with several classes needs `fish_classes`, which may be `["all"]`. Images without marks
    are left out where the format cannot show that they were looked at, unless `unvisited` is
    `"empty"`.
    """
    path = Path(path)
    if unvisited not in (None, "empty", "unlabelled"):
        raise FincountError(f"unvisited is empty or unlabelled, not {unvisited!r}")
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if path.is_dir():
        if (path / "run.json").is_file() or (path / store.FILE_NAME).is_file():
            return from_rows(path, reviewed.read(path))
        if mullet.arrays_under(path):
            return from_rows(path, mullet.read(path))
        if part := deepfish.part_under(path):
            return from_rows(path, deepfish.read(part))
        has_csv = (path / "labels.csv").is_file()
        # In a YOLO tree, a folder called "valid" is the validation split, and says nothing of fish.
        if not yolo.is_tree(path) and not (sorted_footage := folders.read(path)).empty:
            note = "its sorted folders were read; to read its labels.csv, name that file"
            return from_rows(path, sorted_footage, (note,) if has_csv else ())
        if has_csv:
            path = path / "labels.csv"
    try:
        images = _from_another_tool(path)
        if images is not None:
            return from_rows(
                path, *to_rows(path, images, Choices(fish_classes, noise_classes, unvisited))
            )
    except KeyError as error:
        raise InputError(path, f"an entry lacks, or refers to an unknown, {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError, csv.Error) as error:
        raise InputError(path, f"it is damaged, or in no format that is known ({error})") from error
    return from_rows(path, *native.read(path))


def _from_another_tool(path: Path) -> list[Annotated] | None:
    if path.is_dir():
        if not yolo.label_files(path):
            raise InputError(path, "it has no labels.csv, fish and no_fish folders, or YOLO labels")
        return yolo.read(path)
    text = read_text(path)
    opening = text[:1000].lstrip()
    if opening.startswith("<"):
        return cvat.read(path, text.lstrip())
    if opening.startswith("{"):
        document = json.loads(text)
        return coco.read_json(document) if "annotations" in document else via.read_json(document)
    if "region_shape_attributes" in opening.lower():
        return via.read_csv(path)
    if find_header(text, "file"):
        return None
    if viame.recognises(text):
        return viame.read(path, text)
    return yolo.read(path) if path.suffix.lower() == ".txt" else None
