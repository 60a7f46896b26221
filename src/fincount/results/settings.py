"""A survey's settings, checked once."""

from dataclasses import dataclass

from fincount.core.errors import FincountError
from fincount.core.geometry import Sizing, View
from fincount.labels.regions import region_text
from fincount.media.files import Kind

MAX_FPS = 120


@dataclass(frozen=True)
class Settings:
    fps: float
    sequence: bool
    bin_s: float
    start_s: float
    end_s: float | None
    region_xywh: tuple[int, int, int, int] | None
    range_m: tuple[float, float] | None
    width_m: float | None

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
        ]:
            if not good:
                raise FincountError(rule)

    @property
    def region_text(self) -> str:
        """The counted area, as the `region` of a label."""
        return region_text(View(Sizing(), self.region_xywh, self.range_m, self.width_m))

    def check_against(self, kinds: set[Kind]) -> None:
        if (self.range_m or self.width_m) and "sonar" not in kinds:
            raise FincountError("--range and --width are for raw sonar; for pictures use --region")
        if self.region_xywh and kinds == {"sonar"}:
            raise FincountError("--region is for pictures; for raw sonar use --range and --width")

    def view(self, kind: Kind, sizing: Sizing) -> View:
        if kind == "sonar":
            return View(sizing, range_m=self.range_m, width_m=self.width_m)
        return View(sizing, self.region_xywh)
