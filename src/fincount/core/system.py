"""The little that fincount asks of the operating system."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fincount.core.errors import InputError

PathName = str | os.PathLike[str]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory(megabytes: int) -> None:
    """glibc would hand each large array back to the system, and fault it in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, megabytes << 17)
        mallopt(_M_TRIM_THRESHOLD, megabytes << 20)


def usable_cores() -> int:
    """Cores that this process may run on, which a cluster can set below the machine's."""
    return os.process_cpu_count() or 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` only once it is complete."""
    draft = path.with_name(f".draft.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def relative_name(path: Path, folder: Path) -> str:
    """How a file in `folder` should name `path`. Only another drive needs a full path."""
    same_drive = path.absolute().drive == folder.absolute().drive
    return Path(os.path.relpath(path, folder) if same_drive else path.absolute()).as_posix()


def require_file(path: Path) -> None:
    """Opening a pipe or a device could block for ever."""
    if path.is_dir():
        raise InputError(path, "it is a folder that cannot be opened as footage")
    if not path.is_file():
        raise InputError(path, "not an ordinary file" if path.exists() else "no such file")


def path_text(path: PathName) -> str:
    """A path as text that can be stored, even if its bytes are not valid Unicode."""
    return os.fspath(path).encode(errors="backslashreplace").decode()
