"""A recording's MaxN, events and bins, from its corrected frames."""

from functools import cached_property
from typing import Any

import numpy as np

from fincount.analysis.calibration import SeriesRules
from fincount.analysis.series import find_events, maxn_sample, supported_counts
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.bins import bin_edges
from fincount.core.clocks import iso_texts, timestamps
from fincount.results.records import Frames, RecordingInfo

type Record = dict[str, Any]
"""A row of a table, by column name. What is left out, or None, is empty."""


class Series:
    """The frames in time. A gap in the footage gets a blank sample, so nothing runs across it."""

    def __init__(
        self, frames: Frames, info: RecordingInfo, threshold: float, rules: SeriesRules
    ) -> None:
        self._frames, self._info, self._rules = frames, info, rules
        self.timed = info.duration_s is not None
        times = frames.time_s if self.timed else np.arange(len(frames), dtype=float)
        ends = np.maximum.accumulate(times + frames.span_s)
        gaps = (
            1 + np.flatnonzero(times[1:] > ends[:-1] + rules.gap_s) if self.timed else np.intp([])
        )

        def spaced(column: Any, blank: Any) -> Any:
            return np.insert(column, gaps, blank) if len(gaps) else column

        self.rows: Ints = spaced(np.arange(len(frames)), -1)
        self.times: Floats = spaced(times, ends[gaps - 1])
        self._spans: Floats = spaced(frames.span_s, 0)
        self._p_fish: Floats = spaced(frames.p_fish, np.nan)
        self._count: Floats = spaced(frames.count, np.nan)
        self._expected: Floats = spaced(frames.expected, np.nan)
        self._checked: Bools = spaced(frames.checked, False)
        self._stretch: Ints = spaced(frames.stretch, -1)
        self._read = np.isfinite(self._p_fish)
        self._above = self._p_fish >= threshold
        if np.isnan(self._count[self._read]).any():
            # The model only detects, and a few frames that a person counted are no summary.
            self._count = np.full(len(self.rows), np.nan)
        window = info.deployment
        self.extent = (
            (0.0, float(len(frames)))
            if info.duration_s is None
            else (window.start_s, min(info.duration_s, window.end_s or np.inf))
        )

    @cached_property
    def _steady(self) -> Floats:
        """The counts that can set MaxN. What a person said is never smoothed away."""
        if not self.timed or not len(self.rows):
            return self._count
        steady = supported_counts(self._count, self._checked)
        return np.where((self._stretch == 1) & (self._count > 0), np.fmax(steady, 1), steady)

    @cached_property
    def best_row(self) -> int | None:
        """The frame to show: that of MaxN, or else the likeliest to have a fish."""
        if not self._read.any():
            return None
        sample = self._maxn_sample(slice(None))
        if sample is None or not self._steady[sample]:
            sample = int(np.nanargmax(self._p_fish))
        return int(self.rows[sample])

    def summary(self) -> Record:
        info, frames = self._info, int(self._read.sum())
        record: Record = {
            "status": "failed" if not frames else "partial" if info.damage else "ok",
            "message": "; ".join(info.damage + info.notes),
            "duration_s": info.duration_s,
        }
        if not frames:
            return record
        record |= {"frames": frames, "fish_fraction": int(self._above.sum()) / frames}
        if (sample := self._maxn_sample(slice(None))) is not None:
            row = self.rows[sample]
            record |= self._counts(slice(None), sample) | {
                "maxn_raw": int(np.nanmax(self._count)),
                "maxn_file": info.files[self._frames.file[row]].name,
                "maxn_frame": int(self._frames.frame[row]),
            }
        if self.timed:
            events = self.event_samples
            record["analysed_s"] = float(self.analysed(np.array(self.extent))[0])
            record["first_fish_s"] = float(self.times[events[0, 0]]) if len(events) else None
        return record

    @cached_property
    def event_samples(self) -> Ints:
        """Rows (first, last) of the events."""
        if not self.timed or not self._read.any():
            return np.empty((0, 2), int)
        # Whatever gives a MaxN above 0 is an event, so that the two never disagree.
        steady = np.concatenate([[False], self._steady > 0, [False]])
        counted = (self._count > 0) & (steady[:-2] | steady[1:-1] | steady[2:])
        seen = (self._checked | (self._stretch == 1)) & self._above
        return find_events(self._above, self.times, self._rules, counted | seen, self._stretch == 0)

    def events(self) -> list[Record]:
        return [
            {"start_s": float(self.times[first]), "end_s": float(self.times[last])}
            | self._counts(slice(first, last + 1))
            for first, last in self.event_samples.tolist()
        ]

    def bins(self, bin_s: float) -> list[Record]:
        if not self.timed or not self._read.any():
            return []
        first, last = self.extent
        clock = self._info.clock
        edges = bin_edges(first, last, bin_s, clock)
        cuts = np.searchsorted(self.times, edges - 1e-6)
        stamps = iso_texts(timestamps(clock, edges)) if clock else [None] * len(edges)
        columns = edges.clip(first).tolist(), stamps, self.analysed(edges).tolist()
        return [
            {"start_s": start_s, "timestamp": stamp, "analysed_s": analysed_s}
            | self._counts(slice(low, high))
            for start_s, stamp, analysed_s, low, high in zip(*columns, cuts, cuts[1:], strict=False)
        ]

    def analysed(self, edges_s: Floats) -> Floats:
        """The seconds of footage that were read between each pair of edges."""
        sampled = self._spans > 0
        if not sampled.any():
            return np.zeros(len(edges_s) - 1)
        times, spans = self.times[sampled], self._spans[sampled]
        read = np.where(self._read[sampled], spans, 0)
        so_far = np.cumsum(read)
        knots = np.column_stack([times, times + spans]).ravel()
        totals = np.column_stack([so_far - read, so_far]).ravel()
        edges_s = edges_s.clip(*self.extent)
        return np.asarray(np.diff(np.interp(edges_s, np.maximum.accumulate(knots), totals)))

    def _maxn_sample(self, span: slice) -> int | None:
        steady = self._steady[span]
        if np.isnan(steady).all():
            return None
        return int(span.start or 0) + maxn_sample(steady, self._count[span], self._expected[span])

    def _counts(self, span: slice, sample: int | None = None) -> Record:
        if np.isnan(self._count[span]).all():
            return {}
        record: Record = {"mean_count": float(np.nanmean(self._expected[span], dtype=float))}
        sample = self._maxn_sample(span) if sample is None else sample
        if sample is not None:
            record["maxn"] = int(np.nanmax(self._steady[span]))
            record["maxn_time_s"] = float(self.times[sample]) if self.timed else None
        return record
