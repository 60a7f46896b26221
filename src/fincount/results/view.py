"""The corrected view of a survey: the tables, the report, the page and the exports all read it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fincount.core.errors import FincountError, InputError
from fincount.core.names import some_of
from fincount.core.observations import Observations
from fincount.core.system import usable_cores
from fincount.labels.acts import Act
from fincount.labels.replay import FileLabels
from fincount.labels.store import ReviewStore, StaleWrite
from fincount.model.file import frame_key
from fincount.results import upgrade
from fincount.results.cache import Cache
from fincount.results.corrected import Basis, RecordingView
from fincount.results.footage import FootageFiles
from fincount.results.learning.lessons import Learner
from fincount.results.learning.status import LessonStatus, status_of
from fincount.results.recent import Recent
from fincount.results.run_info import both_ways, either_way
from fincount.results.store import Store

_SCORED_AT_A_TIME = 2
_FRAMES_KEYED_BY_CONTENT_SINCE = 3


class SurveyView:
    """A results folder with people's labels applied. It follows new labels, whoever writes them.

        view = SurveyView(Path("results"), writable=True)
        dive = view.recording(0)
        view.record(dive.stretch(0, 90, present=False))
        print(view.recording(0).summary["maxn"])

    Threads may share it. Unless it is `writable` it changes nothing in the folder. `store` is for a
    survey that is still to be put in place.
    """

    def __init__(self, folder: Path, writable: bool = False, store: Store | None = None) -> None:
        self.folder, self.writable = folder, writable
        self.store = store or upgrade.open_store(folder, writable)
        self.id, self.run, self.infos = self.store.id, self.store.run, self.store.recordings()
        self.log = ReviewStore(folder, self.run.settings.region_text, writable)
        self.cache = Cache(folder, writable)
        self._lock = threading.RLock()
        self.recent, self.learner = Recent(), Learner(self)
        self.defers = False
        self._current: list[RecordingView] = []
        self._shown: list[RecordingView] = []
        self._state: object = None
        self._learned: dict[str, set[str]] = {}
        roots = either_way(self.run.footage, self.run.footage_from_results, folder)
        self.footage_files = FootageFiles.likeliest(roots, self.infos)
        if writable:
            self._follow_footage()

    @property
    def footage(self) -> Path:
        """The folder that file names are relative to."""
        return self.footage_files.root

    def recordings(self) -> list[RecordingView]:
        """Every recording as it is now. One that has not changed stays the same object.

        If the view `defers`, a recording's own labels show at once, but a new lesson or new names
        only after `catch_up`. That keeps a large survey from being scored again at every call.
        """
        with self._lock:
            self._refresh()
            return self._shown

    def recording(self, number: int) -> RecordingView:
        """One recording, wholly up to date."""
        with self._lock:
            self._refresh()
            return self._show(self._current[number])

    def catch_up(self, check: Callable[[], None] = lambda: None) -> None:
        """Score and show each recording that is waiting. `check` may raise to give up."""
        for teaching in self.learner.teachings if self.defers else ():
            check()
            self.learner.examples(teaching)  # So that the next click finds them ready.

        def score(recording: RecordingView) -> None:
            check()
            _ = recording.summary, recording.taxa
            self._show(recording)

        while behind := self._behind():
            _ = [each.calibration for each in behind]  # Each lesson is learned once.
            with ThreadPoolExecutor(min(usable_cores(), _SCORED_AT_A_TIME)) as threads:
                list(threads.map(score, behind, buffersize=_SCORED_AT_A_TIME))

    def observations(self, id: str) -> Observations:
        return self.recent.get(id, "observations", None, lambda: self.store.observations(id))

    @property
    def adapts(self) -> bool:
        """Whether labels teach the model, as they do unless that has been switched off."""
        return self.log.setting("adapts") != "no"

    def set_adapting(self, on: bool) -> None:
        if on != self.adapts:
            self.log.set_setting("adapts", "yes" if on else "no")

    def lesson_status(self) -> LessonStatus:
        busy = bool(self._behind())
        return status_of(self, busy)

    def is_outdated(self) -> bool:
        """Whether another survey has taken this one's place."""
        return self.store.current_id() != self.id

    def record(self, acts: Sequence[Act], seen: Mapping[int, int] | None = None) -> int:
        """Store acts as one batch, which `undo` takes back by the number that is returned.

        `seen` has the `revision` that the person saw, by recording number. If one of those has
        changed since, nothing is stored and `StaleWrite` is raised.
        """
        contents = {act.content for act in acts}
        if not acts or not contents <= self._files_of.keys():
            raise FincountError("those labels are not of this survey's footage")
        self.log.note_places({content: self._path_of(content) for content in contents})
        return self.log.append(acts, self._by_content(seen))

    def undo(self, batch: int, seen: Mapping[int, int] | None = None) -> None:
        self.log.withdraw(batch, True, self._by_content(seen))

    def redo(self, batch: int, seen: Mapping[int, int] | None = None) -> None:
        self.log.withdraw(batch, False, self._by_content(seen))

    def missing(self) -> list[str]:
        """A file of each recording whose footage is not where it was, or has been replaced."""
        return self.footage_files.missing(self.infos)

    def relocate(self, folder: Path) -> None:
        """Point the results at footage that has moved."""
        if not (missing := self.missing()):
            raise FincountError("no footage is missing")
        there = FootageFiles(folder.resolve())
        if len(there.missing(self.infos)) >= len(missing):
            raise InputError(there.root, f"{missing[0]} is not in this folder")
        with self._lock:
            full, beside = both_ways(there.root, self.folder)
            self.run = replace(self.run, footage=full, footage_from_results=beside)
            self.store.update(self.run, {})
            self.footage_files = there
            self._follow_footage()

    def set_aside(self) -> list[str]:
        """Sentences on the labels that are kept, but count for nothing in this survey."""
        self.log.refresh()
        places, by_reason = self.log.places(), defaultdict(list)
        for content, region in self.log.labelled():
            if not len(self.log.labels(content, region)):
                continue
            known = places.get(content, [])
            if content not in self._files_of:
                taken = any(path.resolve() in self._paths for path in known[:2])
                reason = "another file now has the name" if taken else "the footage is not in it"
            elif region != self.log.region:
                reason = "they were made for another region"
            else:
                continue
            by_reason[reason].append(known[0].name if known else content)
        return [
            f"The labels of {some_of(names)} are kept, but set aside in this survey: {reason}."
            for reason, names in by_reason.items()
        ]

    def learned(self, recording: RecordingView | int) -> set[str]:
        """The `frame_key` of each frame that a recording's model was trained or calibrated on."""
        info = recording.info if isinstance(recording, RecordingView) else self.infos[recording]
        model = self.run.models[info.model]
        if (keys := self._learned.get(model.sha256)) is None:
            stored = self.store.fact(f"learned:{model.sha256}") or b""
            keys = self._learned[model.sha256] = set(stored.decode().split())
        if model.card.format_version >= _FRAMES_KEYED_BY_CONTENT_SINCE:
            return keys
        # An older model knows its frames by the file's name. Only audited ones are asked about.
        names = {file.content: file.name.rpartition("/")[2] for file in info.files}
        return keys | {
            frame_key(content, frame)
            for content, frame in self.log.drawn()
            if content in names and frame_key(names[content], frame) in keys
        }

    def _refresh(self) -> None:
        state = self.log.refresh(), self.learner.crops.versions.total()
        if state == self._state:
            return
        labels: dict[int, dict[int, FileLabels]] = defaultdict(dict)
        revisions: dict[int, int] = defaultdict(int)
        for content in (each for each, region in self.log.labelled() if region == self.log.region):
            for number, file in self._files_of.get(content, ()):
                # The revision first: labels older than their revision would never be read again.
                revisions[number] = max(revisions[number], self.log.revision(content))
                labels[number][file] = self.log.labels(content)
        self.learner.update(labels, revisions)
        before, names, self._current = self._current, self.learner.names, []
        for n, info in enumerate(self.infos):
            crops = self.learner.crops.versions[info.id] if names else 0
            basis = Basis(revisions[n], self.learner.lesson_for(n), names, crops)
            same = before and before[n].basis == basis and before[n].info is info
            self._current.append(before[n] if same else RecordingView(self, n, labels[n], basis))
        self._shown = [
            old if self.defers and old.revision == new.revision and old.info is new.info else new
            for old, new in zip(self._shown or self._current, self._current, strict=True)
        ]
        self._state = state

    def _behind(self) -> list[RecordingView]:
        with self._lock:
            self._refresh()
            pairs = zip(self._shown, self._current, strict=True)
            return [new for old, new in pairs if old is not new]

    def _show(self, recording: RecordingView) -> RecordingView:
        with self._lock:
            number = recording.number
            if self._current[number] is recording and self._shown[number] is not recording:
                self._shown = [*self._shown[:number], recording, *self._shown[number + 1 :]]
        return recording

    @cached_property
    def _files_of(self) -> dict[str, list[tuple[int, int]]]:
        """(recording, file) of each copy of a file, by its content."""
        found = defaultdict(list)
        for number, info in enumerate(self.infos):
            for place, file in enumerate(info.files):
                if file.content:
                    found[self.log.identify(file.content)].append((number, place))
        return dict(found)

    @cached_property
    def _paths(self) -> set[Path]:
        root = self.footage.resolve()
        return {root / file.name for info in self.infos for file in info.files}

    def _path_of(self, content: str) -> Path:
        number, file = self._files_of[content][0]
        return self.footage / self.infos[number].files[file].name

    def _by_content(self, seen: Mapping[int, int] | None) -> dict[str, int]:
        if self.is_outdated():
            raise StaleWrite("the survey was run again; reload this page")
        return {f.content: at for n, at in (seen or {}).items() for f in self.infos[n].files}

    def _follow_footage(self) -> None:
        """Note where the labelled files are now, so that the labels alone lead to them."""
        self.infos = upgrade.identify_files(self.store, self.infos, self.log, self.footage)
        self._state = None
        for stale in ("_files_of", "_paths"):
            self.__dict__.pop(stale, None)
        self.log.note_places(
            {
                content: self._path_of(content)
                for content, _ in self.log.labelled()
                for number, file in self._files_of.get(content, ())[:1]
                if self.footage_files.has(self.infos[number].files[file])
            }
        )
