"""What the report shows of passage and lengths."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from markupsafe import Markup

from fincount.core.arrays import Floats
from fincount.results.corrected import RecordingView
from fincount.results.pooled import Pooled
from fincount.results.report.charts import Axis, Series, histogram, series_chart
from fincount.results.summary import Record

_HOUR_S = 3600


@dataclass(frozen=True)
class PassageSection:
    """`flow_s` is the time in which a school was counted by its flow, and `measured` the number
    of fish in the chart of lengths."""

    hours: list[Record]
    days: list[Record]
    audit: list[Record]
    flow_s: float
    charts: dict[str, Markup]
    measured: int
    lengths: dict[str, Markup]


def passage_section(pooled: Pooled) -> PassageSection:
    recordings, (hours, days) = pooled.view.recordings(), pooled.hours_and_days
    lengths = _lengths(recordings)
    return PassageSection(
        hours,
        days,
        pooled.passage_audit,
        sum(each.passage.flow_s for each in recordings),
        _hourly_charts(hours),
        len(lengths),
        {"lengths": histogram("fish by length, cm", 100 * lengths)} if len(lengths) else {},
    )


def _lengths(recordings: Sequence[RecordingView]) -> Floats:
    """Where passage is counted, only of the fish that passed."""
    own = [each.passage for each in recordings if each.passage.metres_per_unit]
    parts = [each.length_m[each.direction != 0] if each.gate else each.length_m for each in own]
    lengths = np.concatenate([np.empty(0), *parts])
    return lengths[np.isfinite(lengths)]


def _hourly_charts(hours: list[Record]) -> dict[str, Markup]:
    by_site, charts = defaultdict(list), {}
    for row in hours:
        by_site[row["recording"] or row["site"]].append(row)
    for site, rows in by_site.items():
        if len(rows) < 2:
            continue
        days = [datetime.fromisoformat(row["date"]) for row in rows if row["date"]]
        places = np.array([row["hour"] * _HOUR_S for row in rows], float)
        if days:
            places += [(day - days[0]).total_seconds() for day in days]
        figures = (np.array([row[f"expanded_{n}"] for row in rows]) for n in ("net", "low", "high"))
        axis = Axis(places[0], places[-1] + _HOUR_S, days[0] if days else None)
        series = Series(axis, places, np.full(len(rows), _HOUR_S), *figures)
        title = f"{site}: " * bool(site) + "net fish upstream in each hour, expanded"
        charts[f"{site} passage".strip()] = series_chart(title, series)
    return charts
