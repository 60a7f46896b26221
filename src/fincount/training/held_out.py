"""What the validation frames say about a trained network: its calibration and its accuracy."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from fincount.analysis.calibrate import fit_counting, fit_intervals, fit_presence, for_other_sites
from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import Evidence, counts_from, evidence_of
from fincount.core.progress import Progress
from fincount.core.system import usable_cores
from fincount.evaluation.observe import Observed, observe
from fincount.evaluation.scores import headline
from fincount.model.model import Model
from fincount.training.plan import Plan

Accuracy = dict[str, float | None]


def starting_calibration(plan: Plan) -> Calibration:
    architecture, frames = plan.recipe.architecture, plan.frames("train")
    with_fish = frames[frames["present"]]
    if plan.origin and plan.adapting and plan.origin.card.calibration.counts:
        # A lesson rests on the features, and training has changed those.
        return replace(plan.origin.card.calibration, lesson=None)
    if architecture.head == "tarling":
        return Calibration(presence_weights=(0.0, 2.0, 2 * math.log(2)))
    if architecture.head != "pyramid" or with_fish["count"].isna().all():
        return Calibration(counts=False, pools_frames=architecture.uses_context)
    sparse_points = with_fish["located"].any() and architecture.stride > 4
    # A dense school is part of its own background, and must not be discounted with it.
    return Calibration(
        peak_weight=0.5 if sparse_points else 0.0,
        presence_weights=(1.0, 1.0, 1.2),
        discounts_scenery=bool(sparse_points),
        pools_frames=True,
    )


def calibrate(model: Model, plan: Plan, progress: Progress) -> tuple[Calibration, Accuracy]:
    """Fit the model's calibration afresh, for moving pictures and for stills."""
    start, seen = model.card.calibration, _HeldOut.observe(model, plan, progress)
    moving = seen.with_context()
    if len(moving.truth):
        stills = _HeldOut.observe(model, plan, progress, stills=True)
        for_stills = stills.fit(start.for_stills or start, plan)
        fitted = replace(moving.fit(start, plan), for_stills=for_stills)
    elif start.for_stills:
        # Only stills were held out, so nothing is known of the intervals on video.
        fitted = replace(moving.fit(start, plan), for_stills=seen.fit(start.for_stills, plan))
    else:
        fitted = seen.fit(start, plan)
    return fitted, seen.accuracy(fitted)


def accuracy_of(model: Model, plan: Plan, progress: Progress) -> Accuracy:
    return _HeldOut.observe(model, plan, progress).accuracy(model.card.calibration)


@dataclass(frozen=True)
class _HeldOut:
    """A network's evidence on the validation frames, beside their labels."""

    evidence: Evidence
    truth: pd.DataFrame

    @classmethod
    def observe(
        cls, model: Model, plan: Plan, progress: Progress, stills: bool = False
    ) -> _HeldOut:
        def report(done: float, step: str) -> None:
            progress(1.0, f"Checking held-out frames: {done:.0%}")

        parts, truth, threads = [], [], usable_cores()
        for labels, chosen in plan.chosen("val"):
            seen = observe(model, labels, chosen, threads=threads, stills=stills, progress=report)
            parts.append(seen)
            truth.append(labels.frames.loc[seen.items, ["count", "present"]])
        seen = Observed.concatenate(parts)
        evidence = evidence_of(seen.observations, model.card.calibration)[seen.rows]
        return cls(evidence, pd.concat(truth, ignore_index=True))

    def with_context(self) -> _HeldOut:
        kept = ~self.evidence.still
        return _HeldOut(self.evidence[kept], self.truth[kept].reset_index(drop=True))

    def fit(self, start: Calibration, plan: Plan) -> Calibration:
        """The papers' outputs stay as published. Tarling's gains intervals and probabilities."""
        fitted, head = start, plan.recipe.architecture.head
        if head in ("pyramid", "tarling"):
            fitted = fit_presence(fitted, self.evidence, self.truth["present"].to_numpy(bool))
        if not start.counts:
            return fitted
        counts = self.truth["count"].dropna()
        evidence = self.evidence[counts.index.to_numpy()]
        if head == "pyramid":
            fitted = fit_counting(fitted, evidence, counts.to_numpy())
        fitted = fit_intervals(fitted, evidence, counts.to_numpy())
        return for_other_sites(fitted) if plan.holds_out_sites else fitted

    def accuracy(self, calibration: Calibration) -> Accuracy:
        frames = pd.DataFrame(counts_from(self.evidence, calibration).columns()).assign(
            true_count=self.truth["count"], present=self.truth["present"]
        )
        return headline(frames, calibration.threshold(bool(self.evidence.still.all())))
