"""What holds for a file once all the acts on it are played in order. The later act wins."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from fincount.labels.acts import (
    Act,
    Entry,
    FrameLabel,
    Mark,
    Reset,
    Spot,
    Stretch,
    TrackLabel,
    Withdrawal,
)


@dataclass(frozen=True)
class FileLabels:
    """Nothing in it contradicts anything else.

    Attributes:
        accepted: The label that counts, by frame.
        stretches: They do not overlap. One that a later act cut comes in pieces, with one batch.
        tracks: The verdicts on tracks, oldest first.
        others: Acts of any other kind, oldest first.
    """

    accepted: dict[int, FrameLabel] = field(default_factory=dict)
    stretches: list[Entry[Stretch]] = field(default_factory=list)
    tracks: list[Entry[TrackLabel]] = field(default_factory=list)
    others: list[Entry[Act]] = field(default_factory=list)
    drafts: dict[int, FrameLabel] = field(default_factory=dict)
    blind: dict[int, FrameLabel] = field(default_factory=dict)

    def __len__(self) -> int:
        """The number of frames, stretches, tracks and other things that are labelled."""
        return sum(map(len, (self.accepted, self.stretches, self.tracks, self.others)))

    def latest(self, frame: int, blind: bool = False) -> FrameLabel | None:
        """The label to go on editing, which may be a draft."""
        return self.blind.get(frame) if blind else self.drafts.get(frame, self.accepted.get(frame))


def replay(entries: list[Entry[Act]]) -> FileLabels:
    withdrawn = {e.act.batch: e.act.withdrawn for e in entries if isinstance(e.act, Withdrawal)}
    frames: dict[tuple[int, bool], Entry[FrameLabel]] = {}
    stretches: list[Entry[Stretch]] = []
    labels = FileLabels()
    for number, batch, act in (each for each in entries if not withdrawn.get(each.batch)):
        match act:
            case FrameLabel():
                frames[act.frame, act.blind] = Entry(number, batch, act)
            case Reset():
                frames.pop((act.frame, act.blind), None)
            case Stretch():
                stretches.append(Entry(number, batch, act))
            case TrackLabel():
                labels.tracks.append(Entry(number, batch, act))
            case Withdrawal():
                pass
            case _:
                labels.others.append(Entry(number, batch, act))
    pieces: list[Entry[Stretch]] = []
    for stretch in stretches:
        pieces = [*without(pieces, stretch.act.frame, stretch.act.frame_end), stretch]
    verdicts = _verdicts_by_frame(labels.tracks, {frame for frame, _ in frames})
    for number, _, label in sorted(frames.values(), key=lambda entry: entry.id):
        if label.blind:
            labels.blind[label.frame] = label
        label = _judged(label, [(v, spot) for at, v, spot in verdicts[label.frame] if at > number])
        if not label.accepted:
            if not label.blind:
                labels.drafts[label.frame] = label
            continue
        labels.drafts.pop(label.frame, None)
        against = [
            piece
            for piece in pieces
            if piece.act.frame <= label.frame <= piece.act.frame_end
            and piece.act.present != bool(label.fish)
        ]
        if against and against[0].id > number:
            labels.accepted.pop(label.frame, None)
            continue
        if against:
            pieces = list(without(pieces, label.frame, label.frame))
        earlier = labels.accepted.get(label.frame)
        labels.accepted[label.frame] = (
            _recounted(earlier, label) if earlier and label.blind else label
        )
    labels.stretches.extend(sorted(pieces, key=lambda piece: piece.act.frame))
    return labels


def _recounted(earlier: FrameLabel, blind: FrameLabel) -> FrameLabel:
    """A blind count was made without sight of the frame's names, so it does not wipe them. Two
    marks are one fish if each is the other's nearest."""

    def nearest(to: Mark, among: list[Mark]) -> Mark | None:
        return min(among, key=lambda mark: math.hypot(mark.x - to.x, mark.y - to.y), default=None)

    def named(mark: Mark) -> Mark:
        old = None if mark.taxon or mark.kind == "noise" else nearest(mark, before)
        return replace(mark, taxon=old.taxon) if old and nearest(old, now) is mark else mark

    before, now = earlier.fish, blind.fish
    marks = list(map(named, blind.marks)) if any(mark.taxon for mark in before) else blind.marks
    return replace(blind, marks=marks, queues=tuple(dict.fromkeys(earlier.queues + blind.queues)))


def without(pieces: Iterable[Entry[Stretch]], first: int, last: int) -> Iterator[Entry[Stretch]]:
    """What is left of stretches once some frames are cut out."""
    for piece in pieces:
        stretch = piece.act
        if stretch.frame_end < first or last < stretch.frame:
            yield piece
            continue
        if stretch.frame < first:
            yield piece._replace(act=replace(stretch, frame_end=first - 1))
        if last < stretch.frame_end:
            yield piece._replace(act=replace(stretch, frame=last + 1))


def _verdicts_by_frame(
    tracks: list[Entry[TrackLabel]], frames: set[int]
) -> dict[int, list[tuple[int, TrackLabel, Spot]]]:
    found = defaultdict(list)
    for number, _, verdict in tracks:
        for spot in verdict.spots:
            if spot.frame in frames:
                found[spot.frame].append((number, verdict, spot))
    return found


def _judged(label: FrameLabel, verdicts: list[tuple[TrackLabel, Spot]]) -> FrameLabel:
    """A frame's label after later verdicts on the tracks that pass through it."""
    marks, rejected = list(label.marks), set[int]()
    for verdict, spot in verdicts:
        near = [
            (math.hypot(mark.x - spot.x, mark.y - spot.y), number)
            for number, mark in enumerate(marks)
            if mark.kind == "fish"
        ]
        distance, number = min(near, default=(math.inf, 0))
        if distance > spot.reach:
            continue
        if verdict.kind == "noise":
            rejected.add(number)
        else:
            rejected.discard(number)
            marks[number] = replace(marks[number], taxon=verdict.taxon or marks[number].taxon)
    return replace(label, marks=[m for number, m in enumerate(marks) if number not in rejected])
