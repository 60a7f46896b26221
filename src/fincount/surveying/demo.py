"""A survey of simulated sonar, beside its true counts."""

from pathlib import Path

import pandas as pd

from fincount.core.progress import Progress
from fincount.labels.read import read_labels
from fincount.results.results import Results
from fincount.simulate.recordings import write_scenarios
from fincount.simulate.scenarios import Scenario
from fincount.surveying.api import survey

_SCENARIOS = [
    Scenario(fish=300, frames=60, dolphins=2, window_m=(3, 14), beams=128, fps=3),
    Scenario(fish=25, frames=45, lingers=True, window_m=(2, 9), beams=128, fps=3),
    Scenario(fish=0, frames=30, dolphins=1, nets=1, window_m=(3, 13), beams=96, fps=3),
]


def run_demo(folder: Path, progress: Progress) -> tuple[Results, pd.DataFrame]:
    labels = write_scenarios(folder / "simulated", _SCENARIOS, seed=2022)
    results = survey(labels.parent, folder / "results", progress=progress)
    truth = read_labels(labels).frames
    truth = truth.assign(
        file=[Path(f).name for f in truth["file"]], true=truth["count"].astype(int)
    )
    return results, results.frames.merge(truth[["file", "frame", "true"]].astype({"frame": int}))
