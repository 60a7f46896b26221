"""MaxN, events, peaks and calibration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fincount.analysis import metrics
from fincount.analysis.calibrate import (
    Truth,
    fit_counts,
    fit_intervals,
    fit_presence,
    for_other_sites,
    presence_for_other_sites,
)
from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import counts_from, sums_of
from fincount.analysis.series import find_events, maxn_sample, supported_counts
from fincount.core.observations import Observations
from fincount.core.peaks import exactly, local_peaks

SEEDS = st.integers(0, 9999)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=12), st.data())
def test_one_flickering_frame_never_sets_maxn(counts, data):
    flickering = np.array(counts, float)
    flickering[data.draw(st.integers(0, len(counts) - 1))] = 99
    smooth = supported_counts(flickering)
    assert smooth.max() <= max(counts)
    assert flickering[maxn_sample(smooth, flickering, flickering)] == smooth.max()


def test_a_true_peak_is_not_shaved():
    assert supported_counts(np.array([0, 2, 3, 5, 3, 1])).max() == 5
    assert supported_counts(np.array([20, 24, 29, 22])).max() == 29
    assert supported_counts(np.array([0, 0, 1, 0, 0])).max() == 0


def test_a_lone_frame_between_unread_ones_does_not_set_maxn():
    assert np.nanmax(supported_counts(np.array([1, 1, np.nan, 9, np.nan]))) == 1
    assert supported_counts(np.array([4.0])).tolist() == [4]


def test_events_need_two_samples_and_join_under_three_seconds():
    above = np.array([c == "#" for c in "#.##.##..##...#."])
    assert find_events(above, np.arange(16.0)).tolist() == [[2, 6], [9, 10]]


@given(SEEDS)
def test_auc_is_the_share_of_pairs_in_order(seed):
    rng = np.random.default_rng(seed)
    fish, empty = rng.integers(5, size=9), rng.integers(4, size=7)
    pairs = np.mean([(a > b) + (a == b) / 2 for a in fish for b in empty])
    assert metrics.auc(np.arange(16) < 9, np.r_[fish, empty]) == pytest.approx(pairs)


@given(SEEDS, st.integers(0, 200))
def test_there_are_always_as_many_points_as_fish(seed, count):
    heat = np.random.default_rng(seed).random((9, 12)).round(1)
    points = exactly(count, local_peaks(heat, 0.3), heat)
    assert points.shape == (count, 3)
    assert ((points[:, :2] >= 0) & (points[:, :2] <= (12, 9))).all()
    assert (np.diff(points[:, 2]) <= 0).all()


def stills(top, density_sum=0.0, uncertainty=0.0):
    seen = Observations.from_arrays(top=top, density_sum=density_sum, uncertainty=uncertainty)
    return sums_of(seen, Calibration())


def bounds(evidence, calibration):
    counts = counts_from(evidence, calibration)
    return counts.count_low[0], counts.count_high[0]


def noisy_frames(rng, frames):
    means = rng.choice([0.05, 1, 6, 60], frames) * rng.lognormal(0, 0.3, frames)
    return stills(1 - np.exp(-means), means, 0.3 * means**0.4), rng.poisson(means).astype(float)


def fitted_intervals(evidence, counts):
    return fit_intervals(Calibration(), evidence.density_sum, evidence, Truth.of(counts))


def covered(evidence, counts, calibration):
    figures = counts_from(evidence, calibration)
    return (figures.count_low <= counts) & (counts <= figures.count_high)


def test_intervals_cover_nine_in_ten_in_every_band():
    rng = np.random.default_rng(0)
    evidence, counts = noisy_frames(rng, 2000)
    calibration = fit_counts(Calibration(), evidence, Truth.of(counts))
    evidence, counts = noisy_frames(rng, 4000)
    inside, expected = covered(evidence, counts, calibration), evidence.density_sum
    for low, high in [(0, 0.5), (0.5, 3.5), (3.5, 30), (30, 999)]:
        assert 0.87 < inside[(expected >= low) & (expected < high)].mean() < 0.97


def test_a_haze_of_density_is_taken_off_a_school_and_spares_a_few_fish():
    counts = np.random.default_rng(0).integers(70, 300, 200).astype(float)
    evidence = stills([0.9] * 200, counts / 1.1 + 6, 1.0)
    calibration = fit_counts(Calibration(), evidence, Truth.of(counts))
    assert counts_from(evidence, calibration).expected == pytest.approx(counts, abs=1.5)
    assert counts_from(stills([0.9], 4.0, 1.0), calibration).count[0] >= 1


def test_intervals_hold_in_the_worst_water_though_it_has_few_frames():
    rng = np.random.default_rng(0)
    water = np.repeat([0, 1], [1000, 100])
    evidence = stills([0.9] * 1100, 20.0, 1.0)
    counts, others = (20 + rng.normal(0, 1 + 3 * water, (2, 1100))).round()
    calibration = fit_counts(Calibration(), evidence, Truth(counts, water, np.arange(1100)))
    assert covered(evidence, others, calibration)[water == 1].mean() > 0.85


def test_intervals_for_other_sites_do_not_shrink_to_fit_easy_ones():
    evidence = stills([0.9] * 100, 2.0, 0.8)
    fitted = fitted_intervals(evidence, np.full(100, 2.0))
    assert bounds(evidence, fitted) == (2, 3)
    assert bounds(evidence, for_other_sites(fitted)) == (1, 3)


def test_too_few_frames_keep_intervals_wide():
    exact = stills([0.9] * 10, 4.0, 0.1)
    assert bounds(exact, fitted_intervals(exact, np.full(10, 4.0))) == (2, 6)


def test_probabilities_are_calibrated_and_the_threshold_keeps_its_recall():
    rng = np.random.default_rng(1)
    logits = rng.normal(0, 4, 4000)
    present = rng.random(4000) < 1 / (1 + np.exp(-(logits / 2 + 1)))
    evidence = stills(1 / (1 + np.exp(-logits)), density_sum=1.0)
    calibration = fit_presence(Calibration(), evidence, present)
    assert calibration.presence_weights == pytest.approx((0.5, 0, 1), abs=0.12)
    p = counts_from(evidence, calibration).p_fish
    assert (p[present] >= calibration.fish_threshold).mean() == pytest.approx(0.95, abs=0.002)


def test_a_few_easy_sites_do_not_set_a_threshold_that_loses_fish_at_the_next():
    rng, start = np.random.default_rng(1), Calibration(presence_weights=(2.5, 0, 1.55))
    present = np.arange(600) % 2 == 0
    logits = rng.normal(np.where(present, 2, -1), 0.8)
    fitted = fit_presence(start, stills(1 / (1 + np.exp(-logits)), density_sum=1.0), present)

    def finds_a_fainter_fish(sites):
        calibration = presence_for_other_sites(start, fitted, sites)
        p_fish = counts_from(stills([0.5], density_sum=1.0), calibration).p_fish
        return p_fish[0] >= calibration.fish_threshold

    assert finds_a_fainter_fish(sites=3)
    assert not finds_a_fainter_fish(sites=300)
