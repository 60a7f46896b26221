"""What the validation frames say about a trained network: its calibration and its accuracy."""

import math
from dataclasses import replace

import pandas as pd

from fincount.analysis.calibrate import (
    CROWD,
    Truth,
    fit_counts,
    fit_intervals,
    fit_presence,
    for_other_sites,
    presence_for_other_sites,
)
from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import FrameSums, counts_from, expected_count, sums_of
from fincount.analysis.rescore import rescored
from fincount.core.progress import Progress
from fincount.core.system import usable_cores
from fincount.evaluation.observe import Observed, observe
from fincount.evaluation.scores import headline
from fincount.labels.footage import clip_names
from fincount.model.model import Model
from fincount.training.plan import Plan

Accuracy = dict[str, float | None]

_ENOUGH_WATERS = 3


def starting_calibration(plan: Plan) -> Calibration:
    architecture, frames = plan.recipe.architecture, plan.frames("train")
    with_fish = frames[frames["present"]]
    if plan.origin and plan.adapting and plan.origin.card.calibration.counts:
        # A lesson rests on the features, and training has changed those.
        return replace(plan.origin.card.calibration, lesson=None)
    if architecture.head == "tarling":
        return Calibration(presence_weights=(0.0, 2.0, 2 * math.log(2)))
    if architecture.head != "pyramid":
        return Calibration(counts=False)
    if with_fish["count"].isna().all():
        return Calibration(
            counts=False,
            # Even odds at the score where a candidate counts for half a fish.
            presence_weights=(2.5, 0.0, 1.55),
            discounts_scenery=plan.recipe.augmentation == "camera",
            pools_frames=True,
        )
    sparse_points = with_fish["located"].any() and architecture.stride > 4
    is_sonar = plan.recipe.augmentation == "sonar"
    # A dense school is part of its own background, and must not be discounted with it.
    return Calibration(
        peak_weight=0.75 if sparse_points or is_sonar else 0.0,
        presence_weights=(1.0, 1.0, 1.2),
        discounts_scenery=bool(sparse_points),
        pools_frames=True,
        keeps_to_fan=is_sonar,
        least_peak=0.2 * is_sonar,
        # Lone fish are counted best one by one. In a school, their echoes run together.
        peaks_fade_at=float(CROWD * is_sonar),
    )


def calibrate(model: Model, plan: Plan, progress: Progress) -> tuple[Calibration, Accuracy]:
    """Fit the model's calibration afresh. The papers' counts stay as published."""
    fitted, head = model.card.calibration, plan.recipe.architecture.head
    sums, truth = _held_out(model, plan, progress)
    tried_widely = truth["water"].nunique() >= _ENOUGH_WATERS
    if head in ("pyramid", "tarling"):
        told = (truth["present"] | truth["complete"]).to_numpy()
        fitted = fit_presence(
            fitted, sums[told], truth["present"].to_numpy(bool)[told], 0.85 if tried_widely else 0.5
        )
        if plan.holds_out_sites and not tried_widely:
            sites = truth["site"].nunique()
            fitted = presence_for_other_sites(model.card.calibration, fitted, sites)
    if fitted.counts:
        counted = truth["count"].notna().to_numpy()
        known = Truth(*(truth[name].to_numpy()[counted] for name in ("count", "water", "clip")))
        if head == "pyramid":
            fitted = fit_counts(fitted, sums[counted], known)
        else:
            expected = expected_count(sums[counted], fitted)
            fitted = fit_intervals(fitted, expected, sums[counted], known)
        if plan.holds_out_sites:
            fitted = for_other_sites(fitted, tried_widely)
    return fitted, _accuracy(sums, truth, fitted)


def accuracy_of(model: Model, plan: Plan, progress: Progress) -> Accuracy:
    return _accuracy(*_held_out(model, plan, progress), model.card.calibration)


def _held_out(model: Model, plan: Plan, progress: Progress) -> tuple[FrameSums, pd.DataFrame]:
    """The network's sums on the validation frames, and their labels. Each set is a water."""

    def report(done: float, step: str) -> None:
        progress(1.0, f"Checking held-out frames: {done:.0%}")

    parts, tables = [], []
    for water, (labels, chosen) in enumerate(plan.chosen("val")):
        seen = observe(
            model, labels, chosen, threads=usable_cores(), progress=report, keep_unread=True
        )
        frames = labels.frames.loc[seen.items]
        clips = clip_names(frames)
        parts.append(seen)
        tables.append(frames.assign(water=water, clip=clips.mask(clips == "", frames["file"])))
    seen, truth = Observed.concatenate(parts), pd.concat(tables, ignore_index=True)
    # Training has already refused footage that cannot be decoded, so these frames were blinded.
    shown = seen.observations.frames.read[seen.rows]
    truth = truth[shown].assign(clip=lambda rows: rows["clip"].factorize()[0])
    calibration = model.card.calibration
    sums = sums_of(rescored(seen.observations, calibration), calibration)
    return sums[seen.rows[shown]], truth.reset_index(drop=True)


def _accuracy(sums: FrameSums, truth: pd.DataFrame, calibration: Calibration) -> Accuracy:
    frames = pd.DataFrame(counts_from(sums, calibration).columns())
    frames = frames.assign(true_count=truth["count"], present=truth["present"])
    return headline(frames.assign(complete=truth["complete"]), calibration.fish_threshold)
