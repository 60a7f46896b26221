from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fincount.analysis.tracks import adopt, best_views, link, summarise
from fincount.core.detections import Detections
from fincount.core.observations import Observations


def seen(paths, score=0.8, size=40, pixel=1.0):
    """Observations of paths (fish, sample, xy) that are NaN where unseen. `track` is the truth."""
    paths = np.asarray(paths, float)
    sample, fish = np.nonzero(np.isfinite(paths[..., 0]).T)
    scores = np.broadcast_to(score, len(paths))[fish]
    found = Detections.of(paths[fish, sample] * pixel, scores, wh=size * pixel, track=fish)
    return Observations.from_arrays(
        found, sample, top=np.ones(paths.shape[1]), scale_xy=(pixel, -pixel)
    )


def line(start, end, samples=30):
    return np.linspace(start, end, samples)


def same_groups(a, b):
    return len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=True)))


@pytest.mark.parametrize("fps", [3, 10])
@pytest.mark.parametrize("pixel", [1, 0.015])
@pytest.mark.parametrize("size", [40, np.nan])
def test_fish_that_pass_each_other_keep_their_numbers(fps, pixel, size):
    n = 8 * fps
    paths = [line((0, 100), (400, 106), n), line((400, 100), (0, 106), n)]
    paths += np.random.default_rng(0).normal(0, 1, (2, n, 2))
    observed = seen(paths, size=size, pixel=pixel)
    track, apart = (
        link(observed, np.arange(n) / fps),
        abs(observed.candidates.xy[:, 0] / pixel - 200) > 5,
    )
    assert same_groups(track[apart], observed.candidates.track[apart])


def test_a_short_gap_is_closed_and_a_long_one_is_not():
    for unseen, tracks in (8, 1), (25, 2):
        path = line((0, 0), (300, 0), 60)
        path[20 : 20 + unseen] = np.nan
        assert len(set(link(seen([path]), np.arange(60) / 10))) == tracks


def test_a_pause_in_the_recording_ends_a_track():
    times_s = np.r_[np.arange(15), 600 + np.arange(15)] / 3
    assert link(seen([line((5, 5), (6, 6))]), times_s).tolist() == [1] * 15 + [2] * 15


def test_weak_clutter_does_not_steal_a_track():
    rng = np.random.default_rng(1)
    paths = [line((0, 100), (300, 100)), *rng.uniform((0, 0), (300, 200), (6, 30, 2))]
    observed = seen(paths, score=[0.8] + [0.08] * 6)
    track, fish = link(observed, np.arange(30) / 5), observed.candidates.track == 0
    assert len(set(track[fish])) == 1
    assert track[fish][0] not in track[~fish]


def test_a_school_is_followed_across_the_solvers_blocks():
    places = np.mgrid[0:600:60, 0:300:30].reshape(2, -1).T
    observed = seen([line(xy, xy + np.array([300, 40]), 50) for xy in places])
    assert same_groups(link(observed, np.arange(50) / 10), observed.candidates.track)


def test_independent_stills_are_never_linked():
    assert link(seen([line((5, 5), (5, 5), 4)]), None).tolist() == [1, 2, 3, 4]


@given(st.integers(0, 10**6), st.integers(0, 6), st.integers(1, 12))
def test_a_track_has_one_candidate_at_most_in_each_sample(seed, fish, samples):
    rng = np.random.default_rng(seed)
    paths = rng.integers(0, 5, (fish, samples, 2)) * 10.0
    paths[rng.random((fish, samples)) < 0.3] = np.nan
    observed, times_s = seen(paths, rng.random(fish)), np.arange(samples) / 10
    track = link(observed, times_s)
    assert len(set(zip(track, observed.frame_of, strict=True))) == len(track)
    assert set(track) == set(range(1, len(set(track)) + 1))
    tracked = replace(observed.candidates, track=track)
    assert summarise(tracked, observed.frame_of, times_s).frames.sum() == len(track)
    assert set(track[best_views(tracked)]) == set(track)


def test_a_summary_prefers_a_persons_name_and_the_clearest_view():
    fish = Detections.of(
        np.zeros((4, 2)),
        [0.5, 0.9, 0.6, 0.7],
        wh=30,
        track=[7, 7, 2, 7],
        taxon=["Bream", "Bream", "", "Luderick"],
        taxon_score=[0.9, 0.9, np.nan, 1],
        checked=[False, False, False, True],
    )
    tracks = summarise(fish, np.array([0, 1, 1, 4]), np.arange(5) / 2)
    assert tracks.track.tolist() == [2, 7]
    assert tracks.taxon.tolist() == ["", "Luderick"]
    assert tracks.best.tolist() == [2, 1]
    assert tracks.checked.tolist() == [False, True]
    assert (tracks.start_s.tolist(), tracks.end_s.tolist()) == ([0.5, 0], [0.5, 2])
    assert tracks.score == pytest.approx([0.6, 0.7])


def test_best_views_are_spread_over_the_track():
    fish = Detections.of(np.zeros((6, 2)), [0.9, 0.8, 0.3, 0.4, 0.2, 0.1], track=1)
    assert best_views(fish).tolist() == [0, 3, 4]


def test_a_marked_fish_takes_the_track_under_it_or_a_new_one():
    observed = seen([line((0, 0), (90, 0), 10), line((0, 80), (90, 80), 10)])
    marked = Detections.of([(33, 84), (38, 80), (300, 300)])
    assert adopt(marked, np.array([3, 3, 3]), observed).tolist() == [1, 2, 3]
