"""A survey's results, as DataFrames."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fincount.core.clocks import parse_zone
from fincount.core.errors import FincountError
from fincount.core.names import some_of
from fincount.core.system import PathName
from fincount.results.audit import Audit
from fincount.results.csv_files import texts_of
from fincount.results.plot import plot_counts, plot_maxn
from fincount.results.run_info import RunInfo
from fincount.results.sites import SITE_COLUMNS, site_rows
from fincount.results.tables import (
    DECIMALS,
    TABLES,
    TEXTS,
    USUAL_DECIMALS,
    WHOLE_NUMBERS,
    own_columns,
)
from fincount.results.view import SurveyView

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHOWN = ["recording", "status", "analysed_s", "frames", "maxn", "mean_count"]


def open_results(folder: PathName) -> Results:
    """Open a survey's results folder without changing anything in it.

    results = open_results("results")
    print(results.recordings[["recording", "maxn"]])
    """
    return folder if isinstance(folder, Results) else Results(folder)


class Results:
    """A survey's results, with people's corrections. Opening them changes nothing on disk.

    Each table has the columns of its CSV file. It is made from the store when it is first used, so
    editing those files has no effect on it.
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

    @cached_property
    def frames(self) -> pd.DataFrame:
        return self.table("frames")

    @cached_property
    def recordings(self) -> pd.DataFrame:
        return self.table("recordings")

    @cached_property
    def bins(self) -> pd.DataFrame:
        return self.table("bins")

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.table("events")

    @cached_property
    def points(self) -> pd.DataFrame:
        return self.table("points")

    @cached_property
    def tracks(self) -> pd.DataFrame:
        return self.table("tracks")

    @cached_property
    def taxa(self) -> pd.DataFrame:
        return self.table("taxa")

    @cached_property
    def sites(self) -> pd.DataFrame:
        """It has no rows unless the deployments sheet gives sites."""
        import pandas as pd

        rows = site_rows(self.view.recordings(), Audit(self.view))
        whole = ["recordings", "failed", "frames", "richness", "audit_frames"]
        types = dict.fromkeys(SITE_COLUMNS, "float") | dict.fromkeys(whole, "Int64")
        return pd.DataFrame(rows, columns=SITE_COLUMNS).astype(
            types | {"site": "str", "taxon": "str"}
        )

    def table(self, name: str) -> pd.DataFrame:
        """A table as it is now."""
        import pandas as pd

        if name not in TABLES:
            raise FincountError(f"the tables are {', '.join(TABLES)}, and not {name!r}")
        recordings = self.view.recordings()
        blocks = list(filter(None, map(TABLES[name].block, recordings)))
        own, table = own_columns(recordings) * TABLES[name].carries_deployment, {}
        for column in TABLES[name].columns(recordings):
            parts = [b.get(column, np.full(len(b["recording"]), np.nan)) for b in blocks]
            values = np.concatenate(parts) if parts else np.empty(0)
            if column in TEXTS or column in own:
                table[column] = pd.Series(values, dtype="str").replace("", None)
                with suppress(ValueError):
                    table[column] = pd.to_numeric(table[column]) if column in own else table[column]
                continue
            numbers = values.astype(float)
            if column in WHOLE_NUMBERS:
                empty = np.isnan(numbers)
                table[column] = pd.arrays.IntegerArray(
                    np.where(empty, 0, numbers).astype(int), empty
                )
            else:
                table[column] = numbers.round(DECIMALS.get(column, USUAL_DECIMALS))
        if "timestamp" in table:
            zones = {each.info.deployment.time_zone for each in recordings}
            table["timestamp"] = _datetimes(table["timestamp"], zones - {None})
        return pd.DataFrame(table, copy=False)

    def records(self, name: str) -> list[dict[str, str]]:
        """A small table as text, without the time that importing pandas takes."""
        return texts_of(name, self.view.recordings())


def _datetimes(texts: pd.Series, zones: set[str | None]) -> pd.Series:
    """A column has one zone. That is UTC if the recordings have several, and none, with each time
    as its own wall clock showed it, if any recording lacks one."""
    import pandas as pd

    walls = pd.Series(texts.fillna("NaT").to_numpy("U23").astype("datetime64[us]"))
    suffixes = texts.str.slice(23).dropna()
    offsets = {suffix: parse_zone(suffix) for suffix in suffixes.unique() if suffix}
    if not offsets or (suffixes == "").any():
        return walls
    shifts = pd.to_timedelta(suffixes.map({s: z.utcoffset(None) for s, z in offsets.items()}))
    only = zones if len(zones) == 1 else offsets.keys() if len(offsets) == 1 else ["UTC"]
    return (walls - shifts).dt.tz_localize("UTC").dt.tz_convert(parse_zone(str(*only)))
