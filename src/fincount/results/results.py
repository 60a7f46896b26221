"""A survey's results, as DataFrames."""

from pathlib import Path
from typing import TYPE_CHECKING

from fincount.core.errors import FincountError
from fincount.core.names import some_of
from fincount.core.system import PathName
from fincount.results.csv_files import texts_of
from fincount.results.plot import plot_counts, plot_maxn
from fincount.results.run_info import RunInfo
from fincount.results.view import SurveyView

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHOWN = ["recording", "status", "analysed_s", "frames", "maxn", "mean_count"]


def open_results(folder: PathName) -> Results:
    """Open a survey's results folder without changing anything in it.

    >>> results = open_results("results")
    >>> results.recordings["maxn"].tolist()
    [3, 1]
    """
    return folder if isinstance(folder, Results) else Results(folder)


class _Table:
    """The table of the same name as the attribute, made when it is first used."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, results: Results, owner: type) -> pd.DataFrame:
        if results is None:
            return self  # As help() and other tools expect of a class's attribute.
        table = results.__dict__[self._name] = results.table(self._name)
        return table


class Results:
    """A survey's results, with people's corrections. Opening them changes nothing on disk.

    Each table is a DataFrame with the name and columns of its CSV file. It is made from the store
    when it is first used, so editing those files has no effect on it.

    >>> open_results("results").sites[["site", "mean_maxn"]]
        site  mean_maxn
    0  North        3.0
    1  South        1.0
    """

    def __init__(self, folder: PathName) -> None:
        self.folder = Path(folder).absolute()
        self.report, self._view = self.folder / "report.html", SurveyView(self.folder)

    def __fspath__(self) -> str:
        """It stands for its folder, so it can be given wherever a results folder is taken."""
        return str(self.folder)

    def __repr__(self) -> str:
        import pandas as pd

        rows = [recording.summary for recording in self.view.recordings()]
        table = pd.DataFrame(rows, columns=_SHOWN).astype({"frames": "Int64", "maxn": "Int64"})
        title = f"Results in {self.folder}: {len(rows):,} recording{'s' * (len(rows) != 1)}"
        return f"{title}\n{table.round(2).to_string(index=False, max_rows=12)}"

    def plot(self, recording: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw each recording's MaxN, and return Matplotlib's axes.

        For a `recording`, or if there is only one, draw its count over time with the interval.

        >>> ax = open_results("results").plot("north.mp4")
        """
        named = {each.name: each for each in self.view.recordings()}
        if recording is not None and recording not in named:
            raise FincountError(f"the recordings are {some_of(list(named))}, and not {recording!r}")
        if recording is None and len(named) > 1:
            return plot_maxn(list(named.values()), ax)
        return plot_counts(named[recording or next(iter(named))], ax)

    @property
    def view(self) -> SurveyView:
        """The corrected view of the survey that is in the folder now."""
        if self._view.is_outdated():
            self._view = SurveyView(self.folder)
        return self._view

    @property
    def run(self) -> RunInfo:
        return self._view.run

    @property
    def footage(self) -> Path:
        """Where the footage is now: beside the results if they were moved together."""
        return self._view.footage

    recordings, frames, bins, events = _Table(), _Table(), _Table(), _Table()
    points, tracks, taxa, sites, site_bins = _Table(), _Table(), _Table(), _Table(), _Table()
    passage, crossings, passage_hours, passage_days = _Table(), _Table(), _Table(), _Table()
    audit, audit_frames, passage_audit = _Table(), _Table(), _Table()

    def table(self, name: str) -> pd.DataFrame:
        """A table as it is now, with any corrections made since the results were opened.

        >>> open_results("results").table("events")["maxn"].tolist()
        [3, 1]
        """
        from fincount.results.dataframes import dataframe

        return dataframe(self.view, name)

    def records(self, name: str) -> list[dict[str, str]]:
        """A small table as text, without the time that importing pandas takes."""
        return texts_of(name, self.view.recordings())
