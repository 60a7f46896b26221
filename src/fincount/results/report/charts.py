"""The report's charts, as inline SVG of a size that does not grow with the recording."""

import base64
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import cv2
import numpy as np
from markupsafe import Markup, escape

from fincount.core.arrays import Bools, Floats, Pixels
from fincount.core.durations import clock_text

_WIDTH, _LEFT, _RIGHT, _TOP, _AXIS = 640, 48, 46, 28, 28
_SPAN = _WIDTH - _LEFT - _RIGHT
_MOST_STEPS = 240
_DAY_S = 86_400
_TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200]
_LONGEST_NAME = 28

type Scale = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Axis:
    """What runs along a chart: seconds of a recording, seconds from a `clock` time at midnight, or
    stills with their `names`."""

    first: float
    last: float
    clock: datetime | None = None
    names: Sequence[str] = ()

    def x(self, place: Floats) -> Floats:
        return np.asarray(np.interp(place, (self.first, self.last), (_LEFT, _LEFT + _SPAN)))

    def labels(self, height: int) -> str:
        if self.names:
            ends = [(_LEFT, "start", self.names[0]), (_LEFT + _SPAN, "end", self.names[-1])]
            shown = ends[: len(self.names)]
            return "".join(_text(x, height - 7, _shortened(name), side) for x, side, name in shown)
        least = (self.last - self.first) / (4 if self.clock else 5)
        step = next((s for s in _TIME_STEPS if s >= least), _DAY_S * _round_step(least / _DAY_S))
        ticks = np.arange(math.ceil(self.first / step) * step, self.last + 1e-6, step)
        texts = [self._tick(tick, step) for tick in ticks.tolist()]
        places = zip(self.x(ticks), texts, strict=True)
        return "".join(_text(x, height - 7, text, "middle") for x, text in places)

    def _tick(self, seconds: float, step: float) -> str:
        if self.clock is None:
            return clock_text(seconds)
        moment = self.clock + timedelta(seconds=seconds)
        if seconds % _DAY_S == 0:
            return f"{moment.day} {moment:%b}"
        return f"{moment:%H:%M}" if step >= 60 else f"{moment:%H:%M:%S}"


@dataclass(frozen=True)
class Series:
    """Values that each hold from a place on the axis for a span. NaN is unread, and so is any
    part of the axis that no span covers. `low` and `high` may be NaN throughout."""

    axis: Axis
    places: Floats
    spans: Floats
    values: Floats
    low: Floats
    high: Floats

    def unread(self) -> Floats:
        """Rows (from, to)."""
        read = np.isfinite(self.values)
        starts, ends = self.places[read], (self.places + self.spans)[read]
        gaps = np.column_stack([np.r_[self.axis.first, ends], np.r_[starts, self.axis.last]])
        # Samples fall on whole frames, so their spans do not meet exactly.
        slack = 0.9 * np.median(self.spans) if len(self.spans) else 0
        return np.asarray(gaps[gaps[:, 1] - gaps[:, 0] > slack])


@dataclass(frozen=True)
class Bar:
    """One row of a comparison. `dots` are the single values that `value` is the mean of."""

    name: str
    value: float | None
    low: float | None = None
    high: float | None = None
    dots: Sequence[float] = ()


