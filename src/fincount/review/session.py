"""What the page can see and do. Frames are named by their place in the survey, never by a path."""

import base64
import math
import threading
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from fincount.core.geometry import Sizing
from fincount.labels.acts import AUDIT_QUEUE, MAXN_QUEUE, FrameLabel, Mark
from fincount.media.overlay import heat_layer
from fincount.results.audit import Audit
from fincount.results.view import SurveyView
from fincount.review import queues
from fincount.review.frames import FrameServer, Shown

Json = dict[str, Any]
_FULL_VIEW, _MOTION_VIEW = Sizing(max_pixels=1920 * 1080), Sizing(max_pixels=960 * 540)
_FIGURES = ("count", "count_low", "count_high", "p_fish")
_READ_AHEAD = 6
_MOTION_S, _MOTION_FPS = 1.5, 10


class Label(msgspec.Struct, frozen=True):
    """A frame's label as the page has it. `revision` is that of its recording."""

    marks: list[Mark]
    accepted: bool = False
    queues: tuple[str, ...] = ()
    revision: int = 0


class Session:
    def __init__(self, folder: Path, frames: FrameServer) -> None:
        self.view, self._frames = SurveyView(folder, writable=True), frames
        self._saving = threading.Lock()

    def overview(self) -> Json:
        recordings = self.view.recordings()
        labels = [label for each in recordings for _, label in each.accepted]
        return {
            "survey": self.view.id,
            "title": self.view.footage.name,
            "footage": str(self.view.footage),
            "missing": self.view.missing(),
            "taxa": sorted({mark.taxon for label in labels for mark in label.fish} - {""}),
            "recordings": [
                {
                    name: str(row.get(name, ""))
                    for name in ("recording", "status", "message", "maxn")
                }
                | {"confirmed": row.get("maxn_confirmed")}
                for row in (each.summary for each in recordings)
            ],
        }

    def track(self, number: int) -> Json:
        recording = self.view.recording(number)
        frames, stretches = recording.frames, []
        for file, labels in recording.labels.items():
            for _, batch, stretch in labels.stretches:
                rows = recording.between(file, stretch.frame, stretch.frame_end)
                span = {"first": rows.start, "last": rows.stop - 1}
                stretches.append(span | {"batch": batch, "present": stretch.present})
        times = frames.time_s if recording.timed else np.arange(len(frames), dtype=float)
        return {
            "timed": recording.timed,
            "times": times.round(3).tolist(),
            **{name: getattr(frames, name).astype(float).round(3).tolist() for name in _FIGURES},
            "events": [[event["start_s"], event["end_s"]] for event in recording.events],
            "stretches": stretches,
            "labelled": [row for row, _ in recording.accepted],
        }

    def frame(self, number: int, row: int, blind: bool) -> Json:
        """`blind`, for the audit, sends nothing of the model's, nor labels that began with it."""
        recording = self.view.recording(number)
        (content, frame), sample = recording.key(row), recording.frames.sample[row]
        name = recording.info.files[recording.frames.file[row]].name
        answer: Json = {"file": name, "frame": frame, "model": None, "heat": None}
        own = self.view.log.labels(content).latest(frame, blind)
        points = [] if blind else recording.fish_at(row).xy.astype(float).round(3).tolist()
        own = own or FrameLabel(content, frame, [Mark(x, y) for x, y in points])
        # Outside the audit, an edit of one of its frames is a label of its own.
        queues = own.queues if blind else tuple(q for q in own.queues if AUDIT_QUEUE not in q)
        if not blind and sample >= 0:
            answer["model"] = {n: float(getattr(recording.modelled, n)[sample]) for n in _FIGURES}
            if heat := recording.heat(row):
                layer = cv2.cvtColor(heat_layer(heat, (256, 256)), cv2.COLOR_RGBA2BGRA)
                answer["heat"] = base64.b64encode(cv2.imencode(".png", layer)[1].tobytes()).decode()
        return answer | {"label": Label(own.marks, own.accepted, queues, recording.revision)}

    def picture(self, number: int, row: int, ahead: bool) -> Shown:
        recording = self.view.recording(number)
        file, view = int(recording.frames.file[row]), recording.picture_view(_FULL_VIEW)
        path, following = recording.path(file), recording.frames[row : row + _READ_AHEAD]
        frames = following.frame[following.file == file][: None if ahead else 1].tolist()
        # In batches, once half of what was read ahead is used up.
        if self._frames.has(path, view, frames[len(frames) // 2]):
            frames = frames[:1]
        return self._frames.request(path, view, frames)[0].result()

    def motion(self, number: int, row: int) -> Json:
        """A few seconds around a frame, since faint fish show only when they move."""
        recording = self.view.recording(number)
        files, view = recording.frames.file, recording.picture_view(_MOTION_VIEW)
        if recording.info.traits.file_is_frame:
            near = files[max(0, row - 4) : row + 5] if recording.timed else files[[row]]
            futures = [self._frames.request(recording.path(n), view, [0])[0] for n in near]
            step_s = 1 / self.view.run.settings.fps
        else:
            path = recording.path(files[row])
            times = self._frames.source(path).timeline.times_s
            around = np.arange(-_MOTION_S, _MOTION_S, 1 / _MOTION_FPS)
            moments = times[recording.frames.frame[row]] + around
            numbers = np.unique(np.searchsorted(times, moments).clip(max=len(times) - 1))
            futures = self._frames.request(path, view, numbers.tolist())
            step_s = max(float(np.ptp(times[numbers])) / len(numbers), 1 / _MOTION_FPS)
        read = [future.result().jpeg for future in futures if not future.exception()]
        return {"step_s": step_s, "frames": [base64.b64encode(jpeg).decode() for jpeg in read]}

    def save(self, number: int, row: int, label: Label) -> Label:
        blind = any(AUDIT_QUEUE in queue for queue in label.queues)
        with self._saving:
            key = self.view.recording(number).key(row)
            act = FrameLabel(*key, label.marks, label.accepted, label.queues, blind)
            self.view.record([act], {number: label.revision})
            return msgspec.structs.replace(label, revision=self.view.recording(number).revision)

    def add_stretch(self, number: int, first: int, last: int, present: bool) -> None:
        self.view.record(self.view.recording(number).stretch(first, last, present))

    def withdraw_stretch(self, batch: int) -> None:
        self.view.undo(batch)

    def queue(self, name: str) -> Json:
        recordings, answer = self.view.recordings(), dict[str, Any](items=[])
        if name == MAXN_QUEUE:
            places = [(r.number, row) for r in recordings for row in queues.maxn_candidates(r)]
        elif name == AUDIT_QUEUE:
            audit = Audit(self.view)
            places = [(recording.number, row) for recording, row in audit.places]
            answer["estimate"] = next(iter(audit.estimates()), None)
        else:
            places = queues.teach_candidates(recordings)
        for number, row in places:
            content, frame = recordings[number].key(row)
            label = self.view.log.labels(content).latest(frame, blind=name == AUDIT_QUEUE)
            count = len(label.fish) if label and label.accepted and name in label.queues else None
            time_s = float(recordings[number].frames.time_s[row])
            place = {"track": number, "sample": row, "count": count}
            answer["items"].append(place | {"time_s": None if math.isnan(time_s) else time_s})
        return answer

    def start_audit(self, size: int) -> None:
        Audit(self.view).start(size)

    def relocate(self, folder: str) -> None:
        self.view.relocate(Path(folder.strip().strip('"')).expanduser())
