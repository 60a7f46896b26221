"""Train the bundled models, and the separate models that the accuracy figures come from.

python benchmarks/models.py camera --data ../shared/data --minutes 8
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import fincount
from fincount.labels.labelset import LabelSet
from fincount.simulate.recordings import Scenario, simulate, write_scenarios

NAMES = ["camera", "sonar", "official", "new_sites_a", "new_sites_b", "cells"]
# Tested by neither new-site split, so that choices made on them leak into neither.
VALIDATION_SITES = ["7393", "7482", "9852", "9870", "9892"]
# The bundled model is calibrated on a reef, a mangrove, turbid flats and seagrass.
CALIBRATION_SITES = ["7490", "7585", "9892", "9907", "deployment-3"]
CAMERA_CREDITS = [
    "DeepFish: Saleh et al. 2020, James Cook University (MIT); boxes from the Roboflow project "
    "joan-lleo-jncmc/data-challenge-3 (CC BY 4.0)",
    "Luderick: Ditria et al., doi:10.1594/PANGAEA.926930 (CC BY 4.0); boxes as re-published in "
    "sarpakar/ReefFishCount-YOLO",
    "Roboflow Aquarium (CC BY 4.0)",
    "Fish4Knowledge fish crops: Huang, Boom and Fisher (free use with credit)",
    "ImageNet and Pascal VOC samples, as pictures without fish (research terms)",
    "MobileNetV3 weights from timm, pretrained on ImageNet",
]
SONAR_CREDITS = ["MobileNetV4 weights from timm, pretrained on ImageNet"]


def holding_out(path: Path, sites: list[str], keep_test: bool = True) -> LabelSet:
    labels = fincount.read_labels(path)
    split = labels.frames["site"].isin(sites).map({True: "val", False: "train"})
    split = split.mask((labels.frames["split"] == "test") & keep_test, "test")
    return replace(labels, frames=labels.frames.assign(split=split))


def inputs(name: str, data: Path, work: Path, scenes: int) -> dict:
    if name == "official":
        return {"labels": [fincount.read_labels(data / "deepfish/labels.csv")]}
    if name == "cells":
        return {"labels": [fincount.read_labels(data / "cells/labels.csv")]}
    if name == "sonar":
        labels = simulate(work / "simulated", 5 * scenes, seed=1, recordings=scenes)
        # The sides of a net look like fish that swim along the beams, and need extra practice.
        noise = [
            Scenario(n % 3, 3, dolphins=n % 4, nets=int(n % 4 < 3)) for n in range(scenes // 3)
        ]
        return {
            "labels": [labels, write_scenarios(work / "noise", noise, 3)],
            "credits": SONAR_CREDITS,
        }
    if name == "camera":
        deepfish = holding_out(data / "deepfish/labels.csv", CALIBRATION_SITES, keep_test=False)
        luderick = holding_out(data / "luderick/labels.csv", CALIBRATION_SITES)
    else:
        deepfish = holding_out(data / f"deepfish/{name}.csv", VALIDATION_SITES)
        luderick = holding_out(data / "luderick/labels.csv", CALIBRATION_SITES)
    return {
        "labels": [deepfish, luderick, fincount.read_labels(data / "aquarium/labels.csv")],
        "external": data / "external",
        "credits": CAMERA_CREDITS,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--from", dest="start", help="the same model from an earlier stage")
    parser.add_argument("--scenes", type=int, default=1500, help="recordings to simulate")
    args = parser.parse_args()
    began, shown = time.monotonic(), set()

    def progress(done: float, step: str) -> None:
        if (stage := (int(done * 8), step[:5])) not in shown:
            shown.add(stage)
            print(f"{args.name} {time.monotonic() - began:4.0f} s  {step}", flush=True)

    given = inputs(args.name, args.data, args.work, args.scenes)
    minutes = args.minutes - (time.monotonic() - began) / 60
    output = args.work / f"{args.name}.fincount"
    card = fincount.train(
        output=output, start=args.start, minutes=minutes, progress=progress, **given
    ).card
    print(card.calibration, card.provenance.steps, card.provenance.accuracy, sep="\n")


if __name__ == "__main__":
    main()
