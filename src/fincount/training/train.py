"""From label sets to a model file."""

import copy
import hashlib
import math
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from fincount.core.errors import FincountError, InputError
from fincount.core.system import usable_cores
from fincount.core.types import Progress, no_progress
from fincount.core.version import __version__
from fincount.labels.labelset import LabelSet
from fincount.labels.read import read_labels
from fincount.labels.splits import assign_splits, stratified_splits
from fincount.model.card import Card, Provenance
from fincount.model.file import frame_key, learned_frames, locate, read_card, write_model
from fincount.model.model import Model, load_model
from fincount.model.runtime import OnnxBackend
from fincount.simulate.recordings import SIMULATED_PREFIX
from fincount.stats.calibrate import MIN_FRAMES
from fincount.training.checkpoint import Checkpoint
from fincount.training.choose import resolve_recipe
from fincount.training.cuda import BATCH_SIZE, TorchBackend, choose_device
from fincount.training.data import TrainingData, prepare_data
from fincount.training.export import export_graph, export_weights, load_network
from fincount.training.finish import HeldOut, starting_calibration
from fincount.training.loop import Run, blend, fit, steps_per_epoch
from fincount.training.methods.base import Method
from fincount.training.methods.default import DefaultMethod
from fincount.training.methods.tarling import TarlingMethod
from fincount.training.methods.xfish import XFishMethod
from fincount.training.networks import build_network
from fincount.training.recipes import Recipe, recipe_named

PathName = str | PathLike[str]
Labels = PathName | LabelSet

DEFAULT_MINUTES = 20.0
_ADAPTING_BELOW_FRAMES = 1000


@dataclass(frozen=True)
class Trained:
    """`before` is the starting model's accuracy on the frames of `card.provenance.accuracy`."""

    path: Path
    card: Card
    before: dict[str, float | None] | None

    @property
    def calibrated(self) -> bool:
        return not self.card.calibration.counts or self.card.calibration.frames >= MIN_FRAMES


