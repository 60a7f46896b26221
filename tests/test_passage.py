"""Passage and lengths as pure analysis."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_tracks import line, seen

from fincount.analysis.expansion import expand
from fincount.analysis.lengths import box_of, length_of, track_lengths
from fincount.analysis.passage import find_crossings, find_flow, passage_error
from fincount.analysis.passage_audit import corrected_total, draw_stretches, strata_of
from fincount.core.detections import Detections
from fincount.core.errors import FincountError
from fincount.core.gate import Gate, check_gate

PIXELS, METRES = np.array([[0.0, 0], [400, 200]]), np.array([[-2.0, 9], [2, 1]])


def directions(paths, upstream="right", ends=None, corners=PIXELS, size=40):
    observed = seen(paths)
    fish, gate = observed.candidates, Gate.of(upstream, ends, corners)
    found = find_crossings(fish, observed.frame_of, np.full(len(fish), size), gate)
    return dict(zip(found.track.tolist(), found.direction.tolist(), strict=True))


def test_a_track_counts_by_where_it_starts_and_ends():
    to_and_fro = 60 * np.sin(np.linspace(0, 6 * np.pi, 30))[:, None] * (1, 0)
    paths = [
        line((50, 50), (350, 50)),
        line((350, 50), (50, 50)),
        line((160, 90), (240, 90)) + to_and_fro,
        line((160, 90), (170, 90)) + to_and_fro,
        line((195, 90), (205, 90)),
    ]
    assert directions(paths) == {0: 1, 1: -1, 2: 1}
    assert directions(paths, "left") == {0: -1, 1: 1, 2: -1}


@pytest.mark.parametrize(
    ("lag", "score", "sonar_xy", "crossed"),
    [
        (0, 0.4, np.zeros(2), [0]),
        (0.3, 0.4, np.zeros(2), [0, 1]),
        (0, 0.7, np.zeros(2), [0, 1]),
        (0, 0.4, None, [0, 1]),
    ],
    ids=["an echo", "a fish that lags", "a fish as clear", "no sonar"],
)
def test_an_echo_off_the_surface_is_no_second_fish(lag, score, sonar_xy, crossed):
    path = line((-1, 5), (1, 5))
    observed = seen([path, 1.2 * path - (lag, 0)])
    fish = observed.candidates
    fish = replace(fish, score=np.where(fish.track == 0, 0.7, score))
    lengths, gate = np.full(len(fish), 0.6), Gate.of("right", None, METRES)
    found = find_crossings(fish, observed.frame_of, lengths, gate, sonar_xy=sonar_xy)
    assert sorted(found.track) == crossed


@pytest.mark.parametrize(("marked", "far_score"), [(0, 0.7), (1, 0.2)], ids=["near", "far"])
def test_marking_one_of_two_fish_in_line_never_makes_an_echo_of_either(marked, far_score):
    path = line((-1, 5), (1, 5))
    observed = seen([path, 1.2 * path])
    fish = observed.candidates
    checked = (fish.track == marked) & (observed.frame_of % 2 == 0)
    score = np.select([checked, fish.track == 0], [1, 0.7], far_score)
    fish = replace(fish, score=score, checked=checked)
    lengths, gate = np.full(len(fish), 0.6), Gate.of("right", None, METRES)
    found = find_crossings(fish, observed.frame_of, lengths, gate, sonar_xy=np.zeros(2))
    assert sorted(found.track) == [0, 1]


@pytest.mark.parametrize(("last_frame", "crossed"), [(10, [1]), (19, [0, 1])])
def test_a_track_that_hands_its_fish_over_at_the_line_is_no_second_crossing(last_frame, crossed):
    frames = [np.arange(last_frame + 1), np.r_[6, 11:20]]
    frame_of, track = np.concatenate(frames), np.repeat([0, 1], list(map(len, frames)))
    xy = np.column_stack([0.1 * frame_of - 0.95, 5 + 0.1 * track])
    order = np.argsort(frame_of, kind="stable")
    fish, gate = Detections.of(xy, 0.6, track=track)[order], Gate.of("right", None, METRES)
    found = find_crossings(fish, frame_of[order], np.full(len(fish), 0.5), gate)
    assert sorted(found.track) == crossed


def test_up_is_as_the_picture_is_shown():
    assert directions([line((9, 190), (9, 10))], "up") == {0: 1}
    assert directions([line((0, 2), (0, 8))], "up", corners=METRES, size=0.5) == {0: 1}


def test_only_the_line_itself_counts_whichever_way_it_was_drawn():
    paths = [line((20, 50), (150, 50)), line((20, 150), (150, 150)), line((150, 50), (390, 50))]
    assert directions(paths, ends=(100, 0, 110, 100)) == {0: 1}
    assert directions(paths, ends=(110, 100, 100, 0)) == {0: 1}


@pytest.mark.parametrize(
    ("upstream", "ends", "cause"),
    [("north", None, "left, right"), ("up", (5, 0, 5, 9), "along"), ("up", (1, 1, 1, 1), "ends")],
)
def test_a_gate_that_nothing_can_cross_is_refused(upstream, ends, cause):
    with pytest.raises(FincountError, match=cause):
        check_gate(upstream, ends)


def test_a_line_is_cut_to_the_picture():
    assert sorted(Gate.of("left", None, PIXELS).ends(PIXELS).tolist()) == [[200, 0], [200, 200]]
    assert Gate.of("left", (500, 0, 500, 200), PIXELS).ends(PIXELS) is None
    assert Gate.of("left", (100, 300, 120, 400), PIXELS).ends(PIXELS) is None


@pytest.mark.parametrize("speed", [150, -60])
def test_a_dense_school_is_counted_by_its_flow(speed):
    rng, times_s = np.random.default_rng(0), np.arange(40) / 10
    homes = rng.uniform((0, 0), (400, 200), (600, 2))
    paths = homes[:, None] + times_s[:, None] * (speed, 0) + rng.normal(0, 1.5, (600, 40, 2))
    paths[..., 0] %= 400
    paths[rng.random((600, 40)) < 0.4] = np.nan
    observed, gate = seen(paths), Gate.of("right", None, PIXELS)
    fish = observed.candidates, observed.frame_of, np.full(len(observed.candidates), 40)
    flow = find_flow(*fish, gate, times_s, np.full(40, 600))
    assert flow.mean() == pytest.approx(600 / 400 * speed, rel=0.1)


def test_fish_that_can_be_told_apart_have_no_flow():
    observed = seen([line((0, y), (400, y)) for y in range(0, 900, 45)])
    fish = observed.candidates, observed.frame_of, np.full(600, 40)
    flow = find_flow(*fish, Gate.of("right", None, PIXELS), np.arange(30) / 10, np.full(30, 20))
    assert np.isnan(flow).all()


def test_errors_of_the_two_directions_do_not_cancel():
    assert passage_error(np.array([[8, 2]]), np.array([[9, 1]])) == 0.2
    assert passage_error(np.array([[0, 0]]), np.array([[1, 0]])) is None


@given(st.floats(0.05, 500), st.floats(-7, 7))
def test_a_length_does_not_depend_on_the_heading(length, heading):
    assert length_of(box_of(np.array([length]), np.array([heading]))) == pytest.approx(length)


def test_a_tracks_length_comes_from_its_best_frames():
    boxes = box_of(np.array([20, 50, 52, 54, 25, np.nan, np.nan]), np.zeros(7))
    fish = Detections.of(np.zeros((7, 2)), [0.3, 0.8, 0.9, 0.8, 0.4, 1, 1], wh=boxes)
    lengths = track_lengths(replace(fish, track=np.array([1] * 6 + [2])))
    np.testing.assert_allclose(lengths, [52, np.nan], rtol=1e-5)


def test_a_whole_hour_needs_no_interval_and_a_part_is_scaled_up():
    hours = expand(np.array([0, 1]), np.array([1, 1 / 6]), np.array([70, 12]), np.array([4, 2]))
    low, high = hours.interval()
    assert hours.net == pytest.approx([66, 60])
    assert low[0] == high[0] and low[1] < 30 and high[1] > 90


@pytest.mark.parametrize("group", [1, 6])
def test_daily_intervals_cover_ten_minute_counts(group):
    rng, covered = np.random.default_rng(0), 0
    rate = 2 + 1.5 * np.sin(np.arange(24) / 24 * 2 * np.pi)
    for _ in range(300):
        up = rng.poisson(group * rng.poisson(rate[:, None], (24, 6)))
        day = expand(np.arange(24), np.full(24, 1 / 6), up[:, 0], np.zeros(24))
        low, high = day.summed(np.zeros(24, int)).interval()
        covered += low[0] <= up.sum() <= high[0]
    assert covered / 300 >= 0.92


@pytest.mark.parametrize(
    ("rate", "missed", "false"), [(0.1, 0.05, 0.002), (0.5, 0.3, 0.05), (4, 0.15, 0.3)]
)
def test_a_thousand_passage_audits_cover_the_true_total(rate, missed, false):
    rng, covered, estimates = np.random.default_rng(0), 0, []
    true = rng.poisson(rate * rng.gamma(1, 1, 2000))
    model = rng.binomial(true, 1 - missed) + rng.poisson(false, len(true))
    strata = strata_of(model)
    for _ in range(1000):
        rows = draw_stretches(model, 30, rng)
        total = corrected_total(
            model.sum(), np.bincount(strata), strata[rows], (true - model)[rows]
        )
        covered += total.low <= true.sum() <= total.high
        estimates.append(total.estimate)
    assert covered >= 930
    assert np.mean(estimates) == pytest.approx(true.sum(), rel=0.03)
