"""Keep a results folder up to date in the background, while a person works on it."""

import logging
import threading
from collections.abc import Callable

from fincount.core.errors import FincountError
from fincount.results.learning.decoding import look_at_tracks
from fincount.results.output import write_outputs
from fincount.results.view import SurveyView

_QUIET_S, _RETRY_S = 1.0, 10.0
# Up to this many frames, a whole survey is scored again as quickly as a click is answered.
_SMALL_SURVEY = 10_000


class _Superseded(Exception):
    pass


class Updater:
    """After each edit it scores the survey again, and when the edits pause it writes the files.

    `problem` says why they are behind, such as a table that is open in a spreadsheet. It goes on
    trying until they are not.
    """

    def __init__(self, view: SurveyView) -> None:
        self.view, self.problem = view, ""
        fps = view.run.settings.fps
        frames = sum(max(fps * (each.duration_s or 0), len(each.files)) for each in view.infos)
        view.defers = frames > _SMALL_SURVEY
        self._writing, self._wake = threading.Lock(), threading.Event()
        self._edits = self._written = self._named = 0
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
        if self.view.defers and self.view.learner.names and self._named != self._edits:
            logging.getLogger("fincount").warning(
                "Some fish may still lack a suggested name. To finish, run: fincount adapt %s",
                self.view.folder,
            )

    def _write(self, check: Callable[[], None]) -> None:
        with self._writing:
            if (edits := self._edits) != self._written:
                write_outputs(self.view, check)
                self._written, self.problem = edits, ""

    def _follow(self) -> None:
        while not self._closed:
            self._wake.wait(_RETRY_S if self.problem else None)
            self._wake.clear()
            try:
                self._update()
            except _Superseded:
                continue
            except FincountError as error:
                if self.problem != str(error) and not self._closed:
                    logging.getLogger("fincount").warning("%s", error)
                self.problem = str(error)

    def _update(self) -> None:
        def give_way(pause_s: float = 0) -> None:
            if self._closed or self._wake.wait(pause_s):
                raise _Superseded

        # The recording on screen is asked for first, and should have the processor to itself.
        give_way(_QUIET_S / 3)
        self.view.catch_up(give_way)
        give_way(_QUIET_S)
        self._write(lambda: None if self._closed else give_way())
        if self.view.defers:
            # It can take as long as the survey did, so the tables have not waited for it.
            edits, crops = self._edits, self.view.learner.crops.versions
            before = crops.total()
            look_at_tracks(self.view, give_way)
            if crops.total() != before:
                self.changed()
            self._named = edits
