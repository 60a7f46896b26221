"""Large values, kept for the few recordings that were used last."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, cast

# An hour of busy video takes tens of megabytes.
_RECORDINGS = 3


class Recent:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[str, dict[str, tuple[object, Any]]] = OrderedDict()

    def get[T](self, recording: str, name: str, version: object, compute: Callable[[], T]) -> T:
        """A recording keeps one value of each name: that of the latest `version` asked for."""
        with self._lock:
            values = self._kept.setdefault(recording, {})
            self._kept.move_to_end(recording)
            while len(self._kept) > _RECORDINGS:
                self._kept.popitem(last=False)
        kept = values.get(name)
        if kept is None or kept[0] != version:
            kept = values[name] = version, compute()
        return cast(T, kept[1])
