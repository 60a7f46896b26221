"""Frames for the page, decoded from the originals and read ahead."""

import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fincount.core.errors import InputError, describe
from fincount.core.geometry import Placement, View
from fincount.core.types import Unread
from fincount.media.files import open_source
from fincount.media.overlay import as_jpeg, visible

_KEPT_FRAMES = 300


@dataclass(frozen=True)
class Shown:
    jpeg: bytes
    placement: Placement


class FrameServer:
    def __init__(self) -> None:
        self.source = lru_cache(maxsize=16)(open_source)
        self._frames: OrderedDict[tuple[Path, View, int], Future[Shown]] = OrderedDict()
        self._lock = threading.Lock()
        self._decoders = ThreadPoolExecutor(3)

    def request(self, path: Path, view: View, frames: list[int]) -> list[Future[Shown]]:
        """Frames that are missing are decoded in one pass, which a long GOP needs."""
        with self._lock:
            missing: dict[int, Future[Shown]] = {
                frame: Future()
                for frame in sorted(frames)
                if (path, view, frame) not in self._frames
            }
            self._frames.update({(path, view, frame): each for frame, each in missing.items()})
            for frame in frames:
                self._frames.move_to_end((path, view, frame))
            futures = [self._frames[path, view, frame] for frame in frames]
            while len(self._frames) > _KEPT_FRAMES:
                self._frames.popitem(last=False)
        if missing:
            self._decoders.submit(self._decode, path, view, missing)
        return futures

    def has(self, path: Path, view: View, frame: int) -> bool:
        return (path, view, frame) in self._frames

    def close(self) -> None:
        self._decoders.shutdown(wait=False, cancel_futures=True)

    def _decode(self, path: Path, view: View, waiting: dict[int, Future[Shown]]) -> None:
        try:
            for picture in self.source(path).read(list(waiting), view):
                if isinstance(picture, Unread):
                    self._fail(
                        path, view, picture.number, waiting.pop(picture.number), picture.cause
                    )
                else:
                    shown = Shown(as_jpeg(visible(picture), 88), picture.placement)
                    waiting.pop(picture.number).set_result(shown)
        except Exception as error:  # A request is waiting on each of these, and must be answered.
            for frame, future in waiting.items():
                self._fail(path, view, frame, future, describe(error))

    def _fail(self, path: Path, view: View, frame: int, future: Future[Shown], cause: str) -> None:
        with self._lock:
            self._frames.pop((path, view, frame), None)
        future.set_exception(InputError(path, cause))
