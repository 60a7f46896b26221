"""Bring a results folder's report, and the tables that rest on people's labels, up to date."""

from typing import Any

from fincount.core.system import replacing
from fincount.labels import store
from fincount.results.report.page import Checked, render_report
from fincount.results.results import Results
from fincount.results.store import Details
from fincount.results.tables import COLUMNS, write_records


def publish(results: Results) -> None:
    run, recordings = results.run, results.records("recordings")
    reviewed = (results.folder / store.FILE_NAME).is_file()
    checked = _write_checked_tables(results, recordings) if reviewed else Checked()
    page = render_report(
        title=results.footage.name,
        recordings=recordings,
        own_columns=[name for name in recordings[0] if name not in COLUMNS["recordings"]],
        events=results.records("events"),
        exhibits=Details(results.folder).exhibits(),
        cards=list({model.sha256: model.card for model in run.models.values()}.values()),
        checked=checked,
        fps=run.settings.fps,
        version=run.program_version,
    )
    with replacing(results.report) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _write_checked_tables(results: Results, recordings: list[dict[str, Any]]) -> Checked:
    from fincount.results.audit import Checks  # It needs SciPy, which a plain survey does not.

    checks = Checks(results, Details(results.folder).tracks())
    maxn, taxa = checks.confirmed()
    for row in recordings:
        row["maxn_confirmed"] = str(maxn.get(row["recording"], ""))
    design = checks.current_audit()
    counts = checks.audited(design) if design else []
    checked = Checked(taxa, audit_outdated=design is None and bool(checks.store.latest_audit()))
    if design and counts:
        site = next((name for name in recordings[0] if name.lower() == "site"), "")
        sites = {row["recording"]: row[site] for row in recordings if row.get(site)}
        estimates, model = (
            checks.estimates(design, counts, sites),
            checks.model_check(design, counts),
        )
        checked = Checked(taxa, estimates, len(design.draws), model)
    for name, records in [("recordings", recordings), ("taxa", taxa), ("audit", checked.estimates)]:
        write_records(results.folder / f"{name}.csv", records)
    return checked