def series_chart(
    title: str,
    series: Series,
    events: Sequence[tuple[float, float]] = (),
    checked: Bools | None = None,
) -> Markup:
    """A step line within its interval. `checked` marks the values that a person set."""
    height, x = 190, series.axis.x
    floor = height - _AXIS
    lowest = float(np.fmin.reduce(np.fmin(series.values, series.low), initial=0))
    highest = float(np.fmax.reduce(np.fmax(series.values, series.high), initial=0))
    y, grid = _value_axis(lowest, highest, floor)

    # A long recording is drawn by the highest value, and widest interval, in each step.
    read = np.flatnonzero(np.isfinite(series.values))
    unread = series.unread()
    column = (x(series.places[read]) * _MOST_STEPS / _SPAN).astype(int)
    firsts = np.flatnonzero(np.diff(column, prepend=-1))
    lasts = np.append(firsts[1:], len(read))[: len(firsts)] - 1
    lefts, rights = x(series.places[read[firsts]]), x((series.places + series.spans)[read[lasts]])
    values, high = (np.fmax.reduceat(each[read], firsts) for each in (series.values, series.high))
    low = np.fmin.reduceat(series.low[read], firsts)
    gaps_before = np.searchsorted(unread[:, 1], series.places[read[firsts]], "right")
    line = band = ""
    for run in np.split(np.arange(len(firsts)), np.flatnonzero(np.diff(gaps_before)) + 1):
        if not len(run):
            continue
        across = np.append(lefts[run], max(rights[run[-1]], lefts[run[-1]] + 2)).round(1)
        line += f"M{across[0]:g} {y(values[run[0]]):g}" + _steps(across[1:], y(values[run]))
        if np.isfinite(high[run]).all():
            band += f"M{across[0]:g} {y(high[run[0]]):g}" + _steps(across[1:], y(high[run]))
            band += _steps(across[-2::-1], y(low[run])[::-1]) + "z"
    own = slice(0) if checked is None else checked
    middles = x(series.places[own] + series.spans[own] / 2)
    return _figure(
        height,
        title,
        _bands("event", x(np.reshape(events, (-1, 2))), floor)
        + _bands("unread", x(unread), floor)
        + grid
        + f'<path class="band" d="{band}"/><path class="line" d="{line}"/>'
        + _dots("checked", middles, y(series.values[own]))
        + series.axis.labels(height),
    )


