"""Average two sonar models that were trained on from the same start, and calibrate the result."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from models import SONAR_CREDITS

import fincount
from fincount.core.types import no_progress
from fincount.model.file import GRAPH, WEIGHTS, read_card, read_part, write_model
from fincount.simulate.recordings import simulate
from fincount.training.export import load_network
from fincount.training.finish import finish
from fincount.training.loop import blend
from fincount.training.plan import Plan
from fincount.training.recipes import SONAR


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs=2)
    parser.add_argument("--work", type=Path, default=Path("work"))
    args = parser.parse_args()
    network, other = map(load_network, args.models)
    blend(network, other, 0.5)

    # Fresh scenes, since neither model's held-out frames were held out from the other.
    labels = fincount.read_labels(simulate(args.work / "calibration", 3000, seed=2, recordings=300))
    split = labels.frames["frame"].isin([2, 7]).map({True: "val", False: "train"})
    plan = Plan(SONAR, [labels], [split], "300 scenes of their own", None, None, None, seed=0)
    trained, path = read_card(args.models[0]).provenance, args.work / "sonar.fincount"
    card = finish(
        network, plan, path, trained.steps, SONAR_CREDITS, torch.device("cpu"), no_progress
    ).card
    card = replace(
        card, provenance=replace(card.provenance, data=("12,000 frames of simulated sonar",))
    )
    write_model(path, card, read_part(path, GRAPH), read_part(path, WEIGHTS), set())
    print(card.calibration, card.provenance.accuracy, sep="\n")


if __name__ == "__main__":
    main()
