"""What the page can see and do in one survey."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

from fincount.core.errors import FincountError
from fincount.core.names import some_of
from fincount.labels.acts import AUDIT_QUEUE, MAXN_QUEUE, Act, Crossing, Length, Reset
from fincount.results import maxn_queue
from fincount.results.audit import Audit
from fincount.results.corrected import RecordingView
from fincount.results.passage_audit import PassageAudit
from fincount.results.updater import Updater
from fincount.results.view import SurveyView
from fincount.review import answers, edits, passage, player, teach
from fincount.review.answers import Json
from fincount.review.echogram import echogram
from fincount.review.edits import Edit, Spellings
from fincount.review.frames import FrameServer, Shown
from fincount.review.gallery import Gallery
from fincount.review.learning import learning_of
from fincount.review.places import Footage, Place

_SPEEDS = (0.25, 8)
_WHEN_EMPTY = {
    MAXN_QUEUE: "No recording has a frame to confirm.",
    teach.QUEUE: "No frame is left to teach with.",
    AUDIT_QUEUE: "Choose how many frames to check, and press Draw.",
}

type Item = tuple[Place, str, int | None]
"""A frame in a queue, the taxon to check it for, and its count once it is checked."""


class Session:
    """Methods that name a frame take its recording, file and frame numbers."""

    def __init__(
        self, view: SurveyView, server: FrameServer, species: Sequence[str], updater: Updater
    ) -> None:
        self.view, self._gallery, self._updater = view, Gallery(view, server), updater
        self._server, self._species, self._teacher = server, species, teach.Teacher()
        self._candidates = WeakKeyDictionary[RecordingView, list[maxn_queue.Candidate]]()
        self._lock = threading.RLock()
        self._audit, self._audit_of = Audit(view), view.recordings()

    def audit(self, drawn: bool = False) -> Audit:
        with self._lock:
            if (recordings := self.view.recordings()) is not self._audit_of or drawn:
                self._audit, self._audit_of = Audit(self.view, self._audit), recordings
            return self._audit

    def overview(self) -> Json:
        recordings, missing = self.view.recordings(), self.view.missing()
        audited = self.audit().frames
        progress = {
            AUDIT_QUEUE: (sum(frame.count is not None for frame in audited), len(audited)),
            teach.QUEUE: self._teacher.progress(recordings),
            "species": self._gallery.progress,
            MAXN_QUEUE: (0, 0),
        }
        labels = (label for each in recordings for _, label in each.accepted)
        if any(name.startswith(MAXN_QUEUE) for label in labels for name in label.queues):
            counts = [count for *_, count in self._maxn_items()]
            progress[MAXN_QUEUE] = len(counts) - counts.count(None), len(counts)
        return {
            "survey": self.view.id,
            "title": self.view.footage.name,
            "missing": f"Not found in {self.view.footage}: {some_of(missing)}." if missing else "",
            "notes": [*self.view.set_aside(), self._updater.problem],
            "upstream": self.view.run.settings.upstream,
            "taxa": self._taxa(),
            "progress": progress,
            "learning": learning_of(self.view),
            "settling": self._updater.behind and not self._updater.problem,
            "recordings": list(map(_entry, recordings)),
        }

    def series(self, recording: int) -> Json:
        footage = self._footage(recording)
        return answers.series_of(footage, self._hidden(footage)) | self._version(footage)

    def frame(self, recording: int, file: int, frame: int, sight: str) -> Json:
        footage, place = self._find(recording, file, frame)
        answer = answers.frame_of(footage, place, self._hidden(footage), sight == "blind")
        return answer | self._version(footage)

    def picture(self, recording: int, file: int, frame: int, ahead: str) -> Shown:
        return player.picture(*self._find(recording, file, frame), ahead)

    def preview(self, recording: int, file: int, frame: int) -> Shown:
        return player.preview(*self._find(recording, file, frame))

    def play(self, recording: int, file: int, frame: int, speed: float) -> Iterator[bytes]:
        if not _SPEEDS[0] <= speed <= _SPEEDS[1]:
            raise FincountError("speeds run from {} to {}".format(*_SPEEDS))
        footage, place = self._find(recording, file, frame)
        return player.play(footage, place, speed, self._hidden(footage))

    def loop(self, recording: int, file: int, frame: int, sight: str) -> Iterator[bytes]:
        footage, place = self._find(recording, file, frame)
        return player.loop(footage, place, None if sight == "blind" else self._hidden(footage))

    def echogram(self, recording: int, first: float, last: float) -> Json:
        jpeg, ranges = echogram(self._footage(recording), first, last)
        return {"jpeg": jpeg, "ranges": ranges}

    def queue(self, name: Literal["maxn", "teach", "audit"]) -> Json:
        answer: Json = {"empty": _WHEN_EMPTY[name]}
        recordings, audit = self.view.recordings(), self.audit()
        items: list[Item]
        if name == MAXN_QUEUE:
            items = self._maxn_items()
        elif name == AUDIT_QUEUE:
            items = [(Place(*frame[:3]), "", frame.count) for frame in audit.frames]
            estimate = audit.overall()
            answer["audit"] = {"estimate": estimate, "notes": audit.notes(), "drawn": len(items)}
        else:
            with self._lock:
                offered = self._teacher.offer(recordings, {Place(*f[:3]) for f in audit.frames})
            items = [(place, "", count) for place, count in teach.taught(recordings)]
            items += [(place, "", None) for place in offered]
        return answer | {"items": [_item(recordings[item[0].recording], *item) for item in items]}

    def gallery_page(self, show: str, page: int) -> Json:
        return self._gallery.page(show, page)

    def crop(self, recording: int, track: int) -> bytes:
        return self._gallery.crop(recording, track)

    def forecast(self, size: int) -> Json:
        with self._lock:
            return self.audit().forecast(size)

    def draw(self, size: int) -> None:
        with self._lock:
            self.audit(drawn=True).draw(size)
            self.audit(drawn=True)

    def label(self, recording: int, file: int, frame: int, edit: edits.LabelEdit) -> Json:
        footage, place = self._find(recording, file, frame)
        label = edits.frame_label(footage.recording, place, edit, Spellings(self._taxa()))
        return self._record([label], edit)

    def reset(self, recording: int, file: int, frame: int, edit: edits.ResetEdit) -> Json:
        return self._record([Reset(*self._key(recording, file, frame), edit.blind)], edit)

    def length(self, recording: int, file: int, frame: int, edit: edits.LengthEdit) -> Json:
        ends = edit.x, edit.y, edit.x_end, edit.y_end
        return self._record([Length(*self._key(recording, file, frame), *ends)], edit)

    def crossing(self, recording: int, file: int, frame: int, edit: edits.CrossingEdit) -> Json:
        key = self._key(recording, file, frame)
        return self._record([Crossing(*key, *xy, edit.direction) for xy in edit.points], edit)

    def passage_audit(self) -> Json:
        return passage.overview(self.view)

    def passage_pictures(self, number: int) -> Iterator[bytes]:
        return passage.pictures(self.view, self._server, number)

    def draw_passage(self, size: int) -> Json:
        PassageAudit(self.view).draw_anew(size)
        return self.passage_audit()

    def count_passage(self, number: int, counted: passage.Counted) -> Json:
        PassageAudit(self.view).count(number, counted.upstream, counted.downstream)
        return self.passage_audit()

    def stretch(self, edit: edits.StretchEdit) -> Json:
        recording = self.view.recording(edit.first.recording)
        first = recording.between(edit.first.file, edit.first.frame).start
        last = recording.between(edit.last.file, 0, edit.last.frame).stop - 1
        return self._record(recording.stretch(first, last, edit.present), edit)

    def judge(self, edit: edits.TracksEdit) -> Json:
        names, recordings = Spellings(self._taxa()), self.view.recordings()
        acts = [
            act
            for said in sorted(edit.verdicts, key=lambda said: said.recording)
            for act in edits.track_labels(recordings[said.recording], said, names)
        ]
        return self._record(acts, edit)

    def unmark(self, batch: int, edit: Edit) -> Json:
        self.view.undo(batch, dict(edit.revisions))
        return self._saved(edit) | {"batch": batch, "withdrawn": True}

    def withdraw(self, batch: int) -> None:
        self.view.undo(batch)

    def restore(self, batch: int) -> None:
        self.view.redo(batch)

    def set_adapting(self, on: bool) -> None:
        self.view.set_adapting(on)

    def relocate(self, folder: str) -> None:
        self.view.relocate(Path(folder.strip().strip('"')).expanduser())

    def _record(self, acts: Sequence[Act], edit: Edit) -> Json:
        batch = self.view.record(acts, dict(edit.revisions))
        return self._saved(edit) | {"batch": batch}

    def _saved(self, edit: Edit) -> Json:
        return {"revisions": [(n, self.view.recording(n).revision) for n, _ in edit.revisions]}

    def _footage(self, recording: int) -> Footage:
        return Footage(self.view.recording(recording), self._server)

    def _find(self, recording: int, file: int, frame: int) -> tuple[Footage, Place]:
        footage = self._footage(recording)
        return footage, footage.resolve(file, frame)

    def _key(self, recording: int, file: int, frame: int) -> tuple[str, int]:
        footage, place = self._find(recording, file, frame)
        return footage.recording.info.files[place.file].content, place.frame

    def _hidden(self, footage: Footage) -> set[int]:
        own = (place for place in self.audit().pending if place[0] == footage.recording.number)
        return {row for _, *at in own if (row := footage.recording.row(*at)) is not None}

    def _version(self, footage: Footage) -> Json:
        """It changes whenever a recording's series does."""
        recording = footage.recording
        return {
            "version": str(
                hash((recording.revision, recording.calibration, len(self.audit().frames)))
            )
        }

    def _taxa(self) -> list[str]:
        """The species list in its own order, and then any other names that are in use."""
        files = [own for each in self.view.recordings() for own in each.labels.values()]
        used = {entry.act.taxon for own in files for entry in own.tracks}
        used |= {
            mark.taxon for own in files for label in own.accepted.values() for mark in label.marks
        }
        return [*dict.fromkeys([*self._species, *sorted(used - {""})])]

    def _maxn_items(self) -> list[Item]:
        items = []
        for recording in self.view.recordings():
            if recording not in self._candidates:
                self._candidates[recording] = maxn_queue.candidates(recording)
            items += [
                (Place.of_row(recording, row), taxon, count)
                for row, taxon, count in self._candidates[recording]
            ]
        return items


def _entry(recording: RecordingView) -> Json:
    """It opens at its first fish."""
    summary, frames = recording.summary, recording.frames
    first_s = summary.get("first_fish_s")
    row = 0 if first_s is None else int(frames.time_s.searchsorted(first_s))
    return {name: summary.get(name) for name in ("recording", "status", "message", "maxn")} | {
        "confirmed": summary.get("maxn_confirmed"),
        "checked": maxn_queue.maxn_checked(recording),
        "opens_at": Place.of_row(recording, row)._asdict() if frames.read.any() else None,
    }


def _item(recording: RecordingView, place: Place, taxon: str, count: int | None) -> Json:
    return {
        "place": place._asdict(),
        "time_s": float(recording.frames.time_s[recording.row(place.file, place.frame)]),
        "still": recording.info.files[place.file].name.rpartition("/")[2],
        "taxon": taxon,
        "count": count,
    }
