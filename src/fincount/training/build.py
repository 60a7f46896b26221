"""Build a model from a recipe file, which names its data, weights, schedule and calibration."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import pandas as pd

from fincount.core.errors import InputError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.core.version import __version__
from fincount.core.versioned import refuse_newer
from fincount.labels.labelset import LabelSet
from fincount.labels.read import read_labels
from fincount.labels.splits import kept_apart
from fincount.model.file import writable_model
from fincount.simulate.recordings import simulate_training
from fincount.training.catalogue import recipe_named
from fincount.training.device import choose_device
from fincount.training.package import Trained
from fincount.training.plan import Plan
from fincount.training.train import train_plan

FORMAT_VERSION = 1

type _Positive = Annotated[float, msgspec.Meta(gt=0)]
type _Count = Annotated[int, msgspec.Meta(ge=1)]


class _Strict(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A mistyped key is an error, never a default."""


class _Data(_Strict, kw_only=True):
    credit: str = ""


class Simulation(_Strict):
    """Short sonar scenes of schools or, with `river`, of single fish. Some lie over real `beds`."""

    scenes: Annotated[int, msgspec.Meta(ge=2)]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    river: bool = False
    beds: tuple[str, ...] = ()


class Training(_Data):
    """A label set and its share of the samples. The sites in `hold_out` only calibrate.

    With `simulate`, the set is made first, in a folder named `labels` beside the output.
    """

    labels: str
    share: _Positive
    hold_out: tuple[str, ...] = ()
    simulate: Simulation | None = None


class Calibrating(_Data):
    """A label set of which only the `val` rows are used, and only to calibrate."""

    labels: str


class Scenery(_Data):
    """Unlabelled stills from fixed cameras, whose medians are learned as empty scenes."""

    stills: str
    share: _Positive


class RecipeFile(_Strict):
    format_version: int
    name: str
    method: str
    backbone: str
    seed: Annotated[int, msgspec.Meta(ge=0)]
    steps: _Count
    batch: _Count
    learning_rate: _Positive
    crops: Annotated[tuple[Annotated[int, msgspec.Meta(ge=64)], ...], msgspec.Meta(min_length=1)]
    train: Annotated[tuple[Training, ...], msgspec.Meta(min_length=1)]
    calibrate: tuple[Calibrating, ...] = ()
    scenery: Scenery | None = None
    external: str | None = None
    credits: tuple[str, ...] = ()


def build(
    recipe: PathName,
    output: PathName,
    *,
    data: PathName | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
) -> Trained:
    """Train and calibrate the model that a recipe file describes. The same call resumes.

    Its paths start from the folder `data`, or else from the file's own:

    >>> build("pond.toml", "pond.fincount").card.name
    'pond'
    """
    began, path = time.monotonic(), Path(recipe)
    target, model, asked = choose_device(device), writable_model(Path(output)), read_recipe(path)
    folder = path.parent if data is None else Path(data)
    asked.train = tuple(_made(each, folder, model, progress) for each in asked.train)
    plan = plan_of(asked, folder)
    credited: list[_Data] = [*asked.train, *filter(None, [asked.scenery]), *asked.calibrate]
    credits = [*filter(None, (each.credit for each in credited)), *asked.credits]
    return train_plan(plan, model, target, began, None, asked.steps, credits, progress)


def _made(asked: Training, folder: Path, model: Path, progress: Progress) -> Training:
    """The set with its simulation written. One that a stopped build finished is used again."""
    if not (scenes := asked.simulate):
        return asked
    key = hashlib.sha256(msgspec.json.encode([scenes, __version__])).hexdigest()[:8]
    place = model.absolute().with_suffix(".simulated") / f"{Path(asked.labels).name}-{key}"
    if not (place / "labels.csv").exists():
        beds = [folder / bed for bed in scenes.beds]
        simulate_training(place, scenes.scenes, scenes.river, scenes.seed, beds, progress)
    return msgspec.structs.replace(asked, labels=str(place / "labels.csv"))


def read_recipe(path: Path) -> RecipeFile:
    try:
        keys = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
        if isinstance(version := keys.get("format_version"), int):
            refuse_newer(path, version, FORMAT_VERSION)
        return msgspec.convert(keys, RecipeFile)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise InputError(path, error) from error


def plan_of(asked: RecipeFile, folder: Path) -> Plan:
    method = recipe_named(asked.method)
    recipe = replace(
        method,
        architecture=replace(method.architecture, backbone=asked.backbone),
        schedule=replace(method.schedule, batch=asked.batch, learning_rate=asked.learning_rate),
        crops=asked.crops,
    )
    training = [read_labels(folder / each.labels) for each in asked.train]
    calibrating = [read_labels(folder / each.labels) for each in asked.calibrate]
    splits = [
        *map(_training_split, training, asked.train, strict=True),
        *map(_calibrating_split, calibrating),
    ]
    shares = [*(each.share for each in asked.train), *[0.0] * len(calibrating)]
    held_out = [site for each in asked.train for site in each.hold_out]
    return Plan(
        recipe,
        training + calibrating,
        kept_apart(training + calibrating, splits),
        " and ".join(
            [f"the sites {', '.join(held_out)}"] * bool(held_out) + ["the rows marked val"]
        ),
        origin=None,
        unlabelled=None,
        external=folder / asked.external if asked.external else None,
        seed=asked.seed,
        shares=(*shares, asked.scenery.share) if asked.scenery else tuple(shares),
        scenery=folder / asked.scenery.stills if asked.scenery else None,
        name=asked.name,
    )


def _training_split(labels: LabelSet, asked: Training) -> pd.Series:
    sites, split = labels.frames["site"], labels.frames["split"].replace("", "train")
    if unknown := sorted(set(asked.hold_out) - set(sites)):
        raise InputError(labels.path, f"it has no site {unknown[0]!r} to hold out")
    return split.mask(sites.isin(asked.hold_out) & (split != "test"), "val")


def _calibrating_split(labels: LabelSet) -> pd.Series:
    split = labels.frames["split"]
    if not (split == "val").any():
        raise InputError(labels.path, "it has no rows marked val to calibrate on")
    return split.where(split.isin(["val", "test"]), "gap")
