"""Frames for the page, decoded from the originals and read ahead."""

import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fincount.core.errors import InputError, describe
from fincount.core.geometry import Placement, View
from fincount.core.types import Picture, Unread
from fincount.media.files import open_source
from fincount.media.overlay import as_jpeg, visible
from fincount.media.source import Source

_KEPT_FRAMES = 200


@dataclass(frozen=True)
class Shown:
    jpeg: bytes
    placement: Placement

    @classmethod
    def of(cls, picture: Picture, quality: int = 88) -> Shown:
        return cls(as_jpeg(visible(picture), quality), picture.placement)


class FrameServer:
    def __init__(self) -> None:
        self._open = lru_cache(maxsize=16)(open_source)
        self._frames: OrderedDict[tuple[Path, View, int], Future[Shown]] = OrderedDict()
        self._lock, self._opening = threading.Lock(), threading.Lock()
        self._decoders = ThreadPoolExecutor(3)

    def source(self, path: Path) -> Source:
        # Requests for a frame come together, and one of them is enough to index its file.
        with self._opening:
            return self._open(path)

    def picture(self, path: Path, view: View, frame: int, likely: list[int]) -> Shown:
        """The frames that are `likely` to be wanted next, nearest first, are decoded in the same
        pass, which a long run between keyframes needs."""
        with self._lock:
            known = [number for number in likely if (path, view, number) in self._frames]
            # In batches, once half of what was read ahead is used up.
            wanted = [frame] if 2 * len(known) > len(likely) else [frame, *likely]
            missing: dict[int, Future[Shown]] = {
                number: Future()
                for number in sorted(wanted)
                if (path, view, number) not in self._frames
            }
            self._frames.update({(path, view, number): each for number, each in missing.items()})
            self._frames.move_to_end((path, view, frame))
            future = self._frames[path, view, frame]
            while len(self._frames) > _KEPT_FRAMES:
                self._frames.popitem(last=False)
        if missing:
            self._decoders.submit(self._decode, path, view, missing)
        return future.result()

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
                    shown = Shown.of(picture)
                    waiting.pop(picture.number).set_result(shown)
        except Exception as error:  # A request is waiting on each of these, and must be answered.
            for frame, future in waiting.items():
                self._fail(path, view, frame, future, describe(error))

    def _fail(self, path: Path, view: View, frame: int, future: Future[Shown], cause: str) -> None:
        with self._lock:
            self._frames.pop((path, view, frame), None)
        future.set_exception(InputError(path, cause))
