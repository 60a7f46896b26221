"""Which files are footage, and of which kind."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from natsort import natsort_keygen, ns

from fincount.core.errors import InputError
from fincount.core.system import require_file
from fincount.media.source import Source

Kind = Literal["video", "still", "sonar", "array"]

_SUFFIXES: dict[Kind, str] = {
    "video": ".mp4 .m4v .mov .avi .flv .mts .m2ts .ts .mkv .webm .mpg .mpeg .wmv .asf .mxf .360",
    "still": ".jpg .jpeg .png .tif .tiff .bmp .webp",
    "sonar": ".aris .ddf",
    "array": ".npy",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# (offset, bytes): for files whose name does not say what they are
_SIGNATURES: dict[tuple[int, bytes], Kind] = {
    (0, b"DDF"): "sonar",
    (0, b"\xff\xd8\xff"): "still",
    (0, b"\x89PNG"): "still",
    (4, b"ftyp"): "video",
    (8, b"AVI "): "video",
    (0, b"FLV\x01"): "video",
    (0, b"\x1a\x45\xdf\xa3"): "video",
}
_SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"}

natural_order = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


def kind_of(path: Path) -> Kind | None:
    if kind := _KINDS.get(path.suffix.lower()):
        return kind
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            head = file.read(12)
    except OSError:
        return None
    return next(
        (kind for (at, mark), kind in _SIGNATURES.items() if head[at:].startswith(mark)), None
    )


def open_source(path: Path) -> Source:
    require_file(path)
    return reader_of(kind_of(path) or "video")(path)


def reader_of(kind: Kind) -> Callable[[Path], Source]:
    """What opens one file of a kind. Readers are imported late: stills need no PyAV."""
    match kind:
        case "still":
            from fincount.media.stills import Stills

            return lambda path: Stills([path], sequence=False)
        case "array":
            from fincount.media.stills import ArrayStack

            return ArrayStack
        case "sonar":
            from fincount.media.sonar.recording import Sonar

            return Sonar
        case "video":
            from fincount.media.video import Video

            return Video


def _refuse(error: OSError) -> None:
    raise InputError(error.filename, error)


def footage_under(
    folder: Path,
    skip: Callable[[Path], bool] = lambda _: False,
    unreadable: Callable[[OSError], None] = _refuse,
) -> Iterator[Path]:
    """Footage in a tree, in natural order, without sidecars, hidden files or `skip`ped folders."""
    seen = set()
    for root, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(root)
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = [
            name
            for name in sorted(folders, key=natural_order)
            if name[0] != "." and name.lower() not in _SYSTEM_FOLDERS and not skip(here / name)
        ]
        for name in sorted(names, key=natural_order):
            path = here / name
            # Sidecars such as .LRV and .THM are real videos and pictures, so only names tell.
            kind = _KINDS.get(path.suffix.lower()) if path.suffix else kind_of(path)
            if name[0] != "." and kind not in (None, "array"):
                yield path
