"""Which files are footage, and of which kind."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from natsort import natsort_keygen, ns

from fincount.core.errors import InputError
from fincount.core.system import require_file
from fincount.media.source import Source

Kind = Literal["video", "still", "sonar", "array"]

_SUFFIXES: dict[Kind, str] = {
    "video": ".mp4 .m4v .mov .qt .3gp .3g2 .avi .divx .flv .f4v .mkv .webm .ogv .wmv .asf .mxf .dv "
    ".mts .m2ts .m2t .ts .mpg .mpeg .m2v .vob .mod .tod .h264 .264 .h265 .265 .hevc .mjpeg .mjpg "
    ".dav .y4m .gif .360 .insv .osv",
    "still": ".jpg .jpeg .jpe .jfif .mpo .insp .png .tif .tiff .bmp .webp .heic .heif .hif .avif "
    ".jp2 .pgm .ppm",
    "sonar": ".aris .ddf",
    "array": ".npy",
}
# Footage that cannot be decoded here. It is listed all the same, to fail under its own name.
RAW_PHOTOS = frozenset(".dng .gpr .cr2 .cr3 .nef .nrw .arw .orf .rw2 .raf .pef .srw .jxl".split())
_RAW_VIDEOS = frozenset(".braw .r3d .crm .cine .seq .svo .svo2 .oculus .son .sl2 .sl3".split())
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_KINDS |= dict.fromkeys(RAW_PHOTOS, "still")
_KINDS |= dict.fromkeys(_RAW_VIDEOS, "video")
# For files whose name does not say what they are.
_SIGNATURES: dict[bytes, Kind] = {
    rb"DDF[\x00-\x09]": "sonar",
    rb"\xff\xd8\xff|\x89PNG|II\*\0|MM\0\*|RIFF.{4}WEBP|.{4}ftyp(hei[cx]|mif1|avif)": "still",
    rb".{4}(ftyp(?!M4[ABP])|moov|mdat)|RIFF.{4}AVI |FLV\x01|\x1a\x45\xdf\xa3|DHAV|\0\0\x01\xba"
    rb"|\x30\x26\xb2\x75|\0\0\0\x01[\x09\x27\x40\x67]": "video",
    rb"(.{4})?G[\x00\x40].{186}(.{4})?G.{187}(.{4})?G": "video",
}
# A camera's own small copies of what it recorded, which are real videos and pictures.
_PREVIEW = re.compile(
    r"\.(lrv|lrf|glv|thm|scr)$|/(lrv_\d{8}_[^/]*|gl\d{6}\.mp4)$|/(thmbnl|avchdtn|misc/thm)/"
    r"|/(m4root|xdroot)/sub/|/contents/(icon|proxy)/",
    re.IGNORECASE,
)
_SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"}

natural_order = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


def kind_of(path: Path) -> Kind | None:
    if kind := _KINDS.get(path.suffix.lower()):
        return kind
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            head = file.read(400)
    except OSError:
        return None
    return next((k for mark, k in _SIGNATURES.items() if re.match(mark, head, re.DOTALL)), None)


def require_decodable(path: Path) -> None:
    require_file(path)
    if (suffix := path.suffix.lower()) in RAW_PHOTOS | _RAW_VIDEOS:
        target = "JPEG or TIFF" if suffix in RAW_PHOTOS else "MP4"
        raise InputError(path, f"{suffix} files are not read; convert it to {target}")


def open_source(path: Path) -> Source:
    require_decodable(path)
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


def files_under(folder: Path, unreadable: Callable[[OSError], None] = _refuse) -> Iterator[Path]:
    """The files of a tree in natural order, without hidden ones or a camera's own previews."""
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
            if name[0] != "." and name.lower() not in _SYSTEM_FOLDERS
        ]
        # From the folder's own name on: a card's M4ROOT may be what was given.
        below = Path("/", folder.name, here.relative_to(folder)).as_posix()
        for name in sorted(names, key=natural_order):
            if name[0] != "." and not _PREVIEW.search(f"{below}/{name}"):
                yield here / name


def footage_under(folder: Path, unreadable: Callable[[OSError], None] = _refuse) -> Iterator[Path]:
    """The footage among `files_under` that can be decoded, going by its suffix if it has one."""
    for path in files_under(folder, unreadable):
        suffix = path.suffix.lower()
        kind = _KINDS.get(suffix) if suffix else kind_of(path)
        if kind not in (None, "array") and suffix not in RAW_PHOTOS and suffix not in _RAW_VIDEOS:
            yield path
