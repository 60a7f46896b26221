"""The tables that pool recordings: sites, audits, and passage by hour and day."""

from collections.abc import Callable
from functools import cached_property

from fincount.results.audit import Audit
from fincount.results.passage_audit import PassageAudit
from fincount.results.passage_totals import hours_and_days
from fincount.results.sites import SITE_COLUMNS, site_bins, site_rows
from fincount.results.summary import Record
from fincount.results.view import SurveyView


class Pooled:
    """What these tables and the report share, worked out once."""

    def __init__(self, view: SurveyView) -> None:
        self.view, self.audit = view, Audit(view)

    @cached_property
    def sites(self) -> list[Record]:
        return site_rows(self.view.recordings(), self.audit)

    @cached_property
    def hours_and_days(self) -> tuple[list[Record], list[Record]]:
        return hours_and_days(self.view.recordings())

    @cached_property
    def passage_audit(self) -> list[Record]:
        return PassageAudit(self.view).estimates()

    def table(self, name: str) -> tuple[list[Record], list[str]]:
        """Its rows and its columns."""
        rows = POOLED_TABLES[name](self)
        return rows, SITE_COLUMNS if name == "sites" else list(rows[0] if rows else ())


POOLED_TABLES: dict[str, Callable[[Pooled], list[Record]]] = {
    "audit": lambda pooled: pooled.audit.estimates(),
    "audit_frames": lambda pooled: pooled.audit.frame_rows(),
    "sites": lambda pooled: pooled.sites,
    "site_bins": lambda pooled: site_bins(pooled.view.recordings()),
    "passage_hours": lambda pooled: pooled.hours_and_days[0],
    "passage_days": lambda pooled: pooled.hours_and_days[1],
    "passage_audit": lambda pooled: pooled.passage_audit,
}
