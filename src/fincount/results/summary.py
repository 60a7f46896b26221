"""A recording's MaxN, events, bins and figures, from its samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fincount.analysis.series import find_events, maxn_sample, supported_counts
from fincount.core.arrays import Floats
from fincount.core.clocks import iso_texts, timestamps
from fincount.core.errors import FincountError
from fincount.results.report.charts import Series, count_chart, range_strip
from fincount.results.report.page import Exhibit
from fincount.surveying.jobs import Figures
from fincount.surveying.recording import Counted, Row

Record = dict[str, Any]
_GAP_S = 1.0
_MANY_RECORDINGS = 150


@dataclass(frozen=True)
class Summary:
    """Records by column name. `best` is the row to show: MaxN, or else the likeliest fish."""

    recording: Record
    events: list[Record]
    bins: list[Record]
    series: Series | None = None
    best: Row | None = None


def summarise(counted: Counted, threshold: float, bin_s: float) -> Summary:
    read = [row for row in counted.rows if row.sample.figures]
    record: Record = {
        "status": "failed" if not read else "partial" if counted.damage else "ok",
        "message": "; ".join(counted.damage + counted.notes),
        "duration_s": counted.duration_s,
    }
    if not read:
        return Summary(record, [], [])
    track = _Samples(counted)
    above = track.p_fish >= threshold
    best = track.maxn_row(slice(None))
    record |= {
        "frames": len(read),
        "fish_fraction": above.sum() / len(read),
        **track.counts(slice(None)),
        "maxn_raw": best and int(np.nanmax(track.count)),
        "maxn_file": best and best.file,
        "maxn_frame": best and best.frame,
    }
    events, bins = [], []
    if counted.duration_s is not None:
        ends = track.times + track.spans
        for first, last in find_events(above, track.times):
            span = {"start_s": track.times[first], "end_s": track.times[last]}
            events.append(span | track.counts(slice(first, last + 1)))
        record["analysed_s"] = track.analysed(np.array([0, np.nanmax(ends)]))[0]
        record["first_fish_s"] = events[0]["start_s"] if events else None
        bins = _bins(counted, track, bin_s)
    series = Series(
        track.times,
        track.p_fish if best is None else track.count,
        track.low,
        track.high,
        [(event["start_s"], event["end_s"]) for event in events],
        track.extent_s,
        timed=counted.duration_s is not None,
        counts=best is not None,
    )
    shown = best if best and record["maxn"] else track.rows[int(np.nanargmax(track.p_fish))]
    return Summary(record, events, bins, series, shown)


def make_exhibit(counted: Counted, summary: Summary, recordings: int) -> Exhibit | None:
    series, best = summary.series, summary.best
    if series is None or best is None:
        return None
    strip = ""
    if counted.recording.kind == "sonar":
        found = [(row.time_s, np.hypot(*row.sample.points.T[:2])) for row in counted.rows]
        times = np.concatenate([np.full(len(ranges), time_s) for time_s, ranges in found])
        ranges = np.concatenate([ranges for _, ranges in found])
        strip = range_strip(times, ranges, series.extent, series.places[np.isfinite(series.values)])
    try:
        jpeg = best.draw(400 if recordings > _MANY_RECORDINGS else 720)
    except FincountError:
        jpeg = b""  # The counts stand without their picture.
    frame = "" if counted.recording.kind == "still" else f", frame {best.frame}"
    return Exhibit(count_chart(series), strip, jpeg, best.file.rpartition("/")[2] + frame)


class _Samples:
    """The rows as arrays. A gap in the footage gets a blank sample, so nothing runs across it."""

    def __init__(self, counted: Counted) -> None:
        self.rows: list[Row | None] = []
        places = []
        end = None
        for number, row in enumerate(counted.rows):
            time = number if row.time_s is None else row.time_s
            if row.time_s is not None and end is not None and time > end + _GAP_S:
                self.rows.append(None)
                places.append((end, 0.0))
            self.rows.append(row)
            places.append((time, row.span_s))
            end = time + row.span_s
        self.times, self.spans = np.array(places).T
        blank = (None,) * len(Figures._fields)
        figures = np.array([(row and row.sample.figures) or blank for row in self.rows], float)
        self.p_fish, self.count, self.expected, self.low, self.high, _ = figures.T
        window = counted.deployment
        if counted.duration_s is None:
            self.smooth, self.extent_s = self.count, (0.0, float(len(self.rows)))
        else:
            self.smooth = supported_counts(self.count)
            self.extent_s = window.start_s, min(counted.duration_s, window.end_s or np.inf)

    def maxn_row(self, span: slice) -> Row | None:
        if np.isnan(self.smooth[span]).all():
            return None
        return self.rows[span][
            maxn_sample(self.smooth[span], self.count[span], self.expected[span])
        ]

    def counts(self, span: slice) -> Record:
        if np.isnan(self.count[span]).all():
            return {}
        row = self.maxn_row(span)
        return {
            "maxn": row and int(np.nanmax(self.smooth[span])),
            "maxn_time_s": row and row.time_s,
            "mean_count": np.nanmean(self.expected[span]),
        }

    def analysed(self, edges_s: Floats) -> Floats:
        """The seconds of footage that were read between each pair of edges."""
        spans = np.where(np.isnan(self.p_fish), 0, self.spans)
        so_far = np.cumsum(spans)
        knots = np.column_stack([self.times, self.times + self.spans]).ravel()
        totals = np.column_stack([so_far - spans, so_far]).ravel()
        edges_s = edges_s.clip(*self.extent_s)
        return np.asarray(np.diff(np.interp(edges_s, np.maximum.accumulate(knots), totals)))


def _bins(counted: Counted, track: _Samples, bin_s: float) -> list[Record]:
    first, last = track.extent_s
    edges = first + bin_s * np.arange(max(1, np.ceil((last - first) / bin_s - 1e-6)) + 1)
    cuts = np.searchsorted(track.times, edges - 1e-6)
    bins, clock = [], counted.deployment.clock(counted.started_at)
    for start_s, analysed_s, low, high in zip(
        edges, track.analysed(edges), cuts, cuts[1:], strict=False
    ):
        place = {"start_s": start_s, "timestamp": iso_texts(timestamps(clock, np.r_[start_s]))[0]}
        bins.append(place | {"analysed_s": analysed_s} | track.counts(slice(low, high)))
    return bins
