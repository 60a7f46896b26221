"""Find the footage in input paths, and sort it into recordings."""

import logging
import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fincount.core.errors import FincountError, InputError
from fincount.core.names import fold, some_of
from fincount.core.system import path_text
from fincount.formats.outputs import Outputs
from fincount.media.files import RAW_PHOTOS, Kind, files_under, kind_of, natural_order
from fincount.surveying.chapters import Series, sonar_series, video_series

_log = logging.getLogger("fincount")

_COPY_FOLDER = re.compile(r"proxy|proxies|thumbs?|thumbnails?", re.IGNORECASE)
_COPY_NAME = re.compile(r"(.+?)[ _.-](?:proxy|thumb|thumbnail)", re.IGNORECASE)
# Documents, and the notes that cameras and fincount keep beside footage.
_NOT_FOOTAGE = frozenset(
    ".csv .tsv .txt .md .json .xml .yaml .yml .toml .html .pdf .log .ini .db .sqlite .sqlite-wal "
    ".sqlite-shm .fincount .xlsx .xlsm .xls .ods .docx .doc .pptx .py .r .ipynb .rdata .rds .pnt "
    ".names .emobs .cam .camcal .gpx .kml .srt .xmp .aae .url .sav .cpi .mpl .bdm .moi .bnp .inp "
    ".int .bup .ifo .modd .moff .ctg".split()
)


@dataclass(frozen=True)
class Part:
    """One video or sonar file, or a recording's stills. `names` are as the tables show them.

    `pause_before_s` is the time for which the camera was off since the part before.
    """

    paths: tuple[Path, ...]
    names: tuple[str, ...]
    chapters_missing_before: int = 0
    pause_before_s: float = 0.0


@dataclass(frozen=True)
class Recording:
    name: str
    kind: Kind
    parts: tuple[Part, ...]

    @property
    def paths(self) -> list[Path]:
        return [path for part in self.parts for path in part.paths]


@dataclass(frozen=True)
class Footage:
    """Files in natural order, with their kinds, and the folder that names are relative to."""

    root: Path
    kinds: dict[Path, Kind]

    def name(self, path: Path) -> str:
        if path != self.root:
            return path_text(path.relative_to(self.root).as_posix())
        # The top folder's own name could also be that of a folder inside it.
        return path_text(path.name) if path.name and not (path / path.name).exists() else "."

    def of_kind(self, kind: Kind, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if self.kinds[path] == kind]

    def stills(self, name: str, paths: list[Path]) -> Recording:
        return Recording(name, "still", (Part(tuple(paths), tuple(map(self.name, paths))),))

    def timed(self, series: Series) -> Recording:
        parts = tuple(Part((path,), (self.name(path),), missing) for path, missing in series)
        return Recording(parts[0].names[0], self.kinds[series[0].path], parts)

    def recordings(self, paths: Sequence[Path]) -> list[Recording]:
        """A recording for each folder of stills, and for each series of other files."""
        series = video_series(self.of_kind("video", paths))
        series += video_series(self.of_kind("array", paths))
        for files in _by_folder(self.of_kind("sonar", paths)).values():
            series += sonar_series(files)
        folders = _by_folder(self.of_kind("still", paths))
        return [
            *map(self.timed, series),
            *(self.stills(self.name(folder), files) for folder, files in folders.items()),
        ]


def find_footage(inputs: Sequence[Path]) -> Footage:
    """A file that is named is always taken. What is passed over in a folder is logged."""
    inputs = [Path(os.path.normpath(path.absolute())) for path in inputs]
    kinds: dict[Path, Kind] = {}
    for path in inputs:
        if not path.exists():
            raise InputError(path, "no such file or folder")
        kinds |= _footage_in(path) if path.is_dir() else {path: kind_of(path) or "video"}
    if not kinds:
        raise FincountError(
            f"no video, stills or sonar were found in {', '.join(map(str, inputs))}"
        )
    if len({path.anchor.lower() for path in inputs}) > 1:
        raise FincountError("the inputs are on several drives; survey each drive by itself")
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in inputs]))
    return Footage(root, {path: kinds[path] for path in sorted(kinds, key=natural_order)})


def _footage_in(folder: Path) -> dict[Path, Kind]:
    kinds: dict[Path, Kind] = {}
    passed_over: dict[str, list[Path]] = defaultdict(list)

    def unreadable(error: OSError) -> None:
        # It stands as a recording that fails, so that what it may hold is not taken for absent.
        kinds[Path(error.filename)] = "video"

    for path in files_under(folder, unreadable):
        if path.suffix.lower() in _NOT_FOOTAGE:
            continue
        media_type = (mimetypes.types_map.get(path.suffix.lower()) or "").partition("/")[0]
        if (kind := kind_of(path)) not in (None, "array"):
            kinds[path] = kind
        elif media_type == "video":
            kinds[path] = "video"
        elif media_type not in ("text", "audio", "font"):
            passed_over["of no known kind of footage"].append(path)

    outputs = Outputs()
    # A folder that holds nothing else was given in order to survey its exports.
    if len(exports := [path for path in kinds if outputs.is_export(path)]) < len(kinds):
        passed_over["exported by fincount"] = exports
        for path in exports:
            del kinds[path]
    passed_over["copies of other footage"] = copies = _copies(kinds, folder)
    for path in copies:
        del kinds[path]
    for reason, paths in passed_over.items():
        if names := [path_text(path.relative_to(folder).as_posix()) for path in paths]:
            _log.warning("Not surveyed, as they are %s: %s", reason, some_of(names, 10))
    return kinds


def _copies(kinds: dict[Path, Kind], folder: Path) -> list[Path]:
    """Proxies and thumbnails whose originals are here too, and raw photos beside their JPEGs."""

    def original(path: Path) -> tuple[Path, str]:
        in_copies = path.parent != folder and _COPY_FOLDER.fullmatch(path.parent.name)
        named = _COPY_NAME.fullmatch(path.stem)
        return path.parents[bool(in_copies)], fold(named[1] if named else path.stem)

    def is_original(path: Path) -> bool:
        own = path.parent, fold(path.stem)
        return original(path) == own and path.suffix.lower() not in RAW_PHOTOS

    originals = {original(path) for path in kinds if is_original(path)}
    return [path for path in kinds if not is_original(path) and original(path) in originals]


def _by_folder(paths: list[Path]) -> dict[Path, list[Path]]:
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent].append(path)
    return folders
