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
from fincount.media.chapters import Series
from fincount.media.files import RAW_PHOTOS, Kind, files_under, kind_of, natural_order
from fincount.media.kinds import KINDS, Traits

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

    @property
    def traits(self) -> Traits:
        return KINDS[self.kind]

    @property
    def duration_s(self) -> float:
        """About how long it is, from its files' headers."""
        return sum(part.pause_before_s for part in self.parts) + self.traits.span_s(self.paths)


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

    def recording(self, series: Series) -> Recording:
        """Files that are its frames go by their folder's name, and others by that of the first."""
        paths = tuple(chapter.path for chapter in series)
        if KINDS[kind := self.kinds[paths[0]]].file_is_frame:
            whole = Part(paths, tuple(map(self.name, paths)))
            return Recording(self.name(paths[0].parent), kind, (whole,))
        parts = tuple(Part((path,), (self.name(path),), missing) for path, missing in series)
        return Recording(self.name(paths[0]), kind, parts)

    def recordings(self, paths: Sequence[Path]) -> list[Recording]:
        return [
            self.recording(series)
            for kind, traits in KINDS.items()
            for series in traits.series(self.of_kind(kind, paths))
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
