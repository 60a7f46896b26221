"""Stored JSON, which is read only if this release knows its format version."""

from pathlib import Path

import msgspec

from fincount.core.errors import InputError


class _Versioned(msgspec.Struct):
    format_version: int


def refuse_newer(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(path, f"its format version {version} needs a newer fincount")


def decode_versioned[T](path: Path, text: bytes, kind: type[T], newest: int) -> T:
    """The version comes first, since a newer format would otherwise look like damage."""
    refuse_newer(path, msgspec.json.decode(text, type=_Versioned).format_version, newest)
    return msgspec.json.decode(text, type=kind)
