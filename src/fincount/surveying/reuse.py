"""Raw output that need not be made again: from the last survey's store, or from the cache.

A window's output is in one of the two and not in both, since it is most of a folder's size.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from fincount.core.observations import Observations
from fincount.results.cache import Cache
from fincount.results.store import Store


class FinishedWindows:
    def __init__(self, cache: Cache, earlier: Store | None) -> None:
        self._cache, self._earlier = cache, earlier
        self._stored = earlier.windows() if earlier else {}

    def get(self, keys: Collection[bytes]) -> dict[bytes, Observations]:
        """Those that are finished."""
        cached = self._cache.get(key for key in keys if key not in self._stored)
        found = {key: Observations.unpack(packed) for key, packed in cached.items()}
        for windows in self._from_store(keys):
            found |= windows
        return found

    def put(self, windows: Mapping[bytes, Observations]) -> None:
        self._cache.put({key: each.pack() for key, each in windows.items()})

    def keep_others(self, keys: Collection[bytes]) -> None:
        """Before the store is replaced by one with `keys`, move the rest of it to the cache."""
        for windows in self._from_store(key for key in self._stored if key not in keys):
            self.put(windows)

    def _from_store(self, keys: Iterable[bytes]) -> Iterator[dict[bytes, Observations]]:
        by_recording: dict[str, dict[bytes, slice]] = defaultdict(dict)
        for key in keys:
            if place := self._stored.get(key):
                by_recording[place.id][key] = slice(place.first, place.stop)
        for id, spans in by_recording.items():
            assert self._earlier
            whole = self._earlier.observations(id)
            yield {key: whole[span] for key, span in spans.items()}
