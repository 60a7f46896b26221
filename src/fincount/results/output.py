"""Write what people and other programs read: the tables, run.json and the report."""

from collections.abc import Callable
from contextlib import ExitStack

from fincount.results import run_info, store
from fincount.results.csv_files import CsvFile, write_records
from fincount.results.learning.decoding import look_at_tracks, observe_labelled_frames
from fincount.results.pooled import POOLED_TABLES, Pooled
from fincount.results.report.page import render_report
from fincount.results.tables import TABLES
from fincount.results.view import SurveyView
from fincount.results.writing import put_in_place, writing_outputs

REPORT = "report.html"
FILE_NAMES = {REPORT, run_info.FILE_NAME, *(f"{name}.csv" for name in [*TABLES, *POOLED_TABLES])}


def write_outputs(view: SurveyView, check: Callable[[], None] = lambda: None) -> None:
    """Bring a folder's files up to date with the view: all of them, or with an error none.

    If the view is of a new survey, that survey takes the old one's place in the same step. `check`
    is called now and then, and may raise to give up.
    """
    place = view.folder / store.FILE_NAME
    if view.is_outdated():
        view = SurveyView(view.folder, writable=True)
    observe_labelled_frames(view, check)
    if not view.defers:
        look_at_tracks(view, check)
    view.catch_up(check)
    with writing_outputs(view.folder) as drafts:
        if view.is_outdated():
            view = SurveyView(view.folder, writable=True)
        recordings = view.recordings()
        with ExitStack() as stack:
            files = {
                name: stack.enter_context(
                    CsvFile(drafts / f"{name}.csv", table.columns(recordings))
                )
                for name, table in TABLES.items()
            }
            # Recording by recording, so that each one's raw output is read once.
            for recording in recordings:
                for name, table in TABLES.items():
                    check()
                    files[name].add(table.block(recording))
                recording.picture()
        for name, table in TABLES.items():
            if table.needs and not files[table.needs].rows:
                (drafts / f"{name}.csv").unlink()
        pooled = Pooled(view)
        for name in POOLED_TABLES:
            rows, columns = pooled.table(name)
            if rows:
                write_records(drafts / f"{name}.csv", rows, columns)
        report = render_report(pooled)
        (drafts / REPORT).write_text(report, encoding="utf-8", errors="backslashreplace")
        (drafts / run_info.FILE_NAME).write_bytes(view.run.as_json())
        put_in_place(drafts, None if view.store.path == place else (view.store.path, place))
