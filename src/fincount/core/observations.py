"""A network's raw output. Everything that a survey reports is worked out from this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from fincount.core.arrays import Bools, Floats, Ints, Texts
from fincount.core.columns import Columns, Rows
from fincount.core.detections import Detections
from fincount.core.geometry import Placement
from fincount.core.types import Frame, Unread

NO_WINDOW = -1


@dataclass(frozen=True)
class Observation:
    """What a network saw in one frame, before anything is decided.

    `candidates` are strongest first, weak ones included, and `top` is the highest score on the
    map. `zoom` is how much larger than usual the picture was drawn. `density` is the map itself,
    and `heat` a small PNG of it, or nothing if it is blank.
    """

    frame: Frame
    candidates: Detections
    density_sum: float
    top: float
    uncertainty: float
    density: Floats
    heat: bytes = b""
    zoom: float = 1.0


@dataclass(frozen=True, eq=False)
class FrameOutputs(Columns):
    """The numbers of `Observation` by frame. They are NaN where `cause` says why it was not read.

    `still` frames were judged alone, with no neighbours or scenery. Frames in a row
    with the same `window` shared one. `time_s`
    counts within the file. `size_wh` is the working picture's, and `scale_xy` and `origin_xy` are
    its `Placement`.
    """

    cause: Texts
    time_s: Floats
    window: Ints
    still: Bools
    density_sum: Floats
    top: Floats
    uncertainty: Floats
    zoom: Floats
    size_wh: Ints
    scale_xy: Floats
    origin_xy: Floats
    area_m2: Floats
    taken_at: NDArray[np.datetime64]
    heat: NDArray[np.object_]

    @property
    def read(self) -> Bools:
        return np.asarray(np.isfinite(self.top))

    def placement(self, row: int) -> Placement:
        (scale_x, scale_y), (x, y) = self.scale_xy[row].tolist(), self.origin_xy[row].tolist()
        return Placement((scale_x, scale_y), (x, y))


# Each column's type, and its value for a frame that was not read.
_BLANK: dict[str, tuple[Any, Any]] = {
    "cause": (object, ""),
    "time_s": (float, np.nan),
    "window": (np.int32, NO_WINDOW),
    "still": (bool, True),
    "density_sum": (np.float32, np.nan),
    "top": (np.float32, np.nan),
    "uncertainty": (np.float32, np.nan),
    "zoom": (np.float32, np.nan),
    "size_wh": (np.int32, (0, 0)),
    "scale_xy": (np.float32, (1, 1)),
    "origin_xy": (np.float32, (0, 0)),
    "area_m2": (np.float32, np.nan),
    "taken_at": ("datetime64[us]", None),
    "heat": (object, b""),
}


@dataclass(frozen=True, eq=False)
class Observations:
    """A run of frames: arrays by frame, all their candidates, and the row of each one's frame.

    `frame_of` ascends.
    """

    frames: FrameOutputs
    candidates: Detections
    frame_of: Ints

    @classmethod
    def of(cls, seen: Iterable[Observation | Unread]) -> Observations:
        """Gather frames as they come, without holding on to their pictures."""
        rows: list[dict[str, Any]] = []
        found, windows = [Detections.of()], dict[object, int]({None: NO_WINDOW})
        for each in seen:
            if isinstance(each, Unread):
                rows.append({"cause": each.cause})
                found.append(found[0])
                continue
            frame, picture = each.frame, each.frame.picture
            found.append(each.candidates)
            rows.append(
                {
                    "time_s": frame.time_s,
                    "window": windows.setdefault(frame.window, len(windows)),
                    "still": frame.window is None and frame.scenery is None,
                    "density_sum": each.density_sum,
                    "top": each.top,
                    "uncertainty": each.uncertainty,
                    "zoom": each.zoom,
                    "size_wh": picture.pixels.shape[1::-1],
                    "scale_xy": picture.placement.scale_xy,
                    "origin_xy": picture.placement.origin_xy,
                    "area_m2": picture.area_m2,
                    "taken_at": picture.taken_at,
                    "heat": each.heat,
                }
            )
        columns = {
            name: np.array([row.get(name, blank) for row in rows], kind).reshape(
                len(rows), *np.shape(blank)
            )
            for name, (kind, blank) in _BLANK.items()
        }
        frame_of = np.arange(len(rows), dtype=np.int32).repeat([len(each) for each in found[1:]])
        return cls(FrameOutputs(**columns), Detections.concatenate(found), frame_of)

    @classmethod
    def from_arrays(
        cls, candidates: Detections | None = None, frame_of: Any = (), **columns: Any
    ) -> Observations:
        """Observations from some columns of `FrameOutputs`, of which `top` must be one."""
        n = len(columns["top"])
        filled = {
            name: np.full((n, *np.shape(blank)), np.array(columns.get(name, blank), kind))
            for name, (kind, blank) in _BLANK.items()
        }
        found = Detections.of() if candidates is None else candidates
        return cls(FrameOutputs(**filled), found, np.asarray(frame_of, np.int32))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: Rows) -> Observations:
        """The frames that a mask, a slice or ascending row numbers pick, with their candidates."""
        chosen = np.arange(len(self))[rows]
        kept, frame_of = rows_of_frames(self.frame_of, chosen)
        return Observations(self.frames[chosen], self.candidates[kept], frame_of)

    def span(self, row: int) -> slice:
        """Where one frame's candidates are in `candidates`."""
        bounds = np.array([row, row + 1], self.frame_of.dtype)  # Or all of `frame_of` is cast.
        return slice(*np.searchsorted(self.frame_of, bounds).tolist())

    def with_scores(self, score: Floats) -> Observations:
        return replace(self, candidates=replace(self.candidates, score=score))

    @classmethod
    def concatenate(cls, parts: Sequence[Observations]) -> Observations:
        """Runs of frames in order. No two of them share a window."""
        parts = parts or [cls.of([])]
        frames, frame_of, rows, windows = [], [], 0, 0
        for part in parts:
            # Numbered afresh, so that a part gives the same whether it is new or was stored.
            own = part.frames.window
            own = np.where(own < 0, own, own - own[own >= 0].min(initial=own.max(initial=0)))
            frames.append(replace(part.frames, window=np.where(own < 0, own, own + windows)))
            frame_of.append(part.frame_of + rows)
            rows, windows = rows + len(part), windows + int(own.max(initial=0)) + 1
        return cls(
            FrameOutputs.concatenate(frames),
            Detections.concatenate([part.candidates for part in parts]),
            np.concatenate(frame_of),
        )

    def pack(self) -> bytes:
        per_frame = np.bincount(self.frame_of, minlength=len(self)).astype("<u4")
        parts = self.frames.pack(), self.candidates.pack(), per_frame.tobytes()
        return msgspec.msgpack.encode(parts)

    @classmethod
    def unpack(cls, packed: bytes) -> Observations:
        frames, candidates, counts = msgspec.msgpack.decode(packed, type=list[memoryview])
        per_frame = np.frombuffer(counts, "<u4")
        frame_of = np.arange(len(per_frame), dtype=np.int32).repeat(per_frame)
        return cls(FrameOutputs.unpack(frames), Detections.unpack(candidates), frame_of)


def rows_of_frames(frame_of: Ints, frames: Ints) -> tuple[Ints, Ints]:
    """The rows of an ascending `frame_of` that belong to `frames`, and the place of each one's
    frame among those."""
    first, stop = np.searchsorted(frame_of, [frames, frames + 1])
    place = np.arange(len(frames), dtype=np.int32).repeat(stop - first)
    before = np.cumsum(stop - first) - (stop - first)
    return np.arange(len(place)) + (first - before)[place], place
