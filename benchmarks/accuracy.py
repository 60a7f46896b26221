"""The accuracy figures that are not one `fincount evaluate` call.

python benchmarks/accuracy.py baselines ranking
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

import fincount
from fincount.analysis import metrics


def baselines(data: Path, work: Path) -> None:
    """What the official split gives a method that never looks at a picture."""
    frames = fincount.read_labels(data / "deepfish/labels.csv").frames
    frames["place"] = frames["file"].str.extract(r"f(\d+)\.jpg")[0].astype(int)
    train, test = (
        frames[frames["split"] == name].sort_values("place") for name in ("train", "test")
    )
    nearest = pd.merge_asof(
        test, train, on="place", by="clip", direction="nearest", suffixes=("", "_near")
    )
    clip_label = test["clip"].map(train.groupby("clip")["present"].mean())
    print(
        "nearest training frame: MAE",
        f"{(nearest['count'] - nearest['count_near']).abs().mean():.3f}",
    )
    print("the clip's label: AUC", metrics.auc(test["present"].to_numpy(), clip_label.to_numpy()))


def ranking(data: Path, work: Path, waters=("baited", "sonar"), steps=1200, seeds=(1, 2)) -> None:
    """Whether `--unlabelled` helps our own recipes when few frames are labelled.

    Run `mullet_like.py work/mullet_like` first.
    """
    sources = {
        "baited": ("camera", data / "baited/labels.csv", "val", data / "baited_unlabelled"),
        "sonar": ("sonar", work / "mullet_like", "train", work / "mullet_like/unlabelled"),
    }
    for water, seed in product(waters, seeds):
        recipe, path, pool, raw = sources[water]
        labels = fincount.read_labels(path)
        split = labels.frames["split"]
        few = split.where(split == "test", "unused")
        few[split[split == pool].sample(60, random_state=seed).index] = "train"
        labels = replace(labels, frames=labels.frames.assign(split=few))
        for unlabelled in None, raw:
            options = {"recipe": recipe, "steps": steps, "seed": seed, "unlabelled": unlabelled}
            model = fincount.train(labels, work / f"ranking_{water}.fincount", **options).path
            mae = fincount.evaluate(model, labels).metrics["mae"]
            print(f"{water}, seed {seed}, ranking {bool(unlabelled)}: MAE {mae:.1f}", flush=True)


def main() -> None:
    figures = {"baselines": baselines, "ranking": ranking}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", choices=figures)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work"))
    args = parser.parse_args()
    for name in args.figures:
        figures[name](args.data, args.work)


if __name__ == "__main__":
    main()
