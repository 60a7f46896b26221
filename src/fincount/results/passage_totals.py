"""Passage by hour and by day for each site, with part-sampled hours expanded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fincount.analysis.expansion import Expanded, expand
from fincount.results.sites import sites_of
from fincount.results.summary import Record

if TYPE_CHECKING:
    import pandas as pd

    from fincount.results.corrected import RecordingView

_COUNTS = ["minutes_sampled", "upstream", "downstream"]


def hours_and_days(recordings: Sequence[RecordingView]) -> tuple[list[Record], list[Record]]:
    """The rows of passage_hours.csv and passage_days.csv. An hour that was not sampled has none.

    A recording without a clock cannot be pooled, so it stands alone, with hours from its start.
    """
    minutes = [
        _minutes(recording, site)
        for recording, site in zip(recordings, sites_of(recordings), strict=True)
        if recording.passage.gate
    ]
    if not minutes:
        return [], []
    import pandas as pd

    keys = ["site", "recording", "instant", "date", "hour"]
    by_minute = pd.concat(minutes).groupby([*keys, "minute"])[_COUNTS].sum()
    # Sonars on both banks watch the same minutes.
    by_minute["minutes_sampled"] = by_minute["minutes_sampled"].clip(upper=1)
    hours, days = [], []
    for _, own in by_minute.groupby(keys).sum().reset_index().groupby(keys[:2]):
        share = (own["minutes_sampled"] / 60).round(9).clip(1e-9).to_numpy()
        counts = own["upstream"].to_numpy(), own["downstream"].to_numpy()
        expanded = expand(own["instant"].to_numpy(), share, *counts)
        hours += _rows(own.drop(columns="instant"), expanded)
        by_day = own.groupby(["site", "recording", "date"])
        day = by_day.agg(hours_sampled=("hour", "size")).join(by_day[_COUNTS].sum()).reset_index()
        days += _rows(day, expanded.summed(by_day.ngroup().to_numpy()))
    return hours, days


def _minutes(recording: RecordingView, site: str) -> pd.DataFrame:
    import pandas as pd

    tally = recording.passage.bins(60)
    table = pd.DataFrame({"site": site, "minutes_sampled": tally.analysed_s / 60})
    table = table.assign(upstream=tally.upstream, downstream=tally.downstream)
    if recording.info.clock is None:
        hour, minute = np.divmod(table.index.to_numpy(), 60)
        table = table.assign(recording=recording.name, date="", hour=hour, instant=hour)
    else:
        text = pd.Series(tally.timestamp, dtype="str")
        hour, minute = text.str[11:13].astype(int), text.str[14:16].astype(int)
        # Counted in UTC, since an hour of the wall clock comes twice when summer time ends.
        elapsed = pd.to_datetime(text, utc=True) - pd.Timestamp(0, tz="UTC")
        instant = (elapsed // pd.Timedelta(minutes=1) - minute) // 60
        table = table.assign(recording="", date=text.str[:10], hour=hour, instant=instant)
    return table.assign(minute=minute)[tally.analysed_s > 0]


def _rows(table: pd.DataFrame, expanded: Expanded) -> list[Record]:
    up, down = (table[name].round().astype(int) for name in _COUNTS[1:])
    low, high = expanded.interval()
    table = table.assign(minutes_sampled=table["minutes_sampled"].round(2))
    table = table.assign(upstream=up, downstream=down, net=up - down)
    table = table.assign(expanded_net=expanded.net, expanded_low=low, expanded_high=high)
    table = table.round(dict.fromkeys(table.columns[-3:], 1))
    return list(table.to_dict("records"))
