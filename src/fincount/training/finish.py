"""Calibrate a trained network on held-out frames, and measure it there."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fincount.core.system import usable_cores
from fincount.core.types import Frame, Progress
from fincount.evaluation.observe import observe
from fincount.evaluation.scores import headline
from fincount.labels.labelset import LabelSet
from fincount.model.calibration import Calibration, Evidence, Figures
from fincount.model.maps import Maps
from fincount.model.model import Model
from fincount.stats.calibrate import fit_counting, fit_intervals, fit_presence
from fincount.training.recipes import Recipe


@dataclass(frozen=True)
class HeldOut:
    """A network's evidence on the validation frames, beside their labels."""

    evidence: list[Evidence]
    truth: pd.DataFrame

    @classmethod
    def observe(
        cls, model: Model, sets: list[LabelSet], splits: list[pd.Series], progress: Progress
    ) -> "HeldOut":
        def keep(item: int, frame: Frame, maps: Maps) -> tuple[int, Evidence]:
            return item, maps.evidence(maps.peaks())

        def report(done: float, step: str) -> None:
            progress(1.0, f"Checking held-out frames: {done:.0%}")

        evidence, truth = [], []
        for labels, split in zip(sets, splits, strict=True):
            chosen = split == "val"
            seen = list(observe(model, labels, chosen, keep, threads=usable_cores(), progress=report))
            evidence += [each for _, each in seen]
            truth.append(labels.frames.loc[[item for item, _ in seen], ["count", "present"]])
        return cls(evidence, pd.concat(truth, ignore_index=True))

    def calibrate(self, start: Calibration, recipe: Recipe) -> Calibration:
        """The papers' outputs stay as published; they only gain intervals and probabilities."""
        head, fitted = recipe.architecture.head, start
        if head in ("pyramid", "tarling"):
            fitted = fit_presence(fitted, self.evidence, self.truth["present"].to_numpy(bool))
        counts = self.truth["count"].dropna()
        evidence = [self.evidence[i] for i in counts.index]
        if start.counts and head == "pyramid":
            fitted = fit_counting(fitted, evidence, counts.to_numpy())
        return fit_intervals(fitted, evidence, counts.to_numpy()) if start.counts else fitted

    def accuracy(self, calibration: Calibration) -> dict[str, float | None]:
        rows = [calibration.figures(each) for each in self.evidence]
        frames = pd.DataFrame(rows, columns=Figures._fields, dtype=float).assign(
            true_count=self.truth["count"], present=self.truth["present"]
        )
        return headline(frames, calibration.fish_threshold)


def starting_calibration(recipe: Recipe, counts: bool, located: bool) -> Calibration:
    if recipe.architecture.head == "tarling":
        return Calibration(presence_weights=(0.0, 2.0, float(2 * np.log(2))))
    if recipe.architecture.head != "pyramid" or not counts:
        return Calibration(counts=False)
    blended = Calibration(presence_weights=(1.0, 1.0, 1.2))
    return replace(blended, peak_weight=0.5) if located and recipe.architecture.stride > 4 else blended
