"""Every label format that is read, and how a file or folder is matched to one."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.formats import (
    coco,
    cvat,
    deepfish,
    dotdotgoose,
    eventmeasure,
    folders,
    label_csv,
    labelme,
    megadetector,
    mullet,
    via,
    viame,
    voc,
    yolo,
)
from fincount.formats.annotations import Choices, Found, to_rows
from fincount.formats.base import Annotated, Format, LabelFile
from fincount.formats.splits import SplitLists, split_named, split_of_path
from fincount.media.files import natural_order

# In the order in which they are tried.
FORMATS: dict[str, Format] = {
    module.FORMAT.name: module.FORMAT
    for module in (
        *(mullet, deepfish, coco, megadetector, labelme, dotdotgoose, cvat, voc, via, eventmeasure),
        *(folders, label_csv, viame, yolo),
    )
}


def read_rows(source: LabelFile, name: str | None, choices: Choices) -> pd.DataFrame:
    """Rows in the layout of the label CSV, from the format `name` or the one that fits."""
    if name is not None and name.lower() not in FORMATS:
        raise FincountError(f"{name!r} is not a label format. {_listing()}")
    formats = list(FORMATS.values()) if name is None else [FORMATS[name.lower()]]
    with _naming_damage(source.path):
        chosen = next((each for each in formats if name or each.recognises(source)), None)
        if source.path.is_dir() and (chosen is None or chosen.suffixes):
            chosen, found = _read_files(source, formats)
            # Footage that is all on one side of a sorting is the last thing to try.
            if chosen is None and not name and not (rows := folders.read(source)).empty:
                return rows
        elif chosen and isinstance(read := chosen.read(source), pd.DataFrame):
            return read
        elif chosen:
            found = [(source.path, image) for image in read]
        if chosen is None:
            raise InputError(source.path, f"it holds no labels in a known format. {_listing()}")
        if chosen.all_fish and not choices.fish_classes:
            choices = replace(choices, fish_classes=["all"])
        return to_rows(source, found, choices)


def _read_files(source: LabelFile, formats: list[Format]) -> tuple[Format | None, Found]:
    """The label files in a folder as one set, with splits from their paths or from lists."""
    suffixes = {suffix for format in formats for suffix in format.suffixes}
    files = [p for p in source.path.rglob("[!.]*") if p.suffix.lower() in suffixes and p.is_file()]
    found: dict[Format, list[tuple[Path, list[Annotated]]]] = defaultdict(list)
    others = []
    for path in sorted(files, key=natural_order):
        file, format = LabelFile(path, source), None
        with suppress(InputError), _naming_damage(path):
            format = next((f for f in formats if f.suffixes and f.recognises(file)), None)
        if format is None:
            others.append(path)
            continue
        with _naming_damage(path):
            found[format].append((path, list(format.read(file))))
    if not found:
        return None, []
    if len(found) > 1:
        names = " and ".join(format.name for format in found)
        raise InputError(source.path, f"it holds {names} labels; name a file, or give --format")
    ((format, read),) = found.items()
    for path in others:
        if path.suffix.lower() == read[0][0].suffix.lower():
            source.notes.add(f"files are not {format.title}, or are damaged", path.name)
    listed = source.path.glob("ImageSets/Main/*.txt")
    lists = SplitLists((split, path) for path in listed if (split := split_named(path.stem)))
    for path, images in read:
        split = split_of_path(path.relative_to(source.path).with_suffix(""))
        for image in images:
            image.split = image.split or lists.split_of(Path(image.name)) or split
    return format, [(path, image) for path, images in read for image in images]


def _listing() -> str:
    known = (f"{name} ({format.title})" for name, format in sorted(FORMATS.items()))
    return f"The formats are {', '.join(known)}, and a reviewed results folder"


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    """Readers take a file to be as its format says, and fail in Python's ways where it is not."""
    try:
        yield
    except KeyError as error:
        raise InputError(path, f"an entry lacks, or refers to an unknown, {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, csv.Error) as error:
        raise InputError(path, f"it is damaged, or not in that format ({error})") from error
