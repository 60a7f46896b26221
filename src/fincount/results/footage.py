"""Find a survey's footage, and make sure that it is what was surveyed."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from fincount.core.errors import InputError
from fincount.labels.schema import UNIDENTIFIED
from fincount.media.fingerprint import fingerprint
from fincount.results.records import FileInfo, RecordingInfo

_FILES_TRIED = 20


class FootageFiles:
    """The files under `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def likeliest(cls, roots: Sequence[Path], recordings: Sequence[RecordingInfo]) -> FootageFiles:
        """The first of the `roots` that has the most of the footage."""
        tried = recordings[:: max(1, len(recordings) // _FILES_TRIED)]
        return max(map(cls, roots), key=lambda each: -len(each.missing(tried)))

    def missing(self, recordings: Sequence[RecordingInfo]) -> list[str]:
        """The first file of each recording that is not here."""
        firsts = (next((f for f in each.files if f.content), None) for each in recordings)
        return [file.name for file in firsts if file and not self.has(file)]

    def has(self, file: FileInfo) -> bool:
        try:
            self.checked_path(file)
        except InputError:
            return False
        return True

    def checked_path(self, file: FileInfo) -> Path:
        path = self.root / file.name
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(path, error) from error
        identity = status.st_size, status.st_mtime_ns
        unchanged = identity == (file.size, file.modified_ns) or file.content.startswith(
            UNIDENTIFIED
        )
        if not unchanged and (identity[0] != file.size or _content(path, identity) != file.content):
            raise InputError(path, "it is not the file that was surveyed; survey again")
        return path


@lru_cache(maxsize=4096)
def _content(path: Path, identity: tuple[int, int]) -> str:
    return fingerprint(path)
