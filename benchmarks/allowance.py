"""What the shortcuts cost in accuracy: a model with them and without, on validation frames only.

They are the cheap look, and no further look for a fish that was seen well.

python benchmarks/allowance.py
"""

import argparse
import sys
import time
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import fincount
from fincount.analysis.series import find_events
from fincount.core.durations import DEFAULT_FPS
from fincount.simulate.beds import read_bed
from fincount.simulate.recordings import write_scenarios
from fincount.simulate.scenarios import Scenario

MAE_OVER_MEAN, AUC = 0.01, 0.002
RECIPE = Path(__file__).parents[1] / "recipes/camera.toml"


def validation_sets(data: Path) -> Iterator[tuple[str, fincount.LabelSet]]:
    """Label sets whose `val` rows did not train the bundled model."""
    for water in ("baited", "fishway"):
        yield water, fincount.read_labels(data / water / "labels.csv")
    trained = tomllib.loads(RECIPE.read_text())["train"]
    held_out = {each["labels"]: each["hold_out"] for each in trained if "hold_out" in each}
    for path, sites in [*held_out.items(), ("river/labels.csv", None)]:
        labels = fincount.read_labels(data / path)
        chosen = labels.frames["site"].isin(sites) if sites else True
        labels.frames["split"] = np.where(chosen, "val", "train")
        yield Path(path).parent.name, labels


def fish_events(frames: pd.DataFrame, threshold: float) -> list[set[int]]:
    """The rows with a labelled fish, of each event that has one."""
    events = []
    for _, clip in frames[frames["clip"] != ""].groupby("clip"):
        above, times_s = clip["p_fish"].to_numpy() >= threshold, np.arange(len(clip)) / DEFAULT_FPS
        for first, last in find_events(above, times_s):
            events.append(set(clip[first : last + 1].query("present").index))
    return [rows for rows in events if rows]


def sonar(data: Path, work: Path, name: str) -> None:
    """On simulated rivers of its own, over the bed of a real clip that no model trains on."""
    if not (labels := work / "allowance/labels.csv").exists():
        bed = read_bed(data / "sonar/video/salmon_aris.mp4")
        river = Scenario(10, 150, fps=10, river=True, bed=bed, window_m=(1, 10))
        write_scenarios(labels.parent, [river] * 8, 501)
    cheap = fincount.load_model(name, threads=1)
    full = replace(cheap, card=replace(cheap.card, cheap_look=None))
    figures = [fincount.evaluate(model, labels).metrics for model in (full, cheap)]
    table = pd.DataFrame(figures, ["without", "with"]).eval("mae_over_mean = mae / mean_count")
    print("sonar:", table[["mae_over_mean", "point_f1", "passage_error"]].round(4), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="baited fishway deepfish luderick river sonar")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="camera")
    parser.add_argument("--sonar-model", default="sonar")
    parser.add_argument("--work", type=Path, default=Path("work/speed"))
    args = parser.parse_args()
    cheap, failed = fincount.load_model(args.model, threads=1), []
    never_sure = replace(cheap.card.closer_look, sure_score=np.inf)
    full = replace(cheap, card=replace(cheap.card, cheap_look=None, closer_look=never_sure))
    for name, labels in validation_sets(args.data):
        if args.sets and name not in args.sets:
            continue
        figures, events = [], []
        for model in (full, cheap):
            began = time.process_time()
            result = fincount.evaluate(model, labels, split="val")
            mae, mean, auc = (result.metrics[key] for key in ("mae", "mean_count", "auc"))
            figures.append([mae / mean if mean else None, auc, time.process_time() - began])
            events.append(fish_events(result.frames, model.card.calibration.fish_threshold))
        table = pd.DataFrame(figures, ["without", "with"], ["mae/mean", "auc", "cpu_s"], float)
        lost = sum(rows.isdisjoint(set().union(*events[1])) for rows in events[0])
        print(f"{name}: {lost} of {len(events[0])} events with fish are lost\n{table.round(4)}")
        change = table.diff().iloc[1]
        if (
            lost
            or change["mae/mean"] > MAE_OVER_MEAN
            or (name == "deepfish" and change["auc"] < -AUC)
        ):
            failed.append(name)
    if "sonar" in args.sets or not args.sets:
        sonar(args.data, args.work, args.sonar_model)
    sys.exit(f"Beyond the allowance: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
