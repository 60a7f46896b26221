"""The `.fincount` file: a zip of card, ONNX graph and weights. Nothing in it is pickled."""

import hashlib
import zipfile
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path

import msgspec

from fincount.core.errors import FincountError, InputError
from fincount.core.system import replacing
from fincount.core.versioned import decode_versioned
from fincount.model.card import FORMAT_VERSION, Card

CARD, GRAPH, WEIGHTS, FRAMES = "card.json", "graph.onnx", "weights.safetensors", "frames.txt"
# A file may also have the log of its training, and examples of named fish.
LOG, TAXA = "log.csv", "taxa.msgpack"
MAX_BYTES = {CARD: 1 << 20, GRAPH: 1 << 29, WEIGHTS: 1 << 29} | dict.fromkeys(
    (FRAMES, LOG, TAXA), 1 << 27
)
BUNDLED = ("camera", "sonar")


def locate(name_or_path: str | PathLike[str]) -> Path:
    if not isinstance(name_or_path, str | PathLike):
        raise FincountError(f"a model is a name, a path or a Model, not {name_or_path!r:.60}")
    if name_or_path in BUNDLED:
        return Path(__file__).with_name("bundled") / f"{name_or_path}.fincount"
    path = Path(name_or_path)
    if not path.is_file():
        raise InputError(
            path, f"no such model file; the bundled models are {' and '.join(BUNDLED)}"
        )
    return path


def read_part(path: Path, part: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(part) as member:
            size = archive.getinfo(part).file_size
            if size > MAX_BYTES[part]:
                raise InputError(
                    path, f"its {part} is over the limit of {MAX_BYTES[part] >> 20} MiB"
                )
            return member.read(size + 1)
    except OSError as error:
        raise InputError(path, error) from error
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError) as error:
        raise InputError(path, "not a fincount model, or a damaged one") from error


def optional_parts(path: Path) -> dict[str, bytes]:
    """Those of `LOG` and `TAXA` that a sound model file has."""
    with zipfile.ZipFile(path) as archive:
        return {name: read_part(path, name) for name in (LOG, TAXA) if name in archive.namelist()}


def read_card(path: Path) -> Card:
    text = read_part(path, CARD)
    try:
        card = decode_versioned(path, text, Card, FORMAT_VERSION)
    except msgspec.DecodeError as error:
        raise InputError(path, f"its card is damaged ({error})") from error
    # Format 2 could let the peaks' weight fade as they grew in number. It keeps that at four.
    if card.format_version == 2 and msgspec.json.decode(text)["calibration"].get("peak_fade"):
        weight = card.calibration.peak_weight / 2
        card = replace(card, calibration=replace(card.calibration, peak_weight=weight))
    return card


def digest_of(path: Path) -> str:
    """The SHA-256 by which results name a model."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def frame_key(content: str, frame: int) -> str:
    """Stands for a frame. `content` is its file's `media.fingerprint`; a still is frame 0."""
    return hashlib.sha256(f"{content}:{frame}".encode()).hexdigest()[:12]


def learned_frames(path: Path) -> set[str]:
    """The keys of the frames that trained or calibrated a model."""
    return set(read_part(path, FRAMES).decode(errors="replace").split())


def writable_model(path: Path) -> Path:
    """`path`, if a model may be written there. Only a model is ever written over."""
    if path.is_dir():
        raise InputError(path, "it is a folder; name the model file")
    if path.exists():
        read_card(path)
    return path


def write_model(
    path: Path,
    card: Card,
    graph: bytes,
    weights: bytes,
    learned: set[str],
    optional: dict[str, bytes] | None = None,
) -> None:
    parts = {CARD: msgspec.json.format(msgspec.json.encode(card)), GRAPH: graph, WEIGHTS: weights}
    parts[FRAMES] = "\n".join(sorted(learned)).encode()
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in (parts | (optional or {})).items():
            # No date, so that the same model is always the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content)
