"""`run.json`: how a survey was made, and where its inputs are."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from fincount.core.errors import InputError
from fincount.core.system import path_text, relative_name
from fincount.core.versioned import decode_versioned
from fincount.media.files import Kind
from fincount.model.card import Card
from fincount.results.settings import Settings

FILE_NAME = "run.json"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class ModelUsed:
    """The card has every threshold that turns raw output into counts, MaxN and events."""

    name: str
    sha256: str
    card: Card


@dataclass(frozen=True)
class RunInfo:
    """File names in the tables are relative to `footage`.

    `models` is by kind of footage, and `kinds` by recording. `model` is the one that was asked
    for, if any. Each path is also given from the results folder, in case they move together.
    """

    format_version: int
    program_version: str
    models: dict[str, ModelUsed]
    settings: Settings
    device: str
    workers: int
    inputs: list[str]
    deployments: str | None
    footage: str
    footage_from_results: str
    kinds: dict[str, Kind]
    deployments_from_results: str | None = None
    model: str | None = None
    model_from_results: str | None = None

    @classmethod
    def from_json(cls, path: Path, text: bytes) -> RunInfo:
        try:
            return decode_versioned(path, text, cls, FORMAT_VERSION)
        except msgspec.DecodeError as error:
            raise InputError(path, f"it is damaged ({error})") from error

    def as_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self))


def both_ways(path: Path, folder: Path) -> tuple[str, str]:
    """A path in full, and from a results folder."""
    return path_text(path.absolute()), path_text(relative_name(path.resolve(), folder.resolve()))


def either_way(full: str | None, from_results: str | None, folder: Path) -> list[Path]:
    """Where a path may be now. A place beside the results comes first, unless it is the same."""
    places = [Path(full)] if full else []
    if from_results:
        beside = Path(os.path.normpath(folder.resolve() / from_results))
        places = places if places and places[0].resolve() == beside else [beside, *places]
    return places
