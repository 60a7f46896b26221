"""The corrected view of a survey: the tables, the report, the page and the exports all read it."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from fincount.core.errors import FincountError, InputError
from fincount.core.names import some_of
from fincount.labels.acts import Act
from fincount.labels.replay import FileLabels
from fincount.labels.store import ReviewStore, StaleWrite
from fincount.model.file import frame_key
from fincount.results import upgrade
from fincount.results.cache import Cache
from fincount.results.corrected import RecordingView
from fincount.results.footage import FootageFiles
from fincount.results.run_info import both_ways, either_way
from fincount.results.store import Store

# Raw output and what follows from it, for two or three recordings. An hour takes tens of megabytes.
_RECENT = 12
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
        self._recent: OrderedDict[Hashable, Any] = OrderedDict()
        self._views: list[RecordingView] = []
        self._state: object = None
        roots = either_way(self.run.footage, self.run.footage_from_results, folder)
        self.footage_files = FootageFiles.likeliest(roots, self.infos)
        if writable:
            self._follow_footage()

    @property
    def footage(self) -> Path:
        """The folder that file names are relative to."""
        return self.footage_files.root

    def recordings(self) -> list[RecordingView]:
        """Every recording as it is now. Those that no act has touched stay the same objects."""
        with self._lock:
            if (state := self.log.refresh()) != self._state:
                self._views, self._state = self._current_views(), state
            return self._views

    def recording(self, number: int) -> RecordingView:
        return self.recordings()[number]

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
        keys = self.recent(
            ("learned", model.sha256),
            lambda: set((self.store.fact(f"learned:{model.sha256}") or b"").decode().split()),
        )
        if model.card.format_version >= _FRAMES_KEYED_BY_CONTENT_SINCE:
            return keys
        # An older model knows its frames by the file's name. Only audited ones are asked about.
        names = {file.content: file.name.rpartition("/")[2] for file in info.files}
        return keys | {
            frame_key(content, frame)
            for content, frame in self.log.drawn()
            if content in names and frame_key(names[content], frame) in keys
        }

    def recent[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep a large value for as long as it is among the last few that were used."""
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return cast(T, self._recent[key])
        value = compute()
        with self._lock:
            self._recent[key] = value
            while len(self._recent) > _RECENT:
                self._recent.popitem(last=False)
        return value

    def _current_views(self) -> list[RecordingView]:
        labels: dict[int, dict[int, FileLabels]] = defaultdict(dict)
        revisions: dict[int, int] = defaultdict(int)
        for content, region in self.log.labelled():
            for number, file in (
                self._files_of.get(content, ()) if region == self.log.region else ()
            ):
                labels[number][file] = self.log.labels(content)
                revisions[number] = max(revisions[number], self.log.revision(content))
        kept = {
            view.number: view
            for view in self._views
            if view.revision == revisions[view.number] and view.info is self.infos[view.number]
        }
        return [
            kept.get(n) or RecordingView(self, n, labels[n], revisions[n])
            for n in range(len(self.infos))
        ]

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
