"""A results folder, as it is read."""

import csv
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from fincount.core.cells import unescape_cell
from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.system import relative_name, replacing
from fincount.core.versioned import decode_versioned
from fincount.media.files import Kind
from fincount.model.card import Card
from fincount.results.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RUN, CACHE, REPORT, LOCK = "run.json", "cache.sqlite", "report.html", ".lock"
_WHOLE_NUMBERS = "frame count count_low count_high frames maxn maxn_raw maxn_confirmed maxn_frame"
_TEXTS = ("recording", "file", "message", "timestamp", "maxn_file")


@dataclass(frozen=True)
class ModelUsed:
    name: str
    sha256: str
    card: Card


@dataclass(frozen=True)
class Run:
    """`run.json`. File names in the tables are relative to `footage`. `models` is by kind of
    footage, and `kinds` by recording."""

    format_version: int
    program_version: str
    models: dict[Kind, ModelUsed]
    settings: Settings
    device: str
    workers: int
    inputs: list[str]
    deployments: str | None
    footage: str
    footage_from_results: str
    kinds: dict[str, Kind]

    def as_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self))


def is_results_folder(folder: Path) -> bool:
    # Path.is_file would raise in a folder that may not be entered.
    cache, run, details = (os.path.isfile(folder / n) for n in (CACHE, RUN, "details.sqlite"))  # noqa: PTH113
    return cache or (run and details)


class Results:
    """A survey's results. Each table is read, as a pandas DataFrame, when it is first used."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.report = folder, folder / REPORT
        if not (folder / RUN).is_file():
            raise InputError(folder, "it is not the results folder of a finished survey")
        text = (folder / RUN).read_bytes()
        try:
            self.run = decode_versioned(folder, text, Run, FORMAT_VERSION)
        except msgspec.DecodeError as error:
            raise InputError(folder / RUN, f"it is damaged ({error})") from error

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

    def table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        path = self.folder / f"{name}.csv"
        try:
            table = pd.read_csv(
                path,
                dtype=dict.fromkeys(_TEXTS, "str"),
                keep_default_na=False,
                na_values=[""],
            )
        except (OSError, ValueError) as error:
            raise InputError(path, error) from error
        for column in table.select_dtypes("str"):
            quoted = [text for text in table[column].dropna().unique() if text.startswith("'")]
            table[column] = table[column].replace({text: unescape_cell(text) for text in quoted})
        return table.astype({name: "Int64" for name in _WHOLE_NUMBERS.split() if name in table})

    def records(self, name: str) -> list[dict[str, str]]:
        """A small table as text, without the time that importing pandas takes."""
        with (self.folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = [list(map(unescape_cell, row)) for row in csv.reader(file)]
        return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]

    @property
    def footage(self) -> Path:
        """Where the footage is now: beside the results if they were moved together."""
        beside, original = self.run.footage_from_results, Path(self.run.footage)
        first = next(iter(self.run.kinds))
        if (self.folder / beside / first).exists() or not original.exists():
            return (self.folder / beside).resolve()
        return original

    def relocate(self, footage: Path) -> None:
        beside = relative_name(footage, self.folder.resolve())
        self.run = replace(self.run, footage=str(footage), footage_from_results=beside)
        with replacing(self.folder / RUN) as draft:
            draft.write_bytes(self.run.as_json())

    def model_of(self, recording: str) -> ModelUsed:
        return self.run.models[self.run.kinds[recording]]

    def view_of(self, recording: str, sizing: Sizing) -> View:
        return self.run.settings.view(self.run.kinds[recording], sizing)
