"""Fill the report's template."""

import base64
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fincount.core.durations import clock_text
from fincount.model.card import Card

Records = list[dict[str, str]]


class Exhibit(NamedTuple):
    """A recording's charts as SVG, and its best frame as a JPEG."""

    chart: str
    strip: str
    jpeg: bytes
    caption: str


@dataclass(frozen=True)
class Checked:
    """What review has added: rows of taxa.csv and audit.csv, and the model's measured error."""

    taxa: list[dict[str, Any]] = field(default_factory=list)
    estimates: list[dict[str, Any]] = field(default_factory=list)
    audit_size: int = 0
    model: dict[str, float] | None = None
    audit_outdated: bool = False


def render_report(
    *,
    title: str,
    recordings: Records,
    own_columns: list[str],
    events: Records,
    exhibits: dict[str, Exhibit],
    cards: list[Card],
    checked: Checked,
    fps: float,
    version: str,
) -> str:
    events_of = defaultdict(list)
    for event in events:
        events_of[event["recording"]].append(event)
    environment = Environment(
        loader=PackageLoader("fincount.results.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clock": lambda seconds: "" if seconds == "" else clock_text(float(seconds)),
        "decimals": lambda value: "" if value in ("", None) else f"{float(value):.2f}",
        "percent": lambda share: "" if share in ("", None) else f"{float(share):.0%}",
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    return environment.get_template("report.html").render(
        title=title,
        recordings=recordings,
        own_columns=own_columns,
        events_of=events_of,
        exhibits=exhibits,
        cards=cards,
        checked=checked,
        any_confirmed=any(row["maxn_confirmed"] for row in recordings),
        fps=fps,
        version=version,
        analysed_s=sum(float(row["analysed_s"] or 0) for row in recordings),
        frames=sum(int(row["frames"] or 0) for row in recordings),
        event_count=len(events),
        event_s=sum(float(event["end_s"]) - float(event["start_s"]) + 1 / fps for event in events),
        largest=max((int(row["maxn"]) for row in recordings if row["maxn"]), default=None),
        troubled=[row for row in recordings if row["status"] != "ok"],
    )