def train(
    labels: Labels | Sequence[Labels],
    output: PathName,
    *,
    start: PathName | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    recipe: str | Recipe = "default",
    seed: int = 0,
    unlabelled: PathName | None = None,
    external: PathName | None = None,
    backbone: str | None = None,
    size: tuple[int, int] | None = None,
    device: str = "auto",
    credits: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Trained:
    """Train on one or more label sets, of which the first matters most, and write a model file.

    `start` is a model to adapt. The schedule is fitted into `minutes`, or into `steps`, which
    makes the result repeatable. After an interruption, the same call carries on.
    """
    began, target = time.monotonic(), choose_device(device)
    if (minutes is not None and not minutes > 0) or (steps is not None and steps < 1):
        raise FincountError("minutes and steps must be above 0")
    path = _model_path(Path(output))
    given = [labels] if isinstance(labels, str | PathLike | LabelSet) else labels
    sets = [each if isinstance(each, LabelSet) else read_labels(each) for each in given]
    origin = None if start is None else locate(start if isinstance(start, str) else Path(start))
    splits, held_out_by = assign_splits(sets, seed)
    chosen = resolve_recipe(recipe, sets, splits, origin and read_card(origin), backbone, size)
    if chosen.augmentation == "xfish":
        splits, held_out_by = stratified_splits(sets, seed), "a random fifth, as in the paper"
    _check_inputs(chosen, sets, splits, unlabelled, external)
    if minutes is None and steps is None and chosen.architecture.uses_context:
        minutes = DEFAULT_MINUTES
    deadline = began + 60 * (minutes or math.inf)

    first_stage = path.with_name(f"{path.stem}.{chosen.after}.fincount")
    if chosen.after and origin is None:
        if not first_stage.exists():
            earlier = replace(
                recipe_named(chosen.after), architecture=chosen.architecture, sizing=chosen.sizing
            )
            half = {"minutes": minutes and minutes / 2, "steps": steps and math.ceil(steps / 2)}
            train(sets, first_stage, recipe=earlier, seed=seed, device=device, progress=progress, **half)  # type: ignore[arg-type]
        origin = first_stage

    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    network = load_network(origin) if origin else build_network(chosen.architecture, pretrained=True)
    frames = pd.concat([s.frames[split == "train"] for s, split in zip(sets, splits, strict=True)])
    adapting = bool(origin and chosen.architecture.uses_context and len(frames) < _ADAPTING_BELOW_FRAMES)
    if adapting:
        chosen = replace(chosen, schedule=replace(chosen.schedule, learning_rate=3e-4, batch=12))
    untouched = copy.deepcopy(network)
    inputs = (chosen, seed, minutes, steps, unlabelled, external, origin and origin.read_bytes())
    checkpoint = Checkpoint(path.with_suffix(".checkpoint"), _fingerprint(sets, inputs))
    held_frames = sum(int((split == "val").sum()) for split in splits)
    finishing_s = 4 + held_frames * (2 if origin else 1) * 0.05 / min(usable_cores(), 4)

    with tempfile.TemporaryDirectory(prefix=".fincount-", dir=path.parent) as scratch:
        outside, raw = (None if each is None else Path(each) for each in (external, unlabelled))
        data = prepare_data(Path(scratch), chosen, sets, splits, outside, raw, progress)
        method = _method(chosen, data, seed)
        # Reading can outlast a short budget. Training then still gets a fair part of it.
        until = max(deadline - finishing_s, time.monotonic() + 15 * (minutes or 0))
        total = steps or max(chosen.schedule.epochs * steps_per_epoch(method), 2000)
        run = Run(target, seed, total, until, checkpoint, progress, adapting)
        network, steps_taken = fit(network, method, run)
        data.pixels.close()
    if adapting:
        # Going only part of the way keeps more of what the starting model knew.
        blend(network.cpu(), untouched, 0.25)

    previous = read_card(origin) if origin else None
    with_fish = frames[frames["present"]]
    calibration = starting_calibration(chosen, with_fish["count"].notna().any(), with_fish["located"].any())
    if previous and adapting:
        calibration = previous.calibration
    provenance = Provenance(
        chosen.name,
        seed,
        steps_taken,
        tuple(_described(s, split) for s, split in zip(sets, splits, strict=True))
        + tuple(f"{Path(each).name} ({role})" for each, role in [(external, "outside pictures"), (unlabelled, "unlabelled")] if each),
        held_out_by,
        tuple(dict.fromkeys([*(previous.provenance.credits if previous else ()), *credits])),
        previous and previous.name,
        simulated=all(Path(file).name.startswith(SIMULATED_PREFIX) for file in frames["file"].unique()),
    )
    card = Card(path.stem, chosen.architecture, chosen.sizing, calibration, provenance, __version__)
    graph, weights = export_graph(network), export_weights(network)
    # Calibrate the graph that ships, unless it is a paper's network, which is slow on a CPU.
    on_gpu = target.type == "cuda" and not chosen.architecture.uses_context
    model = Model(card, TorchBackend(network, target), BATCH_SIZE) if on_gpu else Model(card, OnnxBackend(graph, 1))
    held_out = HeldOut.observe(model, sets, splits, progress)
    calibration = held_out.calibrate(calibration, chosen)
    card = replace(
        card, calibration=calibration, provenance=replace(provenance, accuracy=held_out.accuracy(calibration))
    )
    before = None
    if origin and previous and chosen.architecture.uses_context:
        before = HeldOut.observe(load_model(origin, 1), sets, splits, progress).accuracy(previous.calibration)
    used = pd.concat([s.frames[split.isin(["train", "val"])] for s, split in zip(sets, splits, strict=True)])
    learned = set(map(frame_key, used["file"], used["frame"].fillna(0).astype(int)))
    write_model(path, card, graph, weights, learned | (learned_frames(origin) if origin else set()))
    checkpoint.path.unlink(missing_ok=True)
    if origin == first_stage:
        first_stage.unlink()
    return Trained(path, card, before)


def _model_path(path: Path) -> Path:
    if path.is_dir():
        raise InputError(path, "it is a folder; name the model file")
    if path.exists():
        read_card(path)  # Only a model may be overwritten.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _check_inputs(
    recipe: Recipe,
    sets: list[LabelSet],
    splits: list[pd.Series],
    unlabelled: PathName | None,
    external: PathName | None,
) -> None:
    if not any(s.frames["present"][split == "train"].any() for s, split in zip(sets, splits, strict=True)):
        raise InputError(sets[0].path, "no training frame has a fish")
    if recipe.architecture.head == "tarling" and recipe.ranking == "crops" and not unlabelled:
        raise FincountError(f"{recipe.name} ranks unlabelled footage: give --unlabelled")
    if recipe.needs_external and not external:
        raise FincountError(f"{recipe.name} learns from outside pictures: give --external")


def _method(recipe: Recipe, data: TrainingData, seed: int) -> Method:
    if recipe.architecture.head == "pyramid":
        return DefaultMethod(recipe, data, np.random.default_rng(seed))
    return (TarlingMethod if recipe.architecture.head == "tarling" else XFishMethod)(recipe, data)


def _fingerprint(sets: list[LabelSet], settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for labels in sets:
        for table in (labels.frames, labels.marks):
            digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()


def _described(labels: LabelSet, split: pd.Series) -> str:
    name = "/".join(labels.path.absolute().parts[-2:])
    return f"{name} ({(split == 'train').sum():,} training, {(split == 'val').sum():,} held out)"
