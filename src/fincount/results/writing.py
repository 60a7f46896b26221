"""Change the files of a results folder all at once or not at all, and lose none of the user's."""

import hashlib
import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock

from fincount.core.errors import InputError, describe
from fincount.core.names import some_of
from fincount.core.system import replacing

KEPT, OLD_STORE = "kept", "details.sqlite"
_LEDGER, _DRAFTS, _LOCK = ".written.json", ".drafts", ".writing.lock"
_TABLES_OF_FORMAT_1 = ["audit.csv", "taxa.csv"]


class _Ledger(msgspec.Struct):
    """The hashes of the files as we wrote them. Any other content is somebody's work."""

    files: dict[str, list[str]] = {}
    format_version: int = 1


@contextmanager
def writing_outputs(folder: Path) -> Iterator[Path]:
    """Wait for any other writer, and give an empty folder for the drafts."""
    drafts = folder / _DRAFTS
    try:
        with FileLock(folder / _LOCK):
            shutil.rmtree(drafts, ignore_errors=True)
            drafts.mkdir()
            try:
                yield drafts
            finally:
                shutil.rmtree(drafts, ignore_errors=True)
    except (OSError, sqlite3.Error) as error:
        raise InputError(folder, f"the results could not be written ({describe(error)})") from error


def put_in_place(drafts: Path, store: tuple[Path, Path] | None = None) -> None:
    """Move the drafts into their results folder, and remove the files that they outdate.

    A file that is not as we left it is first copied into `kept`. `store` is a draft and its place.
    It moves last, so that whatever stops the others leaves the results as they were.
    """
    folder, ledger = drafts.parent, _read_ledger(drafts.parent)
    new = {path.name: _digest(path) for path in sorted(drafts.iterdir())}
    outdated = [*ledger.files]
    if (folder / OLD_STORE).is_file():
        outdated += [*_TABLES_OF_FORMAT_1, OLD_STORE]
    now = {name: _digest(folder / name) for name in [*new, *outdated] if (folder / name).exists()}
    changed = [name for name in dict.fromkeys([*new, *now]) if new.get(name) != now.get(name)]
    theirs = [n for n in changed if n in now and now[n] not in ledger.files.get(n, ())]
    moves = [(drafts / name if name in new else None, folder / name) for name in changed]
    # Until all are in place either version is ours, in case the power fails.
    either = {name: [*ledger.files.get(name, ()), digest] for name, digest in new.items()}
    _write_ledger(folder, ledger.files | either)
    kept = _keep_copies(folder, theirs)
    try:
        _move_all([*moves, *([store] if store else [])], drafts)
    except InputError:
        _write_ledger(folder, ledger.files)
        if kept:
            shutil.rmtree(kept)
        raise
    _write_ledger(folder, {name: [digest] for name, digest in new.items()})
    if kept:
        logging.getLogger("fincount").warning(
            "Replaced %s, which had been edited or came from elsewhere; a copy is kept in %s",
            some_of(theirs),
            kept,
        )


def _move_all(moves: list[tuple[Path | None, Path]], drafts: Path) -> None:
    """Each draft takes its place, and a place without a draft is emptied."""
    done: list[tuple[Path | None, Path]] = []
    try:
        for number, (draft, place) in enumerate(moves, 1):
            last = number == len(moves)
            backup = _backed_up(place, drafts) if place.exists() and not last else None
            if draft:
                draft.replace(place)
            else:
                place.unlink()
            done.append((backup, place))
    except BaseException as error:
        for backup, moved in reversed(done if len(done) < len(moves) else []):
            if backup:
                backup.replace(moved)
            else:
                moved.unlink()
        if isinstance(error, OSError):
            raise _in_use(place, error) from error
        raise


def _backed_up(path: Path, drafts: Path) -> Path:
    backup = drafts / f"{path.name}.before"
    try:
        backup.hardlink_to(path)
    except OSError:  # Memory cards and some network drives have no links.
        shutil.copyfile(path, backup)
    return backup


def _keep_copies(folder: Path, names: list[str]) -> Path | None:
    if not names:
        return None
    today = f"{datetime.now():%Y-%m-%d}"
    kept = next(p for n in count(1) if not (p := folder / KEPT / f"{today}-{n}").exists())
    kept.mkdir(parents=True)
    for name in names:
        shutil.copy2(folder / name, kept / name)
    return kept


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise _in_use(path, error) from error


def _in_use(path: Path, error: OSError) -> InputError:
    return InputError(
        path,
        f"it could not be replaced ({describe(error)}), so the tables are as they were. If it is "
        "open in another program, close it and try again: no counting or label is lost",
    )


def _read_ledger(folder: Path) -> _Ledger:
    try:
        ledger = msgspec.json.decode((folder / _LEDGER).read_bytes(), type=_Ledger)
    except FileNotFoundError, msgspec.DecodeError:
        return _Ledger()
    return _Ledger({name: each for name, each in ledger.files.items() if Path(name).name == name})


def _write_ledger(folder: Path, files: dict[str, list[str]]) -> None:
    with replacing(folder / _LEDGER) as draft:
        draft.write_bytes(msgspec.json.encode(_Ledger(files)))
