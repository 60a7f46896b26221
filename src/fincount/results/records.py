"""What the store holds of a recording."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fincount.analysis.counts import Counts
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.deployment import Deployment
from fincount.core.names import fold
from fincount.media.files import Kind
from fincount.media.kinds import KINDS, Traits
from fincount.media.sonar.rendered import Wedge

NO_STRETCH, NO_SAMPLE = -1, -1


@dataclass(frozen=True)
class FileInfo:
    """A file as it was surveyed. `content` is its fingerprint, or empty if it could not be read.

    It has `frames` frames, which last `duration_s` from `offset_s` on the recording's clock.
    """

    name: str
    content: str = ""
    size: int = 0
    modified_ns: int = 0
    frames: int = 0
    offset_s: float = 0.0
    duration_s: float = 0.0


@dataclass(frozen=True)
class RecordingInfo:
    """`model` is a key of `RunInfo.models`, and `id` names the stored output.

    `duration_s` is None for independent stills. `damage` is footage that was lost, and `notes` are
    oddities that cost nothing. A recording from results format 1 has counts but no `raw_output`.
    `mean_features` is that of its candidates, and is empty if they have none.
    `fan` is the one that rendered sonar shows.
    """

    name: str
    kind: Kind
    model: str
    files: list[FileInfo]
    deployment: Deployment
    duration_s: float | None = None
    started_at: datetime | None = None
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    raw_output: bool = True
    mean_features: list[float] = field(default_factory=list)
    id: str = ""
    fan: Wedge | None = None

    @property
    def traits(self) -> Traits:
        return KINDS[self.kind]

    @property
    def site(self) -> str:
        """Its cell in the `site` column of the deployments table, or ""."""
        cells = (cell for title, cell in self.deployment.columns.items() if fold(title) == "site")
        return next(cells, "").strip()

    @property
    def clock(self) -> datetime | None:
        """The true time at the recording's time 0."""
        return self.deployment.clock(self.started_at)


@dataclass(frozen=True, eq=False)
class Frames(Counts):
    """A recording's rows of frames.csv, in order of file and frame. What is empty there is NaN.

    Attributes:
        file: The place of its file in `RecordingInfo.files`.
        span_s: The footage that it stands for.
        taken_at: The camera's time for a still.
        model_count: `expected` before any lesson or correction.
        checked: Whether a person set the count.
        stretch: 1 in a stretch that is marked as having fish, 0 in one without, or else -1.
        sample: Its row in the raw output, or -1 for a frame that was labelled between samples.
    """

    file: Ints
    frame: Ints
    time_s: Floats
    span_s: Floats
    taken_at: NDArray[np.datetime64]
    area_m2: Floats
    model_count: Floats
    checked: Bools
    stretch: Ints
    sample: Ints

    @classmethod
    def of(cls, file: Any, frame: Any, **columns: Any) -> Frames:
        """Columns that are left out are blank, and one value stands for all rows."""
        given = {"file": file, "frame": frame, "sample": np.arange(len(frame))}
        given |= {"model_count": columns.get("expected", np.nan), **columns}
        return cls(
            **{
                name: np.full(len(frame), np.asarray(given.get(name, blank), kind))
                for name, (kind, blank) in _COLUMNS.items()
            }
        )

    @property
    def read(self) -> Bools:
        return np.asarray(np.isfinite(self.p_fish))

    def order(self) -> Ints:
        """A number for each row that ascends with file and frame."""
        return frame_order(self.file, self.frame)


def frame_order(file: Any, frame: Any) -> Ints:
    return np.asarray((np.asarray(file, np.int64) << 32) + frame)


_COLUMNS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(Frames.__dataclass_fields__, (np.float32, np.nan)),
    **dict.fromkeys(["file", "frame", "sample"], (np.int32, 0)),
    "time_s": (float, np.nan),
    "span_s": (float, 0),
    "taken_at": ("datetime64[us]", None),
    "checked": (bool, False),
    "stretch": (np.int8, NO_STRETCH),
}
