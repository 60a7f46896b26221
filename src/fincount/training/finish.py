"""Make a trained network into a model file, with its card."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from fincount.analysis.calibrate import MIN_FRAMES
from fincount.core.progress import Progress
from fincount.core.system import usable_cores
from fincount.core.version import __version__
from fincount.model.card import Card, Provenance
from fincount.model.file import write_model
from fincount.model.model import Model, load_model
from fincount.model.runtime import OnnxBackend
from fincount.simulate.recordings import SIMULATED_PREFIX
from fincount.training.cuda import BATCH_SIZE, TorchBackend
from fincount.training.export import export_graph, export_weights
from fincount.training.held_out import Accuracy, accuracy_of, calibrate, starting_calibration
from fincount.training.networks import Network
from fincount.training.plan import Plan


@dataclass(frozen=True)
class Trained:
    """`before` is the starting model's accuracy on the frames of `card.provenance.accuracy`."""

    path: Path
    card: Card
    before: Accuracy | None

    @property
    def calibrated(self) -> bool:
        calibration = self.card.calibration
        frames = (calibration.for_stills or calibration).frames
        return not calibration.counts or frames >= MIN_FRAMES


def finishing_time_s(plan: Plan) -> float:
    # A lone labelled frame is judged with the eight samples around it, and once more as a still.
    passes = (9 if plan.few_labels else 1) * (2 if plan.origin else 1) + 1
    passes = passes if plan.recipe.architecture.uses_context else 1
    return 5 + passes * len(plan.frames("val")) * 0.035 / min(usable_cores(), 4)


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
    calibration = starting_calibration(plan)
    card = Card(path.stem, architecture, plan.recipe.sizing, calibration, provenance, __version__)
    graph, weights = export_graph(network), export_weights(network)
    # Calibrate the graph that ships, unless it is a paper's network, which is slow on a CPU.
    if device.type == "cuda" and not architecture.uses_context:
        model = Model(card, TorchBackend(network, device), BATCH_SIZE)
    else:
        model = Model(card, OnnxBackend(graph, threads=1))
    calibration, accuracy = calibrate(model, plan, progress)
    provenance = replace(provenance, accuracy=accuracy)
    card = replace(card, calibration=calibration, provenance=provenance)
    before = None
    if origin and architecture.uses_context:
        before = accuracy_of(load_model(origin.path, threads=1), plan, progress)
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
