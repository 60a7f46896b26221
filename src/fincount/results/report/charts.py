"""The report's charts, as inline SVG of a size that does not grow with the recording."""

import base64
import math
from dataclasses import dataclass

import cv2
import numpy as np

from fincount.core.arrays import Floats
from fincount.core.durations import clock_text

_WIDTH, _LEFT, _RIGHT, _TOP, _AXIS = 640, 40, 16, 20, 24
_SPAN = _WIDTH - _LEFT - _RIGHT
_MOST_STEPS = 240
_TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400]


@dataclass(frozen=True)
class Series:
    """Values over time, or over stills in file order. NaN is unread. `values` are counts, or
    probabilities from a model that only detects."""

    places: Floats
    values: Floats
    low: Floats
    high: Floats
    events: list[tuple[float, float]]
    extent: tuple[float, float]
    timed: bool
    counts: bool


def count_chart(series: Series) -> str:
    height, (first, last) = 190, series.extent
    floor = height - _AXIS
    top = max(1.0, float(np.nanmax(np.fmax(series.values, series.high))))
    step = _round_step(top / 4) if series.counts else 0.5
    top = math.ceil(top / step) * step

    def x(place: Floats) -> Floats:
        return np.asarray(np.interp(place, (first, last), (_LEFT, _LEFT + _SPAN))).round(1)

    def y(value: Floats) -> Floats:
        return np.round(floor - value / top * (floor - _TOP), 1)

    def bars(kind: str, spans: Floats) -> str:
        edges = np.unique(x(spans.reshape(-1, 2)).round(), axis=0)
        path = "".join(f"M{a:g} {_TOP}h{max(b - a, 1):g}V{floor}H{a:g}z" for a, b in edges)
        return f'<path class="{kind}" d="{path}"/>'

    # A long recording is drawn by the highest count, and widest interval, in each step.
    starts = np.arange(0, len(series.places), math.ceil(len(series.places) / _MOST_STEPS))
    values, high = np.fmax.reduceat(series.values, starts), np.fmax.reduceat(series.high, starts)
    low = np.fmin.reduceat(series.low, starts)
    pace = np.median(np.diff(series.places)) if len(series.places) > 1 else last - first
    edges = np.append(series.places[starts], min(last, series.places[-1] + pace))
    runs = np.flatnonzero(np.diff(np.isfinite(values), prepend=False, append=False)).reshape(-1, 2)
    line = band = ""
    for a, b in runs:
        across = x(edges[a : b + 1])
        line += f"M{across[0]:g} {y(values[a]):g}" + _steps(across[1:], y(values[a:b]))
        if series.counts:
            band += f"M{across[0]:g} {y(high[a]):g}" + _steps(across[1:], y(high[a:b]))
            band += _steps(across[-2::-1], y(low[a:b])[::-1]) + "z"
    unread = np.r_[first, edges[runs].ravel(), last].reshape(-1, 2)
    levels = np.arange(0, top + step / 2, step)
    return _figure(
        height,
        "fish in frame" if series.counts else "probability of fish",
        bars("event", np.array(series.events))
        + bars("unread", unread[unread[:, 1] - unread[:, 0] > 0.9 * pace])
        + _grid(levels, y(levels))
        + f'<path class="band" d="{band}"/><path class="line" d="{line}"/>'
        + _time_axis(series.extent, height, series.timed),
    )


def range_strip(
    times_s: Floats, ranges_m: Floats, extent: tuple[float, float], sampled_s: Floats
) -> str:
    """Where the counted fish were, by range and time."""
    if not len(ranges_m):
        return ""
    height = 150
    floor, near, far = height - _AXIS, math.floor(ranges_m.min()), math.floor(ranges_m.max()) + 1
    shape = (48, min(max(1, len(sampled_s) // 2), _MOST_STEPS))
    fish = np.histogram2d(ranges_m, times_s, shape, [(near, far), extent])[0][::-1]
    fish /= np.histogram(sampled_s, shape[1], extent)[0].clip(1)
    level = (255 * np.sqrt(fish / max(fish.max(), 1e-9))).astype(np.uint8)
    png = cv2.imencode(".png", cv2.applyColorMap(level, cv2.COLORMAP_INFERNO))[1].tobytes()
    levels = np.arange(near, far + 0.5, _round_step((far - near) / 3))
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return _figure(
        height,
        "range of the fish, m",
        _grid(levels, floor - (levels - near) / (far - near) * (floor - _TOP))
        + f'<image x="{_LEFT}" y="{_TOP}" width="{_SPAN}" height="{floor - _TOP}" '
        f'preserveAspectRatio="none" href="{source}"/>' + _time_axis(extent, height, timed=True),
    )


def _steps(across: Floats, levels: Floats) -> str:
    turns = np.append(levels[1:] != levels[:-1], True)
    return "".join(f"V{v:g}H{h:g}" for h, v in zip(across[turns], levels[turns], strict=True))


def _round_step(least: float) -> int:
    steps = (int(digit * 10**power) for power in range(12) for digit in (1, 2, 5))
    return next(step for step in steps if step >= least)


def _grid(levels: Floats, heights: Floats) -> str:
    return "".join(
        f'<path class="grid" d="M{_LEFT} {y:.1f}h{_SPAN}"/>'
        f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{level:g}</text>'
        for level, y in zip(levels, heights, strict=True)
    )


def _time_axis(extent: tuple[float, float], height: int, timed: bool) -> str:
    first, last = extent
    least = (last - first) / 7
    step = next((s for s in _TIME_STEPS if s >= least and timed), None) or _round_step(least)
    ticks = np.arange(math.ceil(first / step) * step, last + 1e-6 if timed else last, step)
    return "".join(
        f'<text x="{_LEFT + (tick + 0.5 * (not timed) - first) / (last - first) * _SPAN:.1f}" '
        f'y="{height - 6}" text-anchor="middle">'
        f"{clock_text(tick) if timed else f'still {tick + 1:.0f}'}</text>"
        for tick in ticks
    )


def _figure(height: int, title: str, body: str) -> str:
    label = f'<text x="{_LEFT}" y="12">{title}</text>'
    return (
        f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{title}">{label}{body}</svg>'
    )
