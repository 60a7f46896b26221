"""The species gallery: every track's best view, with like fish together."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from fincount.analysis.taxa import EMBEDDING, gallery_order
from fincount.analysis.tracks import summarise
from fincount.core.arrays import Bools, Floats, Ints, Texts
from fincount.core.columns import Columns
from fincount.core.detections import Detections
from fincount.core.errors import FincountError, InputError
from fincount.core.types import Picture
from fincount.media.overlay import as_jpeg, visible
from fincount.model.crops import CROP_VIEW, crop
from fincount.results.corrected import RecordingView
from fincount.results.corrections import REJECTED
from fincount.results.records import NO_SAMPLE
from fincount.results.view import SurveyView
from fincount.review.answers import Json
from fincount.review.frames import FrameServer
from fincount.review.places import Place

PAGE = 120
_SIDE, _MARGIN = 160, 1.3
_KEPT_CROPS = 5000
# Briefer tracks come last: they are the most numerous, and the least often fish.
_LASTING_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Tiles(Columns):
    """A row for each track. `file`, `frame`, `xy` and `wh` are of its best view."""

    recording: Ints
    track: Ints
    frames: Ints
    file: Ints
    frame: Ints
    xy: Floats
    wh: Floats
    taxon: Texts
    score: Floats
    rejected: Bools

    @classmethod
    def of(cls, recording: RecordingView) -> Tiles:
        parts = [cls._part(recording, recording.fish, recording.frame_of, rejected=False)]
        if any(own.tracks for own in recording.labels.values()):
            raw = recording.scored
            found = raw.observations.candidates
            gone = (raw.verdicts.verdict == REJECTED) & ~np.isin(found.track, parts[0].track)
            rows = np.flatnonzero(recording.frames.sample != NO_SAMPLE)[raw.observations.frame_of]
            parts.append(cls._part(recording, found[gone], rows[gone], rejected=True))
        return cls.concatenate(parts)

    @classmethod
    def _part(cls, recording: RecordingView, fish: Detections, rows: Ints, rejected: bool) -> Tiles:
        tracks = summarise(fish, rows, recording.frames.time_s)
        best, at = fish[tracks.best], recording.frames[rows[tracks.best]]
        return cls(
            np.full(len(tracks), recording.number),
            tracks.track,
            tracks.frames,
            at.file,
            at.frame,
            best.xy,
            best.wh,
            tracks.taxon,
            tracks.taxon_score,
            np.full(len(tracks), rejected),
        )

    def keys(self) -> list[tuple[int, int]]:
        return list(zip(self.recording.tolist(), self.track.tolist(), strict=True))

    def shelves(self) -> Texts:
        """Where each belongs: `rejected`, `unknown`, `named:` or `suggested:` and a name."""
        kind = np.where(self.score == 1, "named:", "suggested:").astype(object)
        shelf = np.where(self.taxon == "", "unknown", kind + self.taxon)
        return np.where(self.rejected, "rejected", shelf)


class Gallery:
    """The crop model looks at the tracks in the background, the first time that they are asked
    for. Recordings join the gallery as it gets to them."""

    def __init__(self, view: SurveyView, server: FrameServer) -> None:
        self._view, self._server = view, server
        self._tiles = WeakKeyDictionary[RecordingView, Tiles]()
        self._looks: dict[tuple[int, int], Floats] = {}
        self._ranks: dict[tuple[int, int], int] = {}
        self._ready, self._problems = 0, list[str]()
        self._looking = threading.Thread(target=self._look, daemon=True)
        self._lock = threading.Lock()
        self._crop = lru_cache(_KEPT_CROPS)(self._cut)
        self._picture = lru_cache(6)(self._read)
        self.progress = (0, 0)

    def page(self, show: str, page: int) -> Json:
        """`show` is a shelf, `unnamed` or `all`."""
        with self._lock:
            if self._looking.ident is None:
                self._looking.start()
        self._looking.join(0.5)
        everything, ready = self._view.recordings(), self._ready
        tiles = Tiles.concatenate([self._of(each) for each in everything[: max(ready, 1)]])
        tiles = tiles[self._order(tiles)] if ready else tiles[:0]
        shelves, settled = tiles.shelves(), (tiles.score == 1) | tiles.rejected
        self.progress = int(settled.sum()), len(tiles)
        chosen = {"all": np.ones(len(tiles), bool), "unnamed": ~settled}.get(show, shelves == show)
        pages = max(1, -(-int(chosen.sum()) // PAGE))
        page = min(max(page, 0), pages - 1)
        shown = tiles[np.flatnonzero(chosen)[page * PAGE :][:PAGE]]
        waiting = f"Looking at the fish: {ready} of {len(everything)} recordings so far."
        busy = ready < len(everything)
        return {
            "tiles": _as_json(shown),
            "shelves": _shelves(Counter(shelves.tolist()), int((~settled).sum())),
            "revisions": [(n, everything[n].revision) for n in set(shown.recording.tolist())],
            "page": page,
            "pages": pages,
            "busy": busy,
            "summary": " ".join(
                [*self._problems[:1], waiting if busy else f"Page {page + 1} of {pages}"]
            ),
        }

    def crop(self, recording: int, track: int) -> bytes:
        tiles = self._of(self._view.recording(recording))
        tile = tiles[tiles.track == track]
        place = Place(recording, int(tile.file[0]), int(tile.frame[0]))
        return self._crop(place, (*tile.xy[0].tolist(), *np.nan_to_num(tile.wh[0]).tolist()))

    def _of(self, recording: RecordingView) -> Tiles:
        if recording not in self._tiles:
            self._tiles[recording] = Tiles.of(recording)
        return self._tiles[recording]

    def _look(self) -> None:
        for recording in self._view.recordings():
            try:
                tracks, embeddings = recording.embeddings()
                keys = ((recording.number, track) for track in tracks.tolist())
                self._looks.update(zip(keys, embeddings, strict=True))
            except FincountError as error:
                self._problems.append(f"{error}.")
            self._ready += 1

    def _order(self, tiles: Tiles) -> Ints:
        """It is kept while names are given, so that no tile moves under the person's hand."""
        keys = tiles.keys()
        if not self._ranks.keys() >= self._looks.keys() & keys:
            unknown = np.full(EMBEDDING, np.nan, np.float16)
            order = gallery_order(np.array([self._looks.get(key, unknown) for key in keys]))
            order = order[np.argsort(tiles.frames[order] < _LASTING_FRAMES, kind="stable")]
            self._ranks = {keys[row]: rank for rank, row in enumerate(order.tolist())}
        return np.argsort([self._ranks.get(key, len(keys)) for key in keys], kind="stable")

    def _cut(self, place: Place, box: tuple[float, ...]) -> bytes:
        xy, wh = np.reshape(box, (2, 2))
        wh = np.where(wh > 0, _MARGIN * wh, np.nan)
        return as_jpeg(crop(self._picture(place), xy, wh, _SIDE))

    def _read(self, place: Place) -> Picture:
        recording = self._view.recording(place.recording)
        path, view = recording.path(place.file), recording.picture_view(CROP_VIEW.sizing)
        (picture,) = self._server.source(path).read([place.frame], view)
        if not isinstance(picture, Picture):
            raise InputError(path, picture.cause)
        return Picture(picture.number, visible(picture), picture.placement)


def _as_json(tiles: Tiles) -> list[Json]:
    rows = zip(*(column.tolist() for column in tiles.columns().values()), strict=True)
    return [
        {"recording": recording, "track": track, "frames": frames, "rejected": rejected}
        | {"place": Place(recording, file, frame)._asdict()}
        | {"taxon" if score == 1 else "suggested": taxon, "score": score}
        for recording, track, frames, file, frame, _, _, taxon, score, rejected in rows
    ]


def _shelves(counts: Counter[str], unnamed: int) -> list[Json]:
    found: list[Json] = [
        {"show": "unnamed", "title": "Still to name", "tracks": unnamed},
        {"show": "all", "title": "All", "tracks": counts.total()},
    ]
    for show in sorted(counts, key=lambda show: (":" not in show, show.partition(":")[2], show)):
        kind, _, name = show.partition(":")
        title, look = {
            "named": (name, "done"),
            "suggested": (f"{name}? (suggested)", "partly"),
            "unknown": ("Unknown", ""),
            "rejected": ("Not fish", ""),
        }[kind]
        found.append({"show": show, "title": title, "tracks": counts[show], "kind": look})
    return found
