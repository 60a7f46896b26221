"""Bring a results folder's report up to date with its tables."""

from fincount.core.system import replacing
from fincount.pipeline.pictures import read_exhibits
from fincount.pipeline.results import Results
from fincount.pipeline.tables import COLUMNS
from fincount.report.page import render_report


def publish(results: Results) -> None:
    run, recordings = results.run, results.records("recordings")
    page = render_report(
        title=results.footage.name,
        recordings=recordings,
        own_columns=[name for name in recordings[0] if name not in COLUMNS["recordings"]],
        events=results.records("events"),
        exhibits=read_exhibits(results),
        cards=list({model.sha256: model.card for model in run.models.values()}.values()),
        fps=run.settings.fps,
        version=run.program_version,
    )
    with replacing(results.report) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
