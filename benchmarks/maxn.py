"""How often Confirm MaxN offers a frame with a clip's true MaxN, on Luderick's held-out deployment.

python benchmarks/maxn.py
"""

import argparse
import tempfile
from pathlib import Path

import fincount
from fincount.results.maxn_queue import candidates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--model", default="camera")
    parser.add_argument("--fps", type=float, default=3)
    args = parser.parse_args()
    labels = fincount.read_labels(args.data / "luderick/labels.csv").frames
    labels = labels[labels["site"] == "deployment-3"]
    truths = {
        Path(file).name: own.set_index("frame")["count"] for file, own in labels.groupby("file")
    }
    with tempfile.TemporaryDirectory() as scratch:
        files = sorted(set(labels["file"]))
        results = fincount.survey(files, scratch, model=args.model, fps=args.fps)
        offered = sampled = 0
        for recording in results.view.recordings():
            truth, frames = truths[recording.name], recording.frames.frame
            rows = [each.row for each in candidates(recording)]
            offered += truth.reindex(frames[rows]).max() == truth.max()
            sampled += truth.reindex(frames).max() == truth.max()
    print(f"{len(files)} clips: true MaxN is offered in {offered}, and sampled in {sampled}")


if __name__ == "__main__":
    main()
