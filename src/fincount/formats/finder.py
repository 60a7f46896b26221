"""Finding the footage that a label file names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from fincount.core.names import fold
from fincount.media.files import footage_under

_LABEL_FOLDERS = ("annotations", "labels")


class Finder:
    """Looks for footage from `root`, the folder of the labels. It lists each folder once.

    What is not found there may be one of the files `elsewhere`.
    """

    def __init__(self, root: Path, elsewhere: Sequence[Path] = ()) -> None:
        self.root, self._elsewhere = root, _by_name(elsewhere)
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._trees: dict[Path, dict[str, list[Path]]] = {}

    def on_disk(self, path: str) -> str | None:
        """The absolute `path` as the disk spells it, whatever its letter case and accents."""
        folder, name = os.path.split(path)
        if not name:
            return path
        if (parent := folder if folder in self._listings else self.on_disk(folder)) is None:
            return None
        listing = self._listing(parent)
        spellings = listing.get(name) or listing.get(fold(name), [])
        if len(spellings) == 1 and name not in spellings:
            return os.path.join(parent, spellings[0])
        # A folder may allow access to its files without being listed, and Windows has short names.
        path = os.path.join(parent, name)
        return path if name in spellings or os.path.exists(path) else None

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            try:
                for name in os.listdir(folder):
                    self._listings[folder][fold(name)].append(name)
            except OSError:
                pass
        return self._listings[folder]

    def by_path(self, name: str, home: Path, subset: str = "") -> Path | None:
        """The file at `name`, from the label file's folder or from a folder of images near it."""
        places = self._places(home)
        for place in [*(place / subset for place in places if subset), *places]:
            found = self.on_disk(expected_path(name, place))
            if found and os.path.isfile(found):
                return Path(found)
        return None

    def by_name(self, name: str, home: Path) -> Sequence[Path]:
        """The nearest footage of that file name or, if there is none, with that stem."""
        key = fold(name.replace("\\", "/").rpartition("/")[2])
        above = [home.parent] if home.name.lower() in _LABEL_FOLDERS else []
        for places in (self._places(home), [self.root], above):
            if found := {file for place in places for file in self._tree(place).get(key, ())}:
                return sorted(found)
        return self._elsewhere.get(key) or self._elsewhere.get(key.rpartition(".")[0], [])

    def find(self, name: str, home: Path) -> Path | None:
        if found := self.by_path(name, home):
            return found
        named = self.by_name(name, home)
        return named[0] if len(named) == 1 else None

    def _places(self, home: Path) -> list[Path]:
        return [home, home / "images", home.parent / "images", home.parent / "JPEGImages"]

    def _tree(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._trees:
            self._trees[folder] = _by_name(footage_under(folder, unreadable=lambda _: None))
        return self._trees[folder]


def _by_name(files: Iterable[Path]) -> dict[str, list[Path]]:
    named = defaultdict(list)
    for file in files:
        for key in {fold(file.name), fold(file.stem)}:
            named[key].append(file)
    return named


def expected_path(name: str, folder: Path) -> str:
    return os.path.normpath(os.path.join(folder, name.replace("\\", "/")))
