"""A label's `region`: the part of the frame that was looked at, if not all of it.

It is written like the survey's options: `region=10,20,300,200`, or `range=8:16.5 width=4`.
"""

import re
from dataclasses import replace

from fincount.core.geometry import View

_NUMBER = r"(\d+(?:\.\d+)?)"
PATTERN = (
    rf"(?:region=(\d+),(\d+),(\d+),(\d+) ?)?(?:range={_NUMBER}:{_NUMBER} ?)?(?:width={_NUMBER})?"
)


def region_text(view: View) -> str:
    parts = [
        view.region_xywh and "region={},{},{},{}".format(*view.region_xywh),
        view.range_m and "range={:g}:{:g}".format(*view.range_m),
        view.width_m and f"width={view.width_m:g}",
    ]
    return " ".join(part for part in parts if part)


def within_region(view: View, text: str, raw_sonar: bool) -> View:
    match = re.fullmatch(PATTERN, text)
    x, y, w, h, near, far, width = match.groups() if match else (None,) * 7
    if raw_sonar:
        range_m = (float(near), float(far)) if near and far else None
        return replace(view, range_m=range_m, width_m=float(width) if width else None)
    return (
        replace(view, region_xywh=(int(x), int(y), int(w), int(h))) if x and y and w and h else view
    )
