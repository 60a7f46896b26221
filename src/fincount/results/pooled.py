"""The tables that pool recordings: sites, audits, and passage by hour and day."""

from collections.abc import Callable
from functools import cached_property

from fincount.results.audit import Audit
from fincount.results.report.passage import PassageSection, passage_section
from fincount.results.sites import SITE_COLUMNS, site_bins, site_rows
from fincount.results.summary import Record
from fincount.results.view import SurveyView


class Pooled:
    """What several of these tables and the report share, worked out once."""

    def __init__(self, view: SurveyView) -> None:
        self.view, self.audit = view, Audit(view)

    @cached_property
    def passage(self) -> PassageSection:
        return passage_section(self.view)

    def table(self, name: str) -> tuple[list[Record], list[str]]:
        """Its rows and its columns."""
        rows = POOLED_TABLES[name](self)
        return rows, SITE_COLUMNS if name == "sites" else list(rows[0] if rows else ())


POOLED_TABLES: dict[str, Callable[[Pooled], list[Record]]] = {
    "audit": lambda pooled: pooled.audit.estimates(),
    "audit_frames": lambda pooled: pooled.audit.frame_rows(),
    "sites": lambda pooled: site_rows(pooled.view.recordings(), pooled.audit),
    "site_bins": lambda pooled: site_bins(pooled.view.recordings()),
    "passage_hours": lambda pooled: pooled.passage.hours,
    "passage_days": lambda pooled: pooled.passage.days,
    "passage_audit": lambda pooled: pooled.passage.audit,
}
