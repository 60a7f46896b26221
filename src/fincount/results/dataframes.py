"""The results tables as DataFrames, with the types that pandas users expect."""

from contextlib import suppress

import numpy as np
import pandas as pd

from fincount.core.clocks import parse_zone
from fincount.core.errors import FincountError
from fincount.results.pooled import POOLED_TABLES, Pooled
from fincount.results.tables import (
    DECIMALS,
    TABLES,
    TEXTS,
    USUAL_DECIMALS,
    WHOLE_NUMBERS,
    block_of,
    own_columns,
)
from fincount.results.view import SurveyView

_TEXTS = TEXTS | {"site", "group", "note", "date"}
_WHOLE_NUMBERS = WHOLE_NUMBERS | {
    *"recordings failed richness audit_frames frames_checked frames_drawn".split(),
    *"hour hours_sampled stretches_drawn stretches_counted".split(),
}


def dataframe(view: SurveyView, name: str) -> pd.DataFrame:
    recordings, own = view.recordings(), list[str]()
    if name in TABLES:
        blocks, columns = (
            list(map(TABLES[name].block, recordings)),
            TABLES[name].columns(recordings),
        )
        own = own_columns(recordings) * TABLES[name].carries_deployment
    elif name in POOLED_TABLES:
        rows, columns = Pooled(view).table(name)
        blocks = [block_of(rows)]
    else:
        names = ", ".join([*TABLES, *POOLED_TABLES])
        raise FincountError(f"the tables are {names}, and not {name!r}")
    sized = [(block, len(next(iter(block.values())))) for block in blocks if block]
    table = {}
    for column in columns:
        parts = [block.get(column, np.full(length, np.nan)) for block, length in sized]
        values = np.concatenate(parts) if parts else np.empty(0)
        if column in _TEXTS or column in own:
            table[column] = pd.Series(values, dtype="str").replace("", None)
            with suppress(ValueError):
                table[column] = pd.to_numeric(table[column]) if column in own else table[column]
            continue
        numbers = values.astype(float)
        if column in _WHOLE_NUMBERS:
            empty = np.isnan(numbers)
            table[column] = pd.arrays.IntegerArray(np.where(empty, 0, numbers).astype(int), empty)
        else:
            table[column] = numbers.round(DECIMALS.get(column, USUAL_DECIMALS))
    if "timestamp" in table:
        zones = {each.info.deployment.time_zone for each in recordings}
        table["timestamp"] = _datetimes(table["timestamp"], zones - {None})
    return pd.DataFrame(table, copy=False)


def _datetimes(texts: pd.Series, zones: set[str | None]) -> pd.Series:
    """A column has one zone. That is UTC if the recordings have several, and none, with each time
    as its own wall clock showed it, if any recording lacks one."""
    walls = pd.Series(texts.fillna("NaT").to_numpy("U23").astype("datetime64[us]"))
    suffixes = texts.str.slice(23).dropna()
    offsets = {suffix: parse_zone(suffix) for suffix in suffixes.unique() if suffix}
    if not offsets or (suffixes == "").any():
        return walls
    shifts = pd.to_timedelta(suffixes.map({s: z.utcoffset(None) for s, z in offsets.items()}))
    only = zones if len(zones) == 1 else offsets.keys() if len(offsets) == 1 else ["UTC"]
    return (walls - shifts).dt.tz_localize("UTC").dt.tz_convert(parse_zone(str(*only)))
