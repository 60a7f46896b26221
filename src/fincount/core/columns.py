"""Tables that are held as one NumPy array for each column."""

from collections.abc import Sequence
from compression import zstd
from dataclasses import dataclass, fields
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from fincount.core.arrays import Bools, Ints

type Rows = Bools | Ints | slice


@dataclass(frozen=True, eq=False)
class Columns:
    """Each field of a subclass is an array with the same number of rows."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Rows | list[int]) -> Self:
        """The rows that a mask, a slice or a list of row numbers picks."""
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more tables, in order."""
        # A table without rows may not know how wide its columns are.
        parts = [part for part in parts if len(part)] or parts[:1]
        names = parts[0].columns()
        return cls(**{n: np.concatenate([getattr(part, n) for part in parts]) for n in names})

    def pack(self, compress: bool = True) -> bytes:
        """Bytes for `unpack`. Nothing is pickled."""
        columns = self.columns().items()
        return msgspec.msgpack.encode({name: _pack(column, compress) for name, column in columns})

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> Self:
        stored = msgspec.msgpack.decode(packed, type=dict[str, _Packed])
        return cls(**{name: _unpack(column) for name, column in stored.items()})


# Numbers have few true repeats, and chance ones only make them larger and slower to read.
_FEW_MATCHES: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.min_match: 7,
    zstd.CompressionParameter.hash_log: 6,
}


class _Packed(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: memoryview
    encoding: str = "plain"


def _pack(column: NDArray[Any], compress: bool) -> _Packed:
    constant = len(column) > 1 and (column == column[0]).all()
    kept = column[:1] if constant else column
    data = msgspec.msgpack.encode(kept.tolist()) if column.dtype.hasobject else kept.tobytes()
    if constant or not compress or len(data) <= 256:
        encoding = "constant" if constant else "plain"
        return _Packed(column.dtype.str, column.shape, memoryview(data), encoding)
    # Like bytes of each number go together, since the high ones seldom change.
    planes = np.frombuffer(data, np.uint8).reshape(-1, _width(column.dtype)).T
    data = zstd.compress(planes.tobytes(), options=None if column.dtype.hasobject else _FEW_MATCHES)
    return _Packed(column.dtype.str, column.shape, memoryview(data), "zstd")


def _unpack(packed: _Packed) -> NDArray[Any]:
    dtype = np.dtype(packed.dtype)
    if packed.encoding != "zstd":
        # A copy, or one small column would keep all that was packed with it in memory.
        data = np.frombuffer(bytes(packed.data), np.uint8)
    else:
        planes = np.frombuffer(zstd.decompress(packed.data), np.uint8).reshape(_width(dtype), -1)
        data = planes[0] if len(planes) == 1 else np.stack(list(planes), axis=1).ravel()
        data.flags.writeable = False
    if dtype.hasobject:
        values = np.array(msgspec.msgpack.decode(data.data), object)
    else:
        values = data.view(dtype)
    if packed.encoding == "constant":
        row = packed.shape[1:]
        return np.broadcast_to(values.reshape(1, *row), packed.shape)
    return values.reshape(packed.shape)


def _width(dtype: np.dtype[Any]) -> int:
    return 1 if dtype.hasobject else dtype.itemsize
