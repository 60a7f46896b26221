"""Remember what was worked out from an array, which `functools.cache` cannot take as a key."""

from collections.abc import Callable, Hashable

from fincount.core.arrays import Pixels


class ArrayMemo[T]:
    """`work(pixels, *arguments)`, kept for the `size` calls that were made most recently."""

    def __init__(self, work: Callable[..., T], size: int) -> None:
        self._work, self._size = work, size
        self._kept: dict[Hashable, tuple[Pixels, T]] = {}

    def __call__(self, pixels: Pixels, *arguments: Hashable) -> T:
        key = id(pixels), arguments
        # The array is held too, so that no other can take its id.
        known = (
            self._kept.pop(key) if key in self._kept else (pixels, self._work(pixels, *arguments))
        )
        self._kept[key] = known
        if len(self._kept) > self._size:
            del self._kept[next(iter(self._kept))]
        return known[1]
