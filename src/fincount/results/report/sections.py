"""What the report shows of each recording and each site."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from fincount.core.names import fold
from fincount.results.maxn_queue import maxn_checked
from fincount.results.pictures import Figure
from fincount.results.records import NO_SAMPLE
from fincount.results.report.charts import (
    Axis,
    Bar,
    Series,
    comparison_chart,
    range_strip,
    series_chart,
)
from fincount.results.sites import by_site, site_bins
from fincount.results.summary import Record

if TYPE_CHECKING:
    from fincount.results.corrected import RecordingView

NO_SITE = "no site given"
_FULLEST_STILLS = 12
_CHARTED_TAXA = 8


@dataclass(frozen=True)
class Section:
    """A recording. `stills` are the fullest, with their counts, and `unread` the files of which
    nothing was read. `area_m2` is the least and most that raw sonar covered."""

    recording: RecordingView
    site: str
    columns: dict[str, str]
    maxn_checked: str
    charts: dict[str, Markup]
    figure: Figure | None
    stills: list[tuple[str, int]]
    unread: list[str]
    area_m2: tuple[float, float] | None
    fish_per_m2: float | None


def recording_section(recording: RecordingView, site: str) -> Section:
    frames, info = recording.frames, recording.info
    names = [file.name for file in info.files]
    covered = frames[frames.read & (frames.area_m2 > 0)]
    density = float(np.mean(covered.expected / covered.area_m2)) if len(covered) else np.nan
    fullest = np.argsort(-frames.count, kind="stable")[:_FULLEST_STILLS]
    fullest = fullest[frames.count[fullest] > 0] if info.traits.file_is_frame else fullest[:0]
    # Files outside the soak window have no rows, and nothing is wrong with them.
    failed = set(frames.file.tolist()) - set(frames.file[frames.read].tolist())
    failed |= {number for number, file in enumerate(info.files) if not file.content}
    return Section(
        recording,
        site,
        {t: cell for t, cell in info.deployment.columns.items() if cell and fold(t) != "site"},
        maxn_checked(recording),
        _charts(recording) if frames.read.any() else {},
        recording.picture(),
        [(names[frames.file[row]], int(frames.count[row])) for row in fullest],
        [names[number] for number in sorted(failed)] if len(names) > 1 else [],
        (float(covered.area_m2.min()), float(covered.area_m2.max())) if len(covered) else None,
        density if np.isfinite(density) else None,
    )


def _charts(recording: RecordingView) -> dict[str, Markup]:
    frames, info = recording.frames, recording.info
    counts = bool(np.isfinite(frames.count[frames.read]).all())
    if recording.timed:
        axis, places = Axis(*recording.extent), frames.time_s
        # A frame that was labelled between two samples holds until the next.
        spans = np.where(
            frames.sample == NO_SAMPLE, np.diff(places, append=axis.last), frames.span_s
        )
    else:
        names = [info.files[file].name.rpartition("/")[2] for file in frames.file]
        axis, places = Axis(*recording.extent, names=names), np.arange(len(frames), dtype=float)
        spans = np.ones(len(frames))
    blank = np.full(len(frames), np.nan)
    values = (frames.count, frames.count_low, frames.count_high)
    series = Series(axis, places, spans, *(values if counts else (frames.p_fish, blank, blank)))
    step_s = 1 / recording.survey.run.settings.fps
    events = [(event["start_s"], event["end_s"] + step_s) for event in recording.events]
    title = "fish in frame" if counts else "probability of fish"
    charts = {"counts": series_chart(title, series, events, frames.checked & (frames.stretch < 0))}
    if recording.passage.has_ranges and len(fish := recording.fish):
        ranges_m = recording.passage.ranges_m(fish.xy)
        charts["ranges"] = range_strip(series, places[recording.frame_of], ranges_m)
    return charts


def site_charts(recordings: Sequence[RecordingView], rows: list[Record]) -> dict[str, Markup]:
    """Sites side by side, from the rows of sites.csv."""
    groups, charts = by_site(recordings), {}
    whole = [row for row in rows if "taxon" not in row]
    if not any(row["mean_maxn"] is not None for row in whole):
        return {}
    dots = {
        site: [maxn for each in own if (maxn := each.summary.get("maxn")) is not None]
        for site, own in groups.items()
    }
    bars = [_maxn_bar(row, dots[row["site"]]) for row in whole]
    charts["MaxN by site"] = comparison_chart(
        "mean MaxN ± standard error; dots are recordings", bars
    )
    bars = [Bar(row["site"] or NO_SITE, row["mean_count"]) for row in whole]
    charts["mean count by site"] = comparison_chart("mean count per frame", bars)
    if any(row["audit_mean_count"] is not None for row in whole):
        names = "audit_mean_count", "audit_low", "audit_high"
        bars = [Bar(row["site"] or NO_SITE, *(row[name] for name in names)) for row in whole]
        charts["audit by site"] = comparison_chart(
            "audited mean count, with its 95% interval", bars
        )
    by_taxon: dict[str, list[Record]] = {}
    for row in rows[len(whole) :]:
        by_taxon.setdefault(row["taxon"], []).append(row)
    commonest = sorted(by_taxon, key=lambda t: -sum(row["mean_maxn"] or 0 for row in by_taxon[t]))
    for taxon in commonest[:_CHARTED_TAXA]:
        bars = [_maxn_bar(row) for row in by_taxon[taxon]]
        charts[f"{taxon} by site"] = comparison_chart(
            f"{taxon}: mean MaxN, suggestions included", bars
        )
    return charts


def _maxn_bar(row: Record, dots: Sequence[float] = ()) -> Bar:
    mean, error = row["mean_maxn"], row["mean_maxn_se"]
    low, high = (None, None) if error is None else (max(0, mean - error), mean + error)
    return Bar(row["site"] or NO_SITE, mean, low, high, dots)


def site_series(recordings: Sequence[RecordingView], bin_s: float) -> dict[str, Markup]:
    """Each site's recordings as one series on the clock."""
    pooled: dict[str, list[Record]] = {}
    for row in site_bins(recordings):
        pooled.setdefault(row["site"] or NO_SITE, []).append(row)
    charts = {}
    for site, rows in pooled.items():
        values = np.array([row["mean_count"] for row in rows], float)
        if len(rows) < 2 or np.isnan(values).all():
            continue
        walls = [datetime.fromisoformat(row["timestamp"]).replace(tzinfo=None) for row in rows]
        midnight = datetime.combine(min(walls), time())
        places = np.array([(wall - midnight).total_seconds() for wall in walls])
        order, blank = np.argsort(places, kind="stable"), np.full(len(rows), np.nan)
        axis = Axis(places.min(), places.max() + bin_s, midnight)
        series = Series(axis, places[order], np.full(len(rows), bin_s), values[order], blank, blank)
        title = f"{site}: mean count, from {midnight.day} {midnight:%b %Y}"
        charts[f"{site} over time"] = series_chart(title, series)
    return charts
