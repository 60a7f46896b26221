"""What people have labelled in a results folder, as rows of a label CSV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.system import relative_name
from fincount.labels.footage import WHOLE_FOLDER
from fincount.labels.replay import FileLabels, without
from fincount.labels.schema import UNIDENTIFIED
from fincount.labels.store import FILE_NAME, ReviewStore
from fincount.media.fingerprint import fingerprint
from fincount.media.kinds import traits_of

type Row = dict[str, Any]

_SPOTS_THAT_TEACH = 12


def read(folder: Path, to_teach: bool = False) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows, and a problem for each file whose labels had to be left out.

    With `to_teach`, the audit's frames are left out, and a few frames stand for each track.
    """
    if not (folder / FILE_NAME).is_file():
        raise InputError(folder, "nothing has been reviewed yet; run fincount review on it")
    store = ReviewStore(folder, writable=False)
    places, rows, problems = store.places(), list[Row](), []
    labelled = [key for key in store.labelled() if len(store.labels(*key))]
    found = {content: _find(content, places.get(content, [])) for content, _ in labelled}
    taken, drawn, sequence = set(found.values()), store.drawn(), _was_sequence(folder)
    for content, region in labelled:
        # A file that is merely away is listed as missing, under a name that no other file has.
        known = places.get(content, [])
        away = (path for path in known[1::2] if not path.exists() and path not in taken)
        if path := found[content] or next(away, None):
            found[content] = path
            taken.add(path)
            labels = store.labels(content, region)
            clip = relative_name(path.parent, folder.resolve().parent) + WHOLE_FOLDER
            rows += _rows(
                path, clip * sequence, region, _teaching(labels, drawn) if to_teach else labels
            )
        else:
            name = known[0].name if known else content
            problems.append(f"the labels of {name} are left out: another file now has its name")
    return pd.DataFrame(rows), tuple(problems)


class _Settings(msgspec.Struct):
    sequence: bool


class _Run(msgspec.Struct):
    settings: _Settings


def _was_sequence(folder: Path) -> bool:
    """Whether the survey took each folder's stills for consecutive frames."""
    try:
        return msgspec.json.decode((folder / "run.json").read_bytes(), type=_Run).settings.sequence
    except OSError, msgspec.DecodeError:
        return False  # The labels stay readable without the rest of their folder.


def _find(content: str, places: list[Path]) -> Path | None:
    by_name = content.startswith(UNIDENTIFIED)
    files = (path for path in dict.fromkeys(places) if path.is_file())
    return next((path for path in files if by_name or fingerprint(path) == content), None)


def _teaching(labels: FileLabels, drawn: set[tuple[str, int]]) -> FileLabels:
    accepted = {
        frame: label
        for frame, label in labels.accepted.items()
        if not label.blind and (label.content, frame) not in drawn
    }
    tracks = []
    for entry in labels.tracks:
        spots = [s for s in entry.act.spots if (entry.act.content, s.frame) not in drawn]
        if spots:
            few = spots[:: -(-len(spots) // _SPOTS_THAT_TEACH)]
            tracks.append(entry._replace(act=msgspec.structs.replace(entry.act, spots=few)))
    stretches = labels.stretches
    for content, frame in drawn:
        if stretches and content == stretches[0].act.content:
            stretches = list(without(stretches, frame, frame))
    return FileLabels(accepted, stretches, tracks)


def _rows(path: Path, clip: str, region: str, labels: FileLabels) -> Iterator[Row]:
    kind = traits_of(path)
    shared: Row = {"file": str(path), "region": region, "in_metres": kind.in_metres}
    shared["clip"] = clip if kind.file_is_frame else ""

    def place(frame: int) -> Row:
        return shared | {"frame": None if kind.file_is_frame else frame}

    for _, _, stretch in labels.stretches:
        row = place(stretch.frame) | {"present": int(stretch.present)}
        if not kind.file_is_frame:
            yield row | {"frame_end": stretch.frame_end}
        elif not labels.accepted:
            yield row
    for frame, label in sorted(labels.accepted.items()):
        marks = [msgspec.structs.asdict(mark) for mark in label.marks]
        yield from (place(frame) | mark for mark in marks or [{}])
    yield from (place(frame) | mark for frame, mark in _track_marks(labels))


def _track_marks(labels: FileLabels) -> Iterator[tuple[int, Row]]:
    """Confirmed tracks as fish and rejected ones as noise, in frames that may hold other fish."""
    marks: dict[tuple[int, float, float], Row] = {}
    for _, batch, track in labels.tracks:
        name = f"{batch}:{track.frame}:{track.spots[0].x:g}:{track.spots[0].y:g}"
        for frame, x, y, reach in track.spots:
            earlier = marks.pop((frame, x, y), {})
            if track.kind == "fish":
                taxon = track.taxon or earlier.get("taxon", "")
                marks[frame, x, y] = {"x": x, "y": y, "taxon": taxon, "track": name, "complete": 0}
            else:
                box = {"x": x, "y": y, "width": 2 * reach, "height": 2 * reach}
                marks[frame, x, y] = box | {"kind": "noise", "complete": 0}
    empty = [each.act for each in labels.stretches if not each.act.present]
    for (frame, _, _), mark in marks.items():
        covered = any(stretch.frame <= frame <= stretch.frame_end for stretch in empty)
        if frame not in labels.accepted and not covered:
            yield frame, mark
