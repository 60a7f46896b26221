"""What a person can say about footage.

Every act names its file by `content`, a `media.fingerprint`, and a frame by its number in that
file. So an act holds wherever the file goes, and under any settings of a survey. Acts are stored as
JSON under their class names: add kinds and fields freely, but rename none.
"""

from typing import Annotated, Literal, NamedTuple

import msgspec

MAXN_QUEUE, AUDIT_QUEUE = "maxn", "audit"
MAX_MARKS = 20_000

Coordinate = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Taxon = Annotated[str, msgspec.Meta(max_length=200)]
Verdict = Literal["fish", "noise"]


def maxn_queue_of(taxon: str) -> str:
    """The queue in which a taxon's MaxN is confirmed or, for "", that of all fish."""
    return f"{MAXN_QUEUE}:{taxon}" if taxon else MAXN_QUEUE


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    """A fish, or a box around something that is not one. `x` and `y` are its centre."""

    x: Coordinate
    y: Coordinate
    width: Coordinate | None = None
    height: Coordinate | None = None
    kind: Verdict = "fish"
    taxon: Taxon = ""


class _Act(msgspec.Struct, frozen=True, omit_defaults=True, tag=True):
    content: str
    frame: int


class FrameLabel(_Act, frozen=True):
    """All the fish in a frame. It is a draft until `accepted`, in the review page's `queues`.

    A `blind` label was made without sight of the model's points. It neither replaces the frame's
    other label nor teaches the model, so that it can check the model.
    """

    marks: Annotated[list[Mark], msgspec.Meta(max_length=MAX_MARKS)]
    accepted: bool = False
    queues: tuple[str, ...] = ()
    blind: bool = False

    @property
    def fish(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind == "fish"]


class Reset(_Act, frozen=True):
    """Hands a frame back to the model."""

    blind: bool = False


class Stretch(_Act, frozen=True):
    """Every frame from `frame` to `frame_end` has fish, or none has."""

    frame_end: int
    present: bool


class Spot(NamedTuple):
    """Where a track was in one frame. Whatever lies nearest, within `reach`, is taken for it."""

    frame: int
    x: float
    y: float
    reach: float


class TrackLabel(_Act, frozen=True):
    """A verdict on a track's way through one file, from `frame` on, as it was sampled at `fps`."""

    spots: list[Spot]
    fps: float
    kind: Verdict
    taxon: Taxon = ""


class Crossing(_Act, frozen=True):
    """A fish crosses the counting line here: +1 upstream, -1 downstream, or 0 if none does."""

    x: Coordinate
    y: Coordinate
    direction: Literal[-1, 0, 1]


class Length(_Act, frozen=True):
    """A fish, measured from one end to the other."""

    x: Coordinate
    y: Coordinate
    x_end: Coordinate
    y_end: Coordinate


class PassageCount(_Act, frozen=True):
    """The fish that crossed the line `gate` from `frame` to `frame_end`, counted blind."""

    frame_end: int
    gate: str
    upstream: int
    downstream: int


class Withdrawal(_Act, frozen=True):
    """Undoes an earlier batch of acts, or with `withdrawn` false brings it back."""

    batch: int
    withdrawn: bool


type Act = FrameLabel | Reset | Stretch | TrackLabel | Crossing | Length | PassageCount | Withdrawal


class Entry[A](NamedTuple):
    """An act in the log. A higher `id` is later. The acts of a `batch` were made in one step."""

    id: int
    batch: int
    act: A
