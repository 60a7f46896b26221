"""Calibrate a model of `models.py` afresh, or the average of several that share a start.

python benchmarks/calibrate.py sonar work/1/sonar.fincount work/2/sonar.fincount
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from models import NAMES, inputs

import fincount
from fincount.core.progress import no_progress
from fincount.labels.splits import assign_splits
from fincount.model.file import GRAPH, WEIGHTS, learned_frames, read_card, read_part, write_model
from fincount.simulate.recordings import simulate
from fincount.training.export import load_network
from fincount.training.finish import finish
from fincount.training.loop import blend
from fincount.training.plan import Plan
from fincount.training.recipes import SONAR, recipe_named

SONAR_SCENES = 240


def fresh_scenes(work: Path) -> Plan:
    """Scenes of their own, since no run's held-out frames were held out from the others."""
    folder = simulate(work / "calibration", 6 * SONAR_SCENES, seed=2, recordings=SONAR_SCENES)
    labels = fincount.read_labels(folder)
    split = labels.frames["frame"].isin([1, 3]).map({True: "val", False: "train"})
    return Plan(
        SONAR, [labels], [split], f"{SONAR_SCENES} scenes of their own", None, None, None, 0
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work"))
    args = parser.parse_args()
    network, *others = map(load_network, args.models)
    for count, other in enumerate(others, 2):
        blend(network, other, 1 / count)

    trained = read_card(args.models[0])
    if args.name == "sonar":
        plan, learned = fresh_scenes(args.work), set()
    else:
        sets = inputs(args.name, args.data, args.work, scenes=0)["labels"]
        recipe = replace(recipe_named(trained.provenance.recipe), sizing=trained.sizing)
        plan = Plan(recipe, sets, *assign_splits(sets, seed=0), None, None, None, seed=0)
        learned = learned_frames(args.models[0])
    path = args.work / f"{args.name}.fincount"
    card = finish(network, plan, path, 0, (), torch.device("cpu"), no_progress).card
    provenance = replace(
        trained.provenance, held_out=plan.held_out_by, accuracy=card.provenance.accuracy
    )
    card = replace(card, provenance=provenance)
    write_model(path, card, read_part(path, GRAPH), read_part(path, WEIGHTS), learned)
    print(card.calibration, provenance.accuracy, sep="\n")


if __name__ == "__main__":
    main()
