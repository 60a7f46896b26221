"""What each track looks like to the crop model. It takes decoding, so it is done once and kept."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fincount.analysis.taxa import EMBEDDING, by_track
from fincount.analysis.tracks import Members, best_views
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.columns import Columns
from fincount.core.detections import Detections
from fincount.core.observations import Observations
from fincount.media.files import open_source
from fincount.model import crops
from fincount.results.cache import Cache, key_of
from fincount.results.records import Frames

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView

_VIEWS_AT_A_TIME = 1500


@dataclass(frozen=True, eq=False)
class Embeddings(Columns):
    """In order of `key`, which `crop_keys` gives."""

    key: Ints
    embedding: Floats

    def of(self, keys: Ints) -> Floats:
        """A row for each key, which is NaN if it is not here."""
        found, known = np.full((len(keys), EMBEDDING), np.nan, np.float16), np.isin(keys, self.key)
        found[known] = self.embedding[np.searchsorted(self.key, keys[known])]
        return found


def crop_keys(fish: Detections, frames: Frames, observations: Observations) -> Ints:
    """The track's number. A fish that a person added has no lasting one, and goes by its place."""
    keys = fish.track.astype(np.int64)
    for n in np.flatnonzero(keys > observations.candidates.track.max(initial=0)):
        place = int(frames.file[n]), int(frames.frame[n]), *fish.xy[n].tolist()
        keys[n] = -1 - int.from_bytes(key_of(place)[:7])
    return keys


class CropStore:
    """`versions` counts the additions to each recording, by its id."""

    def __init__(self, cache: Cache) -> None:
        self._cache, self._lock, self.versions = cache, threading.Lock(), Counter[str]()
        self._unsaved: dict[str, Embeddings] = {}

    def known(self, id: str) -> Embeddings:
        if packed := self._cache.peek(*self._place(id)):
            return Embeddings.unpack(packed)
        none = Embeddings(np.empty(0, np.int64), np.empty((0, EMBEDDING), np.float16))
        return self._unsaved.get(id, none)

    def complete(self, recording: RecordingView, check: Callable[[], None] = lambda: None) -> None:
        """Look at each of a recording's tracks that has not been looked at."""
        id = recording.info.id
        with self._lock:
            known = self.known(id)
            views, places, keys = _views(recording, known.key)
            # Whole tracks at a time, in the order in which they appear, so that work can stop.
            order = Members.of(np.unique(keys, return_inverse=True)[1])
            turn = np.empty(len(keys), int)
            turn[order.rows] = (order.first // _VIEWS_AT_A_TIME).repeat(order.sizes)
            for part in (turn == number for number in np.unique(turn)):
                check()
                new, number = np.unique(keys[part], return_inverse=True)
                seen = _embed(recording, views[part], places[part])
                known = Embeddings.concatenate([known, Embeddings(new, by_track(seen, number)[1])])
                known = known[np.argsort(known.key)]
                if not self._cache.keep(*self._place(id), known.pack()):
                    self._unsaved[id] = known
                self.versions[id] += 1

    def _place(self, id: str) -> tuple[str, bytes]:
        return f"crops of {id}", key_of(id, crops.VERSION)


def _views(recording: RecordingView, known: Ints) -> tuple[Detections, Frames, Ints]:
    """The views to embed, with their frames and keys. Those of a track are chosen from the raw
    output, so they are the same whatever has been labelled or learned."""
    (fish, rows), seen = recording.unnamed, recording.observations
    keys = crop_keys(fish, recording.frames[rows], seen)
    wanted, found = np.setdiff1d(keys, known), seen.candidates
    raw = np.flatnonzero(np.isin(found.track, wanted))
    strongest = np.zeros(found.track.max(initial=0) + 1)
    np.maximum.at(strongest, found.track[raw], found.score[raw])
    clear: Bools = found.score >= 0.5 * strongest[found.track]
    raw = raw[clear[raw]]
    raw = raw[best_views(found[raw])] if len(raw) else raw
    added = np.flatnonzero((keys < 0) & np.isin(keys, wanted))
    return (
        Detections.of(
            np.r_[found.xy[raw], fish.xy[added]], wh=np.r_[found.wh[raw], fish.wh[added]]
        ),
        Frames.concatenate([recording.modelled[seen.frame_of[raw]], recording.frames[rows[added]]]),
        np.r_[found.track[raw], keys[added]],
    )


def _embed(recording: RecordingView, views: Detections, places: Frames) -> Floats:
    seen = np.empty((len(views), EMBEDDING), np.float16)
    for file in np.unique(places.file).tolist():
        here, source = places.file == file, open_source(recording.path(file))
        seen[here] = crops.load_crop_model().describe(source, places.frame[here], views[here])
    return seen
