"""What is known about a recording besides its pictures."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fincount.core.clocks import parse_zone, timestamps
from fincount.core.errors import FincountError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Deployment:
    """One recording's soak window, its clock, and the user's own columns.

    `name` is what its row of the sheet calls it, and `stated_start` is that row's date and time.
    `recorded_start` is the recorder's clock at time 0, from the file's name or the first still.
    """

    start_s: float = 0.0
    end_s: float | None = None
    clock_offset_s: float = 0.0
    time_zone: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    note: str = ""
    name: str = ""
    stated_start: datetime | None = None
    recorded_start: datetime | None = None

    def __post_init__(self) -> None:
        if self.start_s < 0 or (self.end_s is not None and self.end_s <= self.start_s):
            raise FincountError("the start must be 0 or later, and the end after the start")

    def noting(self, note: str) -> Deployment:
        return replace(self, note="; ".join(filter(None, [self.note, note])))

    def covers(self, time_s: float) -> bool:
        return self.start_s - 1e-6 <= time_s < (self.end_s or math.inf) - 1e-6

    def clock(self, started_at: datetime | None) -> datetime | None:
        """The true time at the recording's time 0, given the time that its file holds.

        The sheet comes first. A name comes before a file's own time unless that has a zone,
        since converting a video resets its time and keeps its name.
        """
        if self.stated_start:
            return self._in_zone(self.stated_start)
        recorded = started_at if started_at and started_at.tzinfo else self.recorded_start
        recorded = recorded or started_at
        return recorded and self._in_zone(recorded + timedelta(seconds=self.clock_offset_s))

    def still_times(self, taken_at: NDArray[np.datetime64]) -> pd.DatetimeIndex:
        """The true times of stills, from those that the camera gave them."""
        import pandas as pd

        if first := self.recorded_start:
            elapsed = taken_at - np.datetime64(first.replace(tzinfo=None), "us")
            return timestamps(self.clock(None), elapsed / np.timedelta64(1, "s"))
        # The camera followed the wall clock, or it is not known where its own began.
        walls = pd.DatetimeIndex(taken_at) + timedelta(seconds=self.clock_offset_s)
        if not self.time_zone:
            return walls
        summer = np.ones(len(walls), bool)
        zone, skipped = parse_zone(self.time_zone), timedelta(hours=1)
        return walls.tz_localize(zone, ambiguous=summer, nonexistent=skipped)

    def _in_zone(self, clock: datetime) -> datetime:
        if not self.time_zone:
            return clock
        zone = parse_zone(self.time_zone)
        return clock.replace(tzinfo=clock.tzinfo or zone).astimezone(UTC).astimezone(zone)
