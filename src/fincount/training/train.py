"""From label sets to a model file."""

import copy
import math
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd
import torch
from filelock import FileLock, Timeout

from fincount.core.errors import FincountError, InputError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.labels.labelset import LabelSet
from fincount.labels.read import Labels, read_labels
from fincount.labels.splits import assign_splits, stratified_splits
from fincount.model.file import locate, read_card, writable_model
from fincount.training.catalogue import build_network, method_for, recipe_named
from fincount.training.checkpoint import Checkpoint
from fincount.training.choose import resolve_recipe
from fincount.training.data import prepare_data
from fincount.training.device import choose_device
from fincount.training.export import load_network
from fincount.training.features import fit_features
from fincount.training.loop import Budget, blend, fit, steps_per_epoch
from fincount.training.networks import Network, Pyramid
from fincount.training.package import Trained, package, packaging_time_s
from fincount.training.plan import Origin, Plan
from fincount.training.recipes import Recipe, for_adapting, for_cpu
from fincount.training.schedules import TrainingState
from fincount.training.store import PixelStore

DEFAULT_MINUTES = 20.0
_FEWEST_STEPS = 2000
_FEATURE_BATCHES = 80
# Going only part of the way to the adapted weights keeps more of what the starting model knew.
_STARTING_WEIGHTS_KEPT = 0.25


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

    >>> train("labels.csv", "pond.fincount", minutes=10).path.name
    'pond.fincount'
    """
    began, target, path = time.monotonic(), choose_device(device), writable_model(Path(output))
    if (minutes is not None and not minutes > 0) or (steps is not None and steps < 1):
        raise FincountError("minutes and steps must be above 0")
    given = [labels] if isinstance(labels, str | PathLike | LabelSet | pd.DataFrame) else labels
    sets = list(map(read_labels, given))
    origin = None if start is None else Origin(found := locate(start), read_card(found))
    splits, held_out_by = assign_splits(sets, seed)
    chosen = resolve_recipe(recipe, sets, splits, origin.card if origin else None, backbone, size)
    if chosen.augmentation == "xfish":
        splits, held_out_by = stratified_splits(sets, seed), "a random fifth, as in the paper"
    raw, outside = (None if each is None else Path(each) for each in (unlabelled, external))
    # A recipe that the caller spelled out is followed to the letter.
    named = isinstance(recipe, str)
    chosen = for_cpu(chosen) if named and target.type == "cpu" else chosen
    plan = Plan(chosen, sets, splits, held_out_by, origin, raw, outside, seed)
    if named and plan.adapting:
        plan = replace(plan, recipe=for_adapting(chosen))
    if minutes is None and steps is None and chosen.architecture.uses_context:
        minutes = DEFAULT_MINUTES
    return train_plan(plan, path, target, began, minutes, steps, credits, progress)


def train_plan(
    plan: Plan,
    path: Path,
    device: torch.device,
    began: float,
    minutes: float | None,
    steps: int | None,
    credits: Sequence[str],
    progress: Progress,
) -> Trained:
    """Read the frames, train each stage and write the model. `began` is a `time.monotonic`."""
    recipe, origin, seed = plan.recipe, plan.origin, plan.seed
    deadline = began + 60 * (minutes or math.inf)
    with _work_folder(path) as work:

        def run_stage(stage: Plan, network: Network, share: float) -> tuple[Network, TrainingState]:
            """`share` is of the time that is left."""
            with closing(PixelStore(work / "pixels")) as pixels:
                method = method_for(stage, prepare_data(pixels, stage, progress))
                left_s = deadline - packaging_time_s(plan) - time.monotonic()
                # Reading can outlast a short budget. Training then still gets a fair part of it.
                until = time.monotonic() + share * max(left_s, 15 * (minutes or 0))
                whole = max(stage.recipe.schedule.epochs * steps_per_epoch(method), _FEWEST_STEPS)
                fingerprint = stage.fingerprint(minutes, steps, method.data.checksums())
                checkpoint = Checkpoint(work / stage.recipe.name, fingerprint)
                budget = Budget(
                    device, seed, steps or whole, until, checkpoint, progress, plan.adapting
                )
                untouched = copy.deepcopy(network)
                network, state = fit(network, method, budget)
                if plan.adapting and plan.few_labels:
                    blend(network.cpu(), untouched, _STARTING_WEIGHTS_KEPT)
                if isinstance(network, Pyramid):
                    fit_features(network, method, min(2 + state.step // 50, _FEATURE_BATCHES), seed)
                return network, state

        torch.manual_seed(seed)
        network = load_network(origin.path) if origin else build_network(recipe.architecture, True)
        if recipe.after and origin is None:
            earlier = recipe_named(recipe.after)
            earlier = replace(earlier, architecture=recipe.architecture, sizing=recipe.sizing)
            network, _ = run_stage(replace(plan, recipe=earlier), network, share=0.5)
        network, state = run_stage(plan, network, share=1.0)
        return package(network, plan, path, state, credits, progress)


@contextmanager
def _work_folder(model: Path) -> Iterator[Path]:
    """Holds decoded frames and checkpoints. It goes once the model is written, and not before."""
    folder = model.with_name(f"{model.name}.training")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield folder
    except Timeout:
        raise InputError(model, "another run is training it") from None
    except FincountError:
        if all(file.name == ".lock" for file in folder.iterdir()):
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
