"""Writing where a user points, without harm to what is there.

Each folder that we write to holds a hidden list of our files and their fingerprints. So an export
can be repeated, while one that someone has edited since is theirs.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from fincount.core.errors import InputError
from fincount.core.system import path_text, replacing
from fincount.media.files import kind_of
from fincount.media.fingerprint import fingerprint

LIST_NAME = ".fincount-exports"
# Version 0.3.0 kept no list, but its overlays, clips and frames have telling names.
_UNLISTED = re.compile(
    r"\.overlay\.mp4$|\.\w+_\d{5,}\.\ds\.\w+$|_frames/.*\.[A-Za-z]\w{1,3}_\d{7}\.jpg$"
)
_STORE = re.compile(r".*\.sqlite(-wal|-shm|-journal)?", re.IGNORECASE)
_SURVEY_FILE = re.compile(
    r"run\.json|report\.html|(frames|recordings|bins|events|points|tracks|taxa|sites|site_bins"
    r"|audit|audit_frames|crossings|passage(_hours|_days|_audit)?)\.csv",
    re.IGNORECASE,
)


class _Entry(msgspec.Struct, frozen=True):
    name: str
    content: str
    format_version: int = 1


class Outputs:
    """Footage, stores and a survey's own tables are never written over. Any other file that we
    did not write is written over only with `overwrite`."""

    def __init__(self, overwrite: bool = False) -> None:
        self._overwrite = overwrite
        self._written: set[Path] = set()
        self._lists: dict[Path, dict[str, set[str]]] = {}

    def is_export(self, path: Path) -> bool:
        return self._is_listed(path) or bool(_UNLISTED.search(path.as_posix()))

    def claim(self, path: Path) -> None:
        """Raise unless `path` may be written. Claim all of an export's files before the first is
        written, where they are known, so that a refusal changes nothing."""
        in_results = (path.parent / "run.json").is_file() and _SURVEY_FILE.fullmatch(path.name)
        if in_results or _STORE.fullmatch(path.name):
            raise InputError(path, "that name is for a survey's own results; choose another")
        if path.is_dir():
            raise InputError(path, "it is a folder; give the name of a file")
        if not path.exists() or self._is_listed(path):
            return
        if not path.is_file() or _is_store(path) or (kind_of(path) and not self.is_export(path)):
            raise InputError(
                path, "footage and stores are never written over; choose another place"
            )
        if not self._overwrite:
            raise InputError(
                path,
                "it is there already, and fincount did not write it or it was changed since; "
                "choose another place, or pass --overwrite",
            )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """A draft that takes the place of `path` once it is complete."""
        self.claim(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                yield draft
                self._list(path, fingerprint(draft))
            self._written.add(path)
        except PermissionError as error:
            cause = "it cannot be written; if another program has it open, close it there"
            raise InputError(path, cause) from error
        except OSError as error:
            raise InputError(path, error) from error

    def write(self, path: Path, content: str | bytes) -> None:
        with self.writing(path) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)

    def outdated(self, folder: Path, pattern: str) -> list[Path]:
        """Files that an earlier export left, which this one has not written and nobody changed."""
        return [p for p in folder.glob(pattern) if p not in self._written and self._is_listed(p)]

    def _is_listed(self, path: Path) -> bool:
        contents = self._listed(path.parent).get(path_text(path.name))
        with suppress(InputError):
            return contents is not None and fingerprint(path) in contents
        return False

    def _list(self, path: Path, content: str) -> None:
        entry = _Entry(path_text(path.name), content)
        if content not in (contents := self._listed(path.parent).setdefault(entry.name, set())):
            contents.add(content)
            with (path.parent / LIST_NAME).open("ab") as file:
                file.write(msgspec.json.encode(entry) + b"\n")

    def _listed(self, folder: Path) -> dict[str, set[str]]:
        if folder not in self._lists:
            listed = self._lists[folder] = dict[str, set[str]]()
            with suppress(OSError):
                for line in (folder / LIST_NAME).read_bytes().splitlines():
                    # A file whose line was cut short is taken for the user's, which is safe.
                    with suppress(msgspec.DecodeError):
                        entry = msgspec.json.decode(line, type=_Entry)
                        listed.setdefault(entry.name, set()).add(entry.content)
        return self._lists[folder]


def _is_store(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
