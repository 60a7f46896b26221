"""What the page can see and do. Frames are named by their place in the survey, never by a path."""

import base64
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fincount.core.errors import FincountError, InputError
from fincount.core.geometry import Sizing
from fincount.labels.store import Label, Mark
from fincount.media.overlay import heat_layer
from fincount.results.audit import AUDIT_QUEUE, MAXN_QUEUE, Checks
from fincount.results.results import Results
from fincount.results.store import FILE_NAME, Details
from fincount.review import queues
from fincount.review.frames import FrameServer, Shown

Json = dict[str, Any]
_FULL_VIEW, _MOTION_VIEW = Sizing(max_pixels=1920 * 1080), Sizing(max_pixels=960 * 540)
_READ_AHEAD = 6
_MOTION_S, _MOTION_FPS = 1.5, 10


class Session:
    def __init__(self, folder: Path, frames: FrameServer) -> None:
        self.results, self._details, self._frames = Results(folder), Details(folder), frames
        self._tracks, self.survey = self._details.tracks(), self._survey_on_disk()
        self._checks = Checks(self.results, self._tracks)
        self._store, self._root = self._checks.store, self.results.footage
        self._store.follow_footage(self._root)

    def is_outdated(self) -> bool:
        return self.survey != self._survey_on_disk()

    def _survey_on_disk(self) -> str:
        return str((self.results.folder / FILE_NAME).stat().st_mtime_ns)

    def overview(self) -> Json:
        confirmed, _ = self._checks.confirmed()
        taxa = {mark.taxon for label in self._store.accepted().values() for mark in label.fish}
        rows = self.results.records("recordings")
        missing = [
            t.files[0]
            for t in self._tracks
            if len(t.samples) and not (self._root / t.files[0]).exists()
        ]
        return {
            "survey": self.survey,
            "title": self._root.name,
            "footage": str(self._root),
            "missing": missing,
            "taxa": sorted(taxa - {""}),
            "recordings": [
                {name: row[name] for name in ("recording", "status", "message", "maxn")}
                | {"confirmed": confirmed.get(row["recording"])}
                for row in rows
            ],
        }

    def track(self, number: int) -> Json:
        track = self._tracks[number]
        samples, store = track.samples, self._store
        events = [e for e in self.results.records("events") if e["recording"] == track.recording]
        times = samples["time_s"] if track.timed else np.arange(len(samples), dtype=float)
        stretches: dict[int, Json] = {}
        for stretch in store.stretches():
            place = self._checks.locate(stretch.file, stretch.frame, stretch.frame_end)
            if (
                place
                and place[0] == number
                and place[1].stop > place[1].start
                and stretch.region == store.region
            ):
                first = {
                    "batch": stretch.batch,
                    "first": place[1].start,
                    "present": stretch.present,
                }
                stretches.setdefault(stretch.batch, first)["last"] = place[1].stop - 1
        labelled = (self._checks.locate(file, frame, frame) for file, frame in store.accepted())
        return {
            "timed": track.timed,
            "times": times.round(3).tolist(),
            **{
                name: samples[name].astype(float).round(3).tolist()
                for name in ("count", "count_low", "count_high", "p_fish")
            },
            "events": [[float(e["start_s"]), float(e["end_s"])] for e in events],
            "stretches": list(stretches.values()),
            "labelled": [
                p[1].start for p in labelled if p and p[0] == number and p[1].stop > p[1].start
            ],
        }

    def frame(self, track: int, sample: int, blind: bool) -> Json:
        """`blind`, for the audit, sends nothing of the model's, nor drafts that began with it."""
        file, frame = self._tracks[track].key(sample)
        stored = self._store.label(file, frame)
        answer: Json = {"file": file, "frame": frame, "model": None, "heat": None}
        if blind:
            own = stored and (stored.accepted or f"{AUDIT_QUEUE}-draft" in stored.queues)
            return answer | {
                "label": stored if own else Label([], revision=stored.revision if stored else 0)
            }
        points, heat = self._details.frame(file, frame)
        row = self._tracks[track].samples[sample]
        answer["model"] = {
            name: float(row[name]) for name in ("count", "count_low", "count_high", "p_fish")
        }
        if heat:
            layer = cv2.cvtColor(heat_layer(heat, (256, 256)), cv2.COLOR_RGBA2BGRA)
            answer["heat"] = base64.b64encode(cv2.imencode(".png", layer)[1].tobytes()).decode()
        return answer | {
            "label": stored or Label([Mark(x, y) for x, y, _ in points.round(3).tolist()])
        }

    def picture(self, track: int, sample: int, ahead: bool) -> Shown:
        own = self._tracks[track]
        (file, frame), view = own.key(sample), self.results.view_of(own.recording, _FULL_VIEW)
        following = map(own.key, range(sample, min(sample + _READ_AHEAD, len(own.samples))))
        frames = [number for name, number in following if name == file] if ahead else [frame]
        # In batches, once half of what was read ahead is used up.
        if self._frames.has(self._root / file, view, frames[len(frames) // 2]):
            frames = [frame]
        return self._frames.request(self._root / file, view, frames)[0].result()

    def motion(self, track: int, sample: int) -> Json:
        """A few seconds around a frame, since faint fish show only when they move."""
        own = self._tracks[track]
        (file, frame), view = own.key(sample), self.results.view_of(own.recording, _MOTION_VIEW)
        if self.results.run.kinds[own.recording] == "still":
            near = (
                range(max(0, sample - 4), min(sample + 5, len(own.samples)))
                if own.timed
                else [sample]
            )
            futures = [self._frames.request(self._root / own.key(i)[0], view, [0])[0] for i in near]
            step_s = 1 / self.results.run.settings.fps
        else:
            timeline = self._frames.source(self._root / file).timeline
            moments = timeline.times_s[frame] + np.arange(-_MOTION_S, _MOTION_S, 1 / _MOTION_FPS)
            numbers = np.unique(
                np.searchsorted(timeline.times_s, moments).clip(max=len(timeline.times_s) - 1)
            )
            futures = self._frames.request(self._root / file, view, numbers.tolist())
            step_s = max(float(np.ptp(timeline.times_s[numbers])) / len(numbers), 1 / _MOTION_FPS)
        read = [future.result().jpeg for future in futures if not future.exception()]
        return {"step_s": step_s, "frames": [base64.b64encode(jpeg).decode() for jpeg in read]}

    def save(self, track: int, sample: int, label: Label) -> Label:
        return self._store.save(*self._tracks[track].key(sample), label)

    def add_stretch(self, track: int, first: int, last: int, present: bool) -> None:
        own, pieces = self._tracks[track], dict[str, tuple[str, int, int]]()
        if not 0 <= first <= last < len(own.samples):
            raise FincountError("that stretch is not in the recording")
        for file, frame in map(own.key, range(first, last + 1)):
            pieces[file] = (file, pieces[file][1] if file in pieces else frame, frame)
        self._store.add_stretch(pieces.values(), present)

    def withdraw_stretch(self, batch: int) -> None:
        self._store.withdraw_stretch(batch)

    def queue(self, name: str) -> Json:
        accepted = self._store.accepted()
        answer: Json = {}
        if name == MAXN_QUEUE:
            places = [
                (n, i)
                for n, track in enumerate(self._tracks)
                for i in queues.maxn_candidates(track)
            ]
        elif name == AUDIT_QUEUE:
            design = self._checks.current_audit()
            located = (
                [self._checks.locate(d.file, d.frame, d.frame) for d in design.draws]
                if design
                else []
            )
            places = [(place[0], place[1].start) for place in located if place]
            counts = self._checks.audited(design) if design else []
            answer["estimate"] = (
                self._checks.estimates(design, counts, {})[0] if design and counts else None
            )
        else:
            places = queues.teach_candidates(self._tracks, accepted)
        answer["items"] = []
        for track, sample in places:
            label = accepted.get(self._tracks[track].key(sample))
            time_s = float(self._tracks[track].samples["time_s"][sample])
            done = label is not None and name in label.queues
            item = {
                "track": track,
                "sample": sample,
                "time_s": None if math.isnan(time_s) else time_s,
            }
            answer["items"].append(item | {"count": len(label.fish) if label and done else None})
        return answer

    def start_audit(self, size: int) -> None:
        self._checks.start_audit(size)

    def relocate(self, folder: str) -> None:
        """Point the results at footage that has moved."""
        root, missing = (
            Path(folder.strip().strip('"')).expanduser().resolve(),
            self.overview()["missing"],
        )
        if not missing:
            raise FincountError("no footage is missing")
        found = [
            sum((place / t.files[0]).is_file() for t in self._tracks)
            for place in (root, self._root)
        ]
        if found[0] <= found[1]:
            raise InputError(root, f"{missing[0]} is not in this folder")
        self.results.relocate(root)
        self._store.follow_footage(root)
        self._root = root
