"""A camera model in waters that it was not trained on, at default settings.

python benchmarks/waters.py counts river still blinded
"""

import argparse
import tempfile
from pathlib import Path

import av
import numpy as np
import pandas as pd
from PIL import Image

import fincount

WATERS = {
    "baited": "baited/labels.csv",
    "fishway": "fishway/labels.csv",
    "new sites A": "deepfish/new_sites_a.csv",
}
BLINDED_CLIPS = ["7434/empty/7434_NF5", "7482/empty/7482_NF2", "9894/empty/9894_no_fish"]


def counts(model: str, data: Path) -> None:
    crowded = []
    for name, labels in WATERS.items():
        result = fincount.evaluate(model, data / labels)
        figures, mean = result.metrics, result.metrics["mean_count"]
        shown = "frames mean_count mae point_f1 auc false_event_clips coverage maxn_bias"
        row = {key: figures[key] for key in (*shown.split(), "uncertainty_correlation")}
        row |= {f"{key}/mean": figures[key] / mean for key in ("mae", "bias", "interval_width")}
        print(name, {key: round(value, 3) for key, value in row.items() if value is not None})
        crowded.append(result.frames[result.frames["true_count"] >= 10].assign(water=name))
    for name, frames in pd.concat(crowded).groupby("water"):
        low, high, true = frames["count_low"], frames["count_high"], frames["true_count"]
        print(
            f"{name}, {len(frames)} frames of 10 fish or more: coverage",
            f"{true.between(low, high).mean():.2f},",
            f"width/mean {(high - low).sum() / true.sum():.2f}",
        )


def river(model: str, data: Path) -> None:
    figures = fincount.evaluate(model, data / "river/labels.csv").metrics
    print(
        "river",
        {k: round(figures[k], 3) for k in ("false_negative_rate", "false_event_clips", "auc")},
    )


def beside_papers(model: str, data: Path) -> None:
    """What a counter and a detector can both be asked, in waters apart from DeepFish."""
    for water, stills in [("baited", True), ("fishway", True), ("river", True), ("river", False)]:
        figures = fincount.evaluate(model, data / water / "labels.csv", stills=stills).metrics
        shown = ("mae", "auc", "false_negative_rate", "false_positive_rate")
        row = {key: round(figures[key], 3) for key in shown if figures[key] is not None}
        print(water, "stills" if stills else "video", row)


def write_video(path: Path, pictures: list[np.ndarray]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 3, {"preset": "veryfast"})
        stream.cctx.height, stream.cctx.width = (side // 2 * 2 for side in pictures[0].shape[:2])
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def still(model: str, data: Path) -> None:
    """The fishway's validation stills as JPEGs, and each looped as a video of one second."""
    frames = fincount.read_labels(data / "fishway/labels.csv").frames
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("jpegs", "videos")]
        for folder in folders:
            folder.mkdir()
        for file in map(Path, frames.loc[frames["split"] == "val", "file"]):
            image = Image.open(file).convert("RGB")
            image.save(folders[0] / f"{file.stem}.jpg", quality=95)
            write_video(folders[1] / f"{file.stem}.mp4", [np.asarray(image)] * 3)
        jpegs, videos = (
            fincount.survey(folder, folder.with_suffix(".results"), model=model).frames
            for folder in folders
        )
    looped = videos.groupby("recording")["count"].mean().sum()
    print(f"still fish: {looped:.0f} in the looped videos, {jpegs['count'].sum():.0f} in the JPEGs")


def blinded(model: str, data: Path) -> None:
    """Empty clips whose fourth second is black, white, silted, flashed or fading."""
    changes = {
        "plain": lambda picture, _: picture,
        "black": lambda picture, _: picture * 0,
        "white": lambda picture, _: picture * 0 + 255,
        "silt": lambda picture, _: picture * 0.1 + np.multiply(0.9, (154, 154, 120)),
        "flash": lambda picture, _: picture + 153,
        "fade": lambda picture, n: picture * (0.7, 0.45, 0.2, 0.55)[n],
    }
    with tempfile.TemporaryDirectory() as scratch:
        for clip in BLINDED_CLIPS:
            files = sorted((data / "deepfish" / clip).glob("*.jpg"))[:24]
            plain = [np.asarray(Image.open(file), float) for file in files]
            for name, change in changes.items():
                shown = [change(p, n - 9) if 9 <= n <= 12 else p for n, p in enumerate(plain)]
                pictures = [picture.clip(0, 255).astype(np.uint8) for picture in shown]
                write_video(Path(scratch, f"{clip[:4]}_{name}.mp4"), pictures)
        results = fincount.survey(scratch, Path(scratch, "results"), model=model)
        maxn = results.recordings.set_index("recording")["maxn"].to_dict()
        print("blinded: MaxN", maxn, "and", len(results.events), "events")


def main() -> None:
    figures = {each.__name__: each for each in (counts, river, beside_papers, still, blinded)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", choices=figures)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="camera")
    args = parser.parse_args()
    for name in args.figures:
        figures[name](args.model, args.data)


if __name__ == "__main__":
    main()
