"""Fill the report's template from the corrected view."""

import base64
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fincount.core.durations import clock_text
from fincount.results.pooled import Pooled
from fincount.results.report.methods import methods_of
from fincount.results.report.passage import passage_section
from fincount.results.report.sections import recording_section, site_charts, site_series
from fincount.results.sites import sites_of


def render_report(pooled: Pooled) -> str:
    view, audit, sites = pooled.view, pooled.audit, pooled.sites
    recordings = view.recordings()
    sections = list(map(recording_section, recordings, sites_of(recordings), strict=True))
    rows = [each.summary for each in recordings]
    timed = [row for row in rows if row.get("analysed_s")]
    checks = audit.model_checks() if audit.estimates() else []
    return (
        _environment()
        .get_template("report.html")
        .render(
            title=view.footage.name,
            sections=sections,
            frames=sum(row.get("frames", 0) for row in rows),
            analysed_s=sum(row["analysed_s"] for row in timed),
            event_s=sum(
                event["end_s"] - event["start_s"] + 1 / view.run.settings.fps
                for each in recordings
                for event in each.events
            ),
            largest=max((row["maxn"] for row in rows if row.get("maxn") is not None), default=None),
            set_aside=view.set_aside(),
            audit=audit,
            estimates=audit.estimates(),
            checks=checks,
            trusted=audit.complete
            and all(each.error is not None and not each.learned for each in checks),
            passage=passage_section(pooled),
            upstream=view.run.settings.upstream,
            sites=sites,
            site_charts=site_charts(recordings, sites),
            site_series=site_series(recordings, view.run.settings.bin_s),
            cards=list({each.model.sha256: each.model.card for each in recordings}.values()),
            methods=methods_of(view, audit),
            version=view.run.program_version,
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fincount.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clock": clock_text,
        "decimals": "{:.2f}".format,
        "figure": lambda value: f"{value:,.0f}" if value >= 100 else f"{value:.3g}",
        "whole": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    return environment
