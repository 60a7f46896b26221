"""A survey's settings, checked once."""

from dataclasses import dataclass

from fincount.core.durations import DEFAULT_FPS
from fincount.core.errors import FincountError
from fincount.core.gate import Direction, Line, check_gate
from fincount.core.geometry import Sizing, View
from fincount.labels.regions import region_text
from fincount.media.files import Kind
from fincount.media.kinds import KINDS

MAX_FPS = 120


@dataclass(frozen=True)
class Settings:
    """Each field is named after its option, and a results folder keeps it for its next survey."""

    fps: float = DEFAULT_FPS
    sequence: bool = False
    bin_s: float = 60.0
    start_s: float = 0.0
    end_s: float | None = None
    region_xywh: tuple[int, int, int, int] | None = None
    range_m: tuple[float, float] | None = None
    width_m: float | None = None
    upstream: Direction | None = None
    line: Line | None = None
    scale_m: float | None = None

    def __post_init__(self) -> None:
        region, range_m = self.region_xywh, self.range_m
        for good, rule in [
            (0 < self.fps <= MAX_FPS, f"fps must be above 0 and at most {MAX_FPS}"),
            (self.bin_s >= 1, "a bin must last at least one second"),
            (
                not region or min(region[:2]) >= 0 < min(region[2:]),
                "a region needs a size above 0 and a corner at 0 or more",
            ),
            (
                not range_m or 0 <= range_m[0] < range_m[1],
                "a range runs from near to far, from 0 up",
            ),
            (self.width_m is None or self.width_m > 0, "a width must be above 0"),
            (self.scale_m is None or 0 < self.scale_m < 100, "a scale must be above 0, in metres"),
            (self.upstream or not self.line, "a line needs --upstream, to say which way is which"),
        ]:
            if not good:
                raise FincountError(rule)
        if self.upstream is not None:
            check_gate(self.upstream, self.line)

    @property
    def region_text(self) -> str:
        """The counted area, as the `region` of a label."""
        return region_text(View(Sizing(), self.region_xywh, self.range_m, self.width_m))

    def check_against(self, kinds: set[Kind]) -> None:
        in_metres = [KINDS[kind].in_metres for kind in kinds]
        if (self.range_m or self.width_m) and not any(in_metres):
            raise FincountError("--range and --width are for raw sonar; for pictures use --region")
        if self.scale_m and all(in_metres):
            raise FincountError("--scale is for pictures; raw sonar is in metres already")
        if self.line and len(set(in_metres)) > 1:
            raise FincountError("a line is in pixels or in metres; survey raw sonar on its own")
        if self.region_xywh and all(in_metres):
            raise FincountError("--region is for pictures; for raw sonar use --range and --width")

    def view(self, kind: Kind, sizing: Sizing) -> View:
        if KINDS[kind].in_metres:
            return View(sizing, range_m=self.range_m, width_m=self.width_m)
        return View(sizing, self.region_xywh)
