"""Write what people and other programs read: the tables, run.json and the report."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

from fincount.core.errors import FincountError
from fincount.results import run_info, store
from fincount.results.audit import Audit
from fincount.results.csv_files import CsvFile, write_records
from fincount.results.report.contents import render_report
from fincount.results.tables import TABLES
from fincount.results.view import SurveyView
from fincount.results.writing import put_in_place, writing_outputs

REPORT = "report.html"
FILE_NAMES = {REPORT, run_info.FILE_NAME, *(f"{name}.csv" for name in [*TABLES, "audit", "sites"])}
_QUIET_S, _RETRY_S = 1.0, 10.0


def write_outputs(view: SurveyView, check: Callable[[], None] = lambda: None) -> None:
    """Bring a folder's files up to date with the view: all of them, or with an error none.

    If the view is of a new survey, that survey takes the old one's place in the same step. `check`
    is called now and then, and may raise to give up.
    """
    place = view.folder / store.FILE_NAME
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
        for name, table in TABLES.items():
            if table.optional and not files[name].rows:
                (drafts / f"{name}.csv").unlink()
        audit = Audit(view)
        write_records(drafts / "audit.csv", audit.estimates())
        report = render_report(view, audit)
        (drafts / REPORT).write_text(report, encoding="utf-8", errors="backslashreplace")
        (drafts / run_info.FILE_NAME).write_bytes(view.run.as_json())
        put_in_place(drafts, None if view.store.path == place else (view.store.path, place))


class _Superseded(Exception):
    pass


class Updater:
    """Keeps a folder's files up to date in the background, whenever the edits pause.

    `problem` says why they are behind, such as a table that is open in a spreadsheet. It goes on
    trying until they are not.
    """

    def __init__(self, view: SurveyView) -> None:
        self.view, self.problem = view, ""
        self._writing, self._wake = threading.Lock(), threading.Event()
        self._edits = self._written = 0
        self._closed = False
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    @property
    def behind(self) -> bool:
        return self._written != self._edits

    def changed(self) -> None:
        self._edits += 1
        self._wake.set()

    def flush(self) -> None:
        """Write now, if anything has changed. It raises if the files cannot be written."""
        self._write(lambda: None)

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join()
        self.flush()

    def _write(self, check: Callable[[], None]) -> None:
        with self._writing:
            if (edits := self._edits) != self._written:
                write_outputs(self.view, check)
                self._written, self.problem = edits, ""

    def _follow(self) -> None:
        def give_way() -> None:
            if self._wake.is_set() and not self._closed:
                raise _Superseded

        while not self._closed:
            self._wake.wait(_RETRY_S if self.problem else None)
            while not self._closed and self._wake.is_set():
                self._wake.clear()
                if not self._closed:
                    self._wake.wait(_QUIET_S)
            try:
                self._write(give_way)
            except _Superseded:
                continue
            except FincountError as error:
                if self.problem != str(error) and not self._closed:
                    logging.getLogger("fincount").warning("%s", error)
                self.problem = str(error)
