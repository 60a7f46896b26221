"""A survey's results, as DataFrames."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fincount.core.errors import FincountError
from fincount.results.csv_files import texts_of
from fincount.results.run_info import RunInfo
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


class Results:
    """A survey's results, with people's corrections. Opening them changes nothing on disk.

    Each table has the columns of its CSV file. It is made from the store when it is first used, so
    editing those files has no effect on it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.report = folder, folder / "report.html"
        self._view = SurveyView(folder)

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
        return pd.DataFrame(table, copy=False)

    def records(self, name: str) -> list[dict[str, str]]:
        """A small table as text, without the time that importing pandas takes."""
        return texts_of(name, self.view.recordings())