def range_strip(series: Series, times_s: Floats, ranges_m: Floats) -> Markup:
    """Where the counted fish were, by range and time, with a key to its colours."""
    height, axis = 170, series.axis
    floor, near, far = height - _AXIS, math.floor(ranges_m.min()), math.floor(ranges_m.max()) + 1
    sampled_s, extent = series.places[np.isfinite(series.values)], (axis.first, axis.last)
    shape = (48, min(max(1, len(series.places) // 2), _MOST_STEPS))
    fish = np.histogram2d(ranges_m, times_s, shape, [(near, far), extent])[0][::-1]
    fish /= np.histogram(sampled_s, shape[1], extent)[0].clip(1) * (far - near) / shape[0]
    most = max(float(fish.max()), 1e-9)
    levels = np.arange(near, far + 0.5, _round_step((far - near) / 3))
    key = _WIDTH - _RIGHT - 150
    return _figure(
        height,
        "range, m",
        _grid(levels, floor - (levels - near) / (far - near) * (floor - _TOP))
        + _image(fish / most, _LEFT, _TOP, _SPAN, floor - _TOP)
        + _bands("unread", axis.x(series.unread()), floor)
        + _text(key - 6, 16, "fish per metre of range: 0", "end")
        + _image(np.linspace(0, 1, 64)[None], key, 6, 100, 11)
        + _text(key + 106, 16, f"{most:.3g}", "start")
        + axis.labels(height),
    )


def comparison_chart(title: str, bars: Sequence[Bar]) -> Markup:
    """Means side by side, each with its interval and the values behind it."""
    pitch = 44
    floor = _TOP + 6 + pitch * len(bars)
    reached = [v for bar in bars for v in (bar.value, bar.high, *bar.dots) if v is not None]
    levels = _levels(0, max(reached, default=1))

    def x(value: Floats | float) -> Floats:
        return np.asarray(_LEFT + np.asarray(value) / levels[-1] * _SPAN).round(1)

    body = "".join(
        f'<path class="grid" d="M{x(level):g} {_TOP}V{floor}"/>'
        + _text(float(x(level)), floor + _AXIS - 7, f"{level:g}", "middle")
        for level in levels
    )
    for row, bar in enumerate(bars):
        y = _TOP + pitch * row + 32
        figure = "no figure" if bar.value is None else f"{bar.value:.3g}"
        body += _text(_LEFT + 4, y - 12, f"{_shortened(bar.name, 48)}: {figure}", "start", "name")
        if bar.value is not None:
            body += f'<path class="band" d="M{_LEFT} {y - 7}H{x(bar.value):g}v14H{_LEFT}z"/>'
        if bar.low is not None and bar.high is not None:
            body += f'<path class="line" d="M{x(bar.low):g} {y - 5}v10v-5H{x(bar.high):g}v-5v10"/>'
        body += _dots(
            "single", x(np.array(bar.dots)), y + np.arange(len(bar.dots), dtype=float) * 2 % 9 - 4
        )
    return _figure(floor + _AXIS, title, body)


def histogram(title: str, values: Floats) -> Markup:
    height = 170
    floor, ticks = height - _AXIS, _levels(0, float(values.max()))
    counts, edges = np.histogram(values, 5 * (len(ticks) - 1), (0, ticks[-1]))
    y, grid = _value_axis(0, float(counts.max()), floor)
    x = Axis(0, ticks[-1]).x
    columns = zip(x(edges), x(edges[1:]), y(counts.astype(float)), strict=False)
    path = "".join(f"M{a:.1f} {floor}V{top:g}H{b - 1:.1f}V{floor}z" for a, b, top in columns)
    places = zip(x(ticks), ticks, strict=True)
    labels = "".join(_text(at, height - 7, f"{tick:g}", "middle") for at, tick in places)
    return _figure(height, title, f'{grid}<path class="band" d="{path}"/>{labels}')


def _round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten, and at least 1."""
    return max(1.0, _fine_step(least))


def _fine_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(least, 1e-9)))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)


def _levels(lowest: float, highest: float) -> Floats:
    highest = highest if highest > lowest else lowest + 1
    whole = highest >= 1 and float(highest).is_integer()
    step = (_round_step if whole else _fine_step)((highest - lowest) / 4)
    return step * np.arange(math.floor(lowest / step), math.ceil(highest / step - 1e-9) + 1.0)


def _value_axis(lowest: float, highest: float, floor: int) -> tuple[Scale, str]:
    levels = _levels(lowest, highest)

    def y(value: Floats) -> Floats:
        return np.asarray(np.interp(value, levels[[0, -1]], (floor, _TOP))).round(1)

    return y, _grid(levels, y(levels))


def _steps(across: Floats, levels: Floats) -> str:
    turns = np.append(levels[1:] != levels[:-1], True)
    return "".join(f"V{v:g}H{h:g}" for h, v in zip(across[turns], levels[turns], strict=True))


def _bands(kind: str, spans: Floats, floor: int) -> str:
    edges = np.unique(spans.round(), axis=0)
    path = "".join(f"M{a:g} {_TOP}h{max(b - a, 1):g}V{floor}H{a:g}z" for a, b in edges)
    return f'<path class="{kind}" d="{path}"/>'


def _dots(kind: str, x: Floats, y: Floats) -> str:
    spots = np.unique(np.column_stack([x, y]).round(), axis=0)
    return f'<path class="dots {kind}" d="{"".join(f"M{a:g} {b:g}h0" for a, b in spots)}"/>'


def _grid(levels: Floats, heights: Floats) -> str:
    return "".join(
        f'<path class="grid" d="M{_LEFT} {y:.1f}h{_SPAN}"/>'
        + _text(_LEFT - 6, y + 4, f"{level:g}", "end")
        for level, y in zip(levels, heights, strict=True)
    )


def _image(shares: Floats, x: int, y: int, width: int, height: int) -> str:
    level: Pixels = (255 * np.sqrt(shares)).astype(np.uint8)
    png = cv2.imencode(".png", cv2.applyColorMap(level, cv2.COLORMAP_INFERNO))[1].tobytes()
    return (
        f'<image x="{x}" y="{y}" width="{width}" height="{height}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(png).decode()}"/>'
    )


def _shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    return name if len(name) <= longest else "…" + name[1 - longest :]


def _text(x: float, y: float, text: str, anchor: str, kind: str = "") -> str:
    style = f' class="{kind}"' if kind else ""
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{style}>{escape(text)}</text>'


def _figure(height: int, title: str, body: str) -> Markup:
    frame = f'viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(title)}"'
    return Markup(f"<svg {frame}>{_text(_LEFT, 16, title, 'start')}{body}</svg>")
