"""The names that tools give to the training, validation and test parts of a set."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath, PurePosixPath

from fincount.core.names import fold
from fincount.formats.document import read_text

SPLITS = dict.fromkeys(["train", "training"], "train") | dict.fromkeys(["test", "testing"], "test")
SPLITS |= dict.fromkeys(["val", "valid", "validation"], "val")
# As in train, train2017, obj_Train_data and instances_train, but not in "tank test".
_NAME = re.compile(r"(?:obj_|instances_|person_keypoints_)?([a-z]+)[_-]?\d*(?:_data)?")


def split_named(name: str) -> str:
    """train, val or test, or empty if the name is none of them."""
    return SPLITS.get(match[1], "") if (match := _NAME.fullmatch(name.lower())) else ""


def split_of_path(path: PurePath) -> str:
    return next(filter(None, map(split_named, reversed(path.parts))), "")


class SplitLists:
    """Text files such as train.txt, which list the images of a split."""

    def __init__(self, lists: Iterable[tuple[str, Path]]) -> None:
        self._splits: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for split, path in lists:
            for line in read_text(path).splitlines():
                listed = PurePosixPath(line.strip().replace("\\", "/"))
                for key in _keys(listed):
                    self._splits[key].add(split)
                self._splits[fold(listed.name),].add(split)  # Pascal VOC lists bare stems.

    def split_of(self, image: PurePath) -> str:
        """The lists were written for another machine's folders, so only the ends are compared."""
        found = (self._splits.get(key, set()) for key in _keys(image))
        return next((min(splits) for splits in found if len(splits) == 1), "")


def _keys(path: PurePath) -> list[tuple[str, ...]]:
    parts = tuple(map(fold, (*path.parent.parts, path.stem)))
    return [parts[-3:], parts[-2:], parts[-1:]]
