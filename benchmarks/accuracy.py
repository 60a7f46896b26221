"""The accuracy figures that are not one `fincount evaluate` call.

python benchmarks/accuracy.py baselines sonar ranking
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

import fincount
from fincount.analysis import metrics
from fincount.simulate.recordings import Scenario, simulate, write_scenarios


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


def sonar(data: Path, work: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        unseen = fincount.evaluate(
            "sonar", simulate(Path(scratch, "a"), 720, seed=77, recordings=60)
        ).metrics
        print(
            "unseen simulation:",
            {k: round(v, 3) for k, v in unseen.items() if isinstance(v, float)},
        )
        print(f"  MAE over mean count {unseen['mae'] / unseen['mean_count']:.3f}")
        scenes = [
            Scenario(0, 8, dolphins=n % 4, nets=int(n % 4 == 0 or n % 5 == 0)) for n in range(32)
        ]
        noise = fincount.evaluate(
            "sonar", write_scenarios(Path(scratch, "b"), scenes, seed=78)
        ).frames
        print(
            f"only dolphins or nets: mean count {noise['count'].mean():.2f},",
            f"expected {noise['expected'].mean():.2f}",
        )
    real = fincount.load_model("sonar").predict(data / "sonar/mullet/train181.png")
    print(f"real frame of 319 mullet: {real.count} ({real.count_low} to {real.count_high})")


def ranking(data: Path, work: Path, steps: int = 350, seed: int = 1) -> None:
    """Whether `--unlabelled` helps our own recipe. Run `mullet_like.py work/mullet_like` first."""
    labels = fincount.read_labels(work / "mullet_like")
    split = labels.frames["split"]
    for frames in (50, 350):
        unused = split[split == "train"].sample(350 - frames, random_state=seed).index
        few = replace(
            labels,
            frames=labels.frames.assign(split=split.mask(split.index.isin(unused), "unused")),
        )
        for unlabelled in (None, work / "mullet_like/unlabelled"):
            options = {"recipe": "sonar", "steps": steps, "seed": seed, "unlabelled": unlabelled}
            model = fincount.train(few, work / "ranking.fincount", **options).path
            mae = fincount.evaluate(model, few).metrics["mae"]
            print(
                f"{frames} frames, ranking {bool(unlabelled)}: MAE {mae:.1f}",
                flush=True,
            )


def main() -> None:
    figures = {"baselines": baselines, "sonar": sonar}
    figures |= {"ranking": ranking}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", choices=figures)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work"))
    args = parser.parse_args()
    for name in args.figures:
        figures[name](args.data, args.work)


if __name__ == "__main__":
    main()
