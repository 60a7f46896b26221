"""What the page sends, and the acts that it stands for."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from fincount.core.errors import FincountError
from fincount.core.names import fold
from fincount.labels.acts import (
    AUDIT_QUEUE,
    MAX_MARKS,
    Coordinate,
    FrameLabel,
    Mark,
    Taxon,
    TrackLabel,
)
from fincount.results.corrected import RecordingView
from fincount.review.answers import labels_of
from fincount.review.places import Place

MAX_VERDICTS = 2000


class Edit(msgspec.Struct, frozen=True):
    """`revisions` has each recording that it changes, with the revision that the page showed."""

    revisions: list[tuple[int, int]]


class LabelEdit(Edit, frozen=True):
    marks: Annotated[list[Mark], msgspec.Meta(max_length=MAX_MARKS)]
    accepted: bool
    blind: bool
    queue: str


class ResetEdit(Edit, frozen=True):
    blind: bool


class SentPlace(msgspec.Struct, frozen=True):
    recording: int
    file: int
    frame: int


class StretchEdit(Edit, frozen=True):
    first: SentPlace
    last: SentPlace
    present: bool


class LengthEdit(Edit, frozen=True):
    x: Coordinate
    y: Coordinate
    x_end: Coordinate
    y_end: Coordinate


class CrossingEdit(Edit, frozen=True):
    points: list[tuple[Coordinate, Coordinate]]
    direction: Literal[-1, 0, 1]


class TrackVerdict(msgspec.Struct, frozen=True):
    recording: int
    track: int
    verdict: Literal["confirm", "reject", "name"]
    taxon: Taxon = ""


class TracksEdit(Edit, frozen=True):
    verdicts: Annotated[list[TrackVerdict], msgspec.Meta(max_length=MAX_VERDICTS)]


class Spellings:
    """Gives a typed name the spelling that it already has in the survey or the species list."""

    def __init__(self, known: Iterable[str]) -> None:
        self._spelling = {fold(name): name for name in reversed(list(known))}

    def __call__(self, typed: str) -> str:
        return self._spelling.setdefault(fold(typed), " ".join(typed.split()))


def frame_label(
    recording: RecordingView, place: Place, edit: LabelEdit, names: Spellings
) -> FrameLabel:
    own = labels_of(recording, place.file)
    marks = [replace(mark, taxon=names(mark.taxon)) for mark in edit.marks]
    queues = [edit.queue] if edit.accepted and edit.queue else []
    if edit.accepted and (earlier := own.accepted.get(place.frame)):
        queues += [name for name in earlier.queues if name != AUDIT_QUEUE]
    # Only a count that was made blind belongs to the audit, wherever on the page it was made.
    queues = [name for name in queues if name != AUDIT_QUEUE] + [AUDIT_QUEUE] * edit.blind
    content = recording.info.files[place.file].content
    return FrameLabel(
        content, place.frame, marks, edit.accepted, (*dict.fromkeys(queues),), edit.blind
    )


def track_labels(
    recording: RecordingView, said: TrackVerdict, names: Spellings
) -> list[TrackLabel]:
    if said.verdict == "reject":
        return recording.track_labels(said.track, "noise")
    if said.verdict == "name" and not names(said.taxon):
        raise FincountError("a name cannot be empty")
    return recording.track_labels(said.track, "fish", names(said.taxon))
