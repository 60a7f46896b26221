"""A survey's options: those that are given now, over those that its folder was last made with."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from fincount.analysis.passage import PASSAGE_FPS
from fincount.core.errors import FincountError, InputError
from fincount.core.system import PathName
from fincount.media.kinds import KINDS
from fincount.model.file import BUNDLED
from fincount.results.run_info import RunInfo, either_way
from fincount.results.settings import Settings
from fincount.results.store import Store

if TYPE_CHECKING:
    import pandas as pd

SHEET, SHEET_NAME = "deployments", "deployments.csv"
_SEPARATORS = {"range": ":"}


@dataclass(frozen=True)
class Options:
    """With `sheet_is_copy`, the deployments are a scratch copy of a sheet that is gone."""

    settings: Settings
    model: PathName | None
    deployments: PathName | pd.DataFrame | None
    sheet_is_copy: bool = False


def option_name(field: str) -> str:
    """A field of `Settings` is its option's name, and perhaps a unit."""
    return field.partition("_")[0]


@contextmanager
def resolved_options(
    given: Mapping[str, Any],
    clear: Collection[str],
    folder: Path,
    earlier: RunInfo | None,
    store: Store | None,
) -> Iterator[Options]:
    """`given` has fields of `Settings`, `model` and `deployments`. None stands for not given."""
    names = [*(option_name(field.name) for field in fields(Settings)), "model", SHEET]
    cleared = {option_name(name.strip().lstrip("-").lower()) for name in clear}
    if unknown := cleared - {*names, "all"}:
        raise FincountError(f"there is no setting {min(unknown)!r}; clear all, {', '.join(names)}")
    values = {name: value for name, value in given.items() if value is not None}
    kept, copied = dict[str, Any](), False
    with TemporaryDirectory(prefix="fincount-") as scratch:
        if earlier and "all" not in cleared:
            free = set(names) - cleared - set(map(option_name, values))
            usual = asdict(Settings())
            kept = {
                name: value
                for name, value in asdict(earlier.settings).items()
                if option_name(name) in free and value != usual[name]
            }
            if "model" in free and (model := earlier_model(earlier, folder)):
                kept["model"] = model
            if SHEET in free and (sheet := _earlier_sheet(earlier, folder, store, Path(scratch))):
                kept[SHEET], copied = sheet, sheet.is_relative_to(scratch)
        typed = [_as_typed(name, value, copied) for name, value in kept.items()]
        if typed:
            logging.getLogger("fincount").warning(
                "Kept from the last survey in this folder: %s. To drop one, use --clear NAME.",
                ", ".join(typed),
            )
        values = kept | _rate_for_passage(kept, values) | values
        model, sheet = values.pop("model", None), values.pop(SHEET, None)
        yield Options(Settings(**values), model, sheet, copied)


def _rate_for_passage(kept: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, float]:
    """Tracking needs more samples than counting does. The rate of a sequence is a fact, though."""
    if not given.get("upstream") or {**kept, **given}.get("sequence"):
        return {}
    if given.get("fps", PASSAGE_FPS) < PASSAGE_FPS / 2:
        logging.getLogger("fincount").warning(
            "At --fps %g, fish are hard to follow and passage will be undercounted.", given["fps"]
        )
    return {"fps": max(kept.get("fps", 0), PASSAGE_FPS)}


def sheet_bytes(sheet: PathName | pd.DataFrame) -> bytes:
    if isinstance(sheet, str | PathLike):
        return Path(sheet).read_bytes()
    return str(sheet.to_csv(index=sheet.index.name is not None)).encode()


def earlier_model(earlier: RunInfo, folder: Path) -> PathName | None:
    names = {kind: used.name for kind, used in earlier.models.items()}
    if earlier.model in BUNDLED:
        return earlier.model
    places = either_way(earlier.model, earlier.model_from_results, folder)
    if found := next(filter(Path.is_file, places), None):
        return found
    if not places:
        # None was asked for. Or this is results format 1, which has only the models' names.
        if all(names.get(kind, traits.model) == traits.model for kind, traits in KINDS.items()):
            return None
        if (name := min(names.values())) in BUNDLED:
            return name
    raise InputError(
        folder,
        f"it was counted with the model {earlier.model or min(names.values())}, which cannot be "
        "found; give it with --model, or go back to the bundled one with --clear model",
    )


def _earlier_sheet(
    earlier: RunInfo, folder: Path, store: Store | None, scratch: Path
) -> Path | None:
    """The sheet as it is now, or failing that as it was then."""
    places = either_way(earlier.deployments, earlier.deployments_from_results, folder)
    if found := next(filter(Path.is_file, places), None):
        return found
    if store and (copy := store.fact(SHEET)):
        path = scratch / (store.fact(f"{SHEET} name") or SHEET_NAME.encode()).decode()
        path.write_bytes(copy)
        return path
    if places:
        raise InputError(
            places[-1],
            "the last survey's deployments are no longer there; give them with --deployments, or "
            "do without them with --clear deployments",
        )
    return None


def _as_typed(field: str, value: Any, copied: bool) -> str:
    name = option_name(field)
    if field == SHEET and copied:
        return f"--{name} {value.name} (the copy that the results hold)"
    parts = value if isinstance(value, tuple) else () if value is True else (value,)
    texts = (f"{part:g}" if isinstance(part, float) else str(part) for part in parts)
    return f"--{name} {_SEPARATORS.get(name, ',').join(texts)}".strip()
