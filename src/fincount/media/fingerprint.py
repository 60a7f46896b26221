"""A quick name for a file's content, which follows it through renaming, moving and copying."""

import hashlib
import os
from pathlib import Path

from fincount.core.errors import InputError
from fincount.core.system import require_file

# People's labels are stored under these fingerprints, so the recipe must never change.
_WHOLE_UP_TO_BYTES = 4 << 20
_PIECES, _PIECE_BYTES = 32, 64 << 10


def fingerprint(path: Path) -> str:
    """A hash of the size and all the bytes, or in a large file of pieces from start to end."""
    require_file(path)
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(f"{size}:".encode())
            if size <= _WHOLE_UP_TO_BYTES:
                digest.update(file.read())
            else:
                for piece in range(_PIECES):
                    file.seek(piece * (size - _PIECE_BYTES) // (_PIECES - 1))
                    digest.update(file.read(_PIECE_BYTES))
    except OSError as error:
        raise InputError(path, error) from error
    return digest.hexdigest()[:24]
