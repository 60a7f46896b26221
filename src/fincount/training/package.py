"""Make a trained network into a model file, with its card."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fincount.analysis.calibrate import MIN_FRAMES
from fincount.core.progress import Progress
from fincount.core.system import usable_cores
from fincount.core.version import __version__
from fincount.model.card import Card, Provenance
from fincount.model.file import LOG, write_model
from fincount.model.model import Model, load_model
from fincount.model.runtime import OnnxBackend, resolve_device
from fincount.simulate.recordings import SIMULATED_PREFIX
from fincount.training.export import export_graph, export_weights
from fincount.training.held_out import Accuracy, accuracy_of, calibrate, starting_calibration
from fincount.training.networks import Network
from fincount.training.plan import Plan
from fincount.training.schedules import TrainingState


@dataclass(frozen=True)
class Trained:
    """`before` is the starting model's accuracy on the frames of `card.provenance.accuracy`."""

    path: Path
    card: Card
    before: Accuracy | None

    @property
    def calibrated(self) -> bool:
        calibration = self.card.calibration
        return not calibration.counts or calibration.frames >= MIN_FRAMES


def packaging_time_s(plan: Plan) -> float:
    # A lone labelled frame is judged with the eight samples around it.
    passes = (9 if plan.few_labels else 1) * (2 if plan.origin else 1)
    passes = passes if plan.recipe.architecture.uses_context else 1
    return 25 + passes * len(plan.frames("val")) * 0.035 / min(usable_cores(), 4)


def package(
    network: Network,
    plan: Plan,
    path: Path,
    state: TrainingState,
    credits: Sequence[str],
    progress: Progress,
) -> Trained:
    recipe, origin = plan.recipe, plan.origin
    provenance = _provenance(plan, state.step, credits)
    card = Card(
        plan.name or path.stem,
        recipe.architecture,
        recipe.sizing,
        starting_calibration(plan),
        provenance,
        __version__,
        closer_look=origin.card.closer_look if origin else recipe.closer_look,
    )
    graph, weights = export_graph(network, recipe.architecture), export_weights(network)
    # What is calibrated is the graph that ships.
    model = Model(card, OnnxBackend(graph, threads=1, device=resolve_device("auto")))
    calibration, accuracy = calibrate(model, plan, progress)
    card = replace(card, calibration=calibration, provenance=replace(provenance, accuracy=accuracy))
    before = None
    if origin and recipe.architecture.uses_context:
        before = accuracy_of(load_model(origin.path, threads=1), plan, progress)
    write_model(path, card, graph, weights, plan.learned_frames(), {LOG: state.log_csv().encode()})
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
