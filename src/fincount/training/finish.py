"""Calibrate a trained network on held-out frames, measure it there, and write its model file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import torch

from fincount.core.system import usable_cores
from fincount.core.types import Frame, Progress
from fincount.core.version import __version__
from fincount.evaluation.observe import observe
from fincount.evaluation.scores import headline
from fincount.model.calibration import Calibration, Evidence, Figures
from fincount.model.card import Card, Provenance
from fincount.model.file import write_model
from fincount.model.maps import Maps
from fincount.model.model import Model, load_model
from fincount.model.runtime import OnnxBackend
from fincount.simulate.recordings import SIMULATED_PREFIX
from fincount.stats.calibrate import MIN_FRAMES, fit_counting, fit_intervals, fit_presence
from fincount.training.cuda import BATCH_SIZE, TorchBackend
from fincount.training.export import export_graph, export_weights
from fincount.training.networks import Network
from fincount.training.plan import Plan

Accuracy = dict[str, float | None]


@dataclass(frozen=True)
class Trained:
    """`before` is the starting model's accuracy on the frames of `card.provenance.accuracy`."""

    path: Path
    card: Card
    before: Accuracy | None

    @property
    def calibrated(self) -> bool:
        return not self.card.calibration.counts or self.card.calibration.frames >= MIN_FRAMES


def finishing_time_s(plan: Plan) -> float:
    passes = 2 if plan.origin else 1
    return 5 + passes * len(plan.frames("val")) * 0.05 / min(usable_cores(), 4)


def finish(
    network: Network,
    plan: Plan,
    path: Path,
    steps: int,
    credits: Sequence[str],
    device: torch.device,
    progress: Progress,
) -> Trained:
    architecture, origin = plan.recipe.architecture, plan.origin
    provenance = _provenance(plan, steps, credits)
    calibration = _starting_calibration(plan)
    card = Card(path.stem, architecture, plan.recipe.sizing, calibration, provenance, __version__)
    graph, weights = export_graph(network), export_weights(network)
    # Calibrate the graph that ships, unless it is a paper's network, which is slow on a CPU.
    if device.type == "cuda" and not architecture.uses_context:
        model = Model(card, TorchBackend(network, device), BATCH_SIZE)
    else:
        model = Model(card, OnnxBackend(graph, threads=1))
    held_out = _HeldOut.observe(model, plan, progress)
    calibration = held_out.calibrate(calibration, architecture.head)
    provenance = replace(provenance, accuracy=held_out.accuracy(calibration))
    card = replace(card, calibration=calibration, provenance=provenance)
    before = None
    if origin and architecture.uses_context:
        earlier = _HeldOut.observe(load_model(origin.path, threads=1), plan, progress)
        before = earlier.accuracy(origin.card.calibration)
    write_model(path, card, graph, weights, plan.learned_frames())
    return Trained(path, card, before)


def _provenance(plan: Plan, steps: int, credits: Sequence[str]) -> Provenance:
    start = plan.origin.card if plan.origin else None
    files = plan.frames("train")["file"].unique()
    return Provenance(
        recipe=plan.recipe.name,
        seed=plan.seed,
        steps=steps,
        data=plan.describe_data(),
        held_out=plan.held_out_by,
        credits=tuple(dict.fromkeys([*(start.provenance.credits if start else ()), *credits])),
        started_from=start.name if start else None,
        simulated=all(Path(file).name.startswith(SIMULATED_PREFIX) for file in files)
        and (start is None or start.provenance.simulated),
    )


def _starting_calibration(plan: Plan) -> Calibration:
    architecture, frames = plan.recipe.architecture, plan.frames("train")
    with_fish = frames[frames["present"]]
    if plan.origin and plan.adapting and plan.origin.card.calibration.counts:
        return plan.origin.card.calibration
    if architecture.head == "tarling":
        return Calibration(presence_weights=(0.0, 2.0, 2 * math.log(2)))
    if architecture.head != "pyramid" or with_fish["count"].isna().all():
        return Calibration(counts=False)
    sparse_points = with_fish["located"].any() and architecture.stride > 4
    # A dense school is part of its own background, and must not be discounted with it.
    return Calibration(
        peak_weight=0.5 if sparse_points else 0.0,
        presence_weights=(1.0, 1.0, 1.2),
        discounts_scenery=bool(sparse_points),
    )


@dataclass(frozen=True)
class _HeldOut:
    """A network's evidence on the validation frames, beside their labels."""

    evidence: list[Evidence]
    truth: pd.DataFrame

    @classmethod
    def observe(cls, model: Model, plan: Plan, progress: Progress) -> "_HeldOut":
        def keep(item: int, frame: Frame, maps: Maps) -> tuple[int, Evidence]:
            return item, maps.evidence(maps.peaks())

        def report(done: float, step: str) -> None:
            progress(1.0, f"Checking held-out frames: {done:.0%}")

        evidence, truth = [], []
        for labels, chosen in plan.chosen("val"):
            seen = list(
                observe(model, labels, chosen, keep, threads=usable_cores(), progress=report)
            )
            evidence += [each for _, each in seen]
            truth.append(labels.frames.loc[[item for item, _ in seen], ["count", "present"]])
        return cls(evidence, pd.concat(truth, ignore_index=True))

    def calibrate(self, start: Calibration, head: str) -> Calibration:
        """The papers' outputs stay as published. Tarling's gains intervals and probabilities."""
        fitted = start
        if head in ("pyramid", "tarling"):
            fitted = fit_presence(fitted, self.evidence, self.truth["present"].to_numpy(bool))
        counts = self.truth["count"].dropna()
        evidence = [self.evidence[i] for i in counts.index]
        if start.counts and head == "pyramid":
            fitted = fit_counting(fitted, evidence, counts.to_numpy())
        return fit_intervals(fitted, evidence, counts.to_numpy()) if start.counts else fitted

    def accuracy(self, calibration: Calibration) -> Accuracy:
        rows = [calibration.figures(each) for each in self.evidence]
        frames = pd.DataFrame(rows, columns=Figures._fields, dtype=float).assign(
            true_count=self.truth["count"], present=self.truth["present"]
        )
        return headline(frames, calibration.fish_threshold)
