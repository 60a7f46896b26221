"""The records of fish and of raw output, and the fingerprint that names a file's content."""

import numpy as np
from footage import overwrite, scene
from hypothesis import given
from hypothesis import strategies as st

from fincount import Detections, load_model
from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import estimate
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.core.types import Frame, Unread
from fincount.media.fingerprint import fingerprint
from fincount.media.stills import array_picture


def same(a, b):
    np.testing.assert_equal(a.columns(), b.columns())


def random_observations(seed, frames):
    rng = np.random.default_rng(seed)
    frame_of = np.arange(frames).repeat(rng.integers(0, 9, frames))
    n = len(frame_of)
    candidates = Detections.of(
        rng.random((n, 2)),
        rng.random(n),
        features=rng.integers(-128, 127, (n, 64)),
        taxon=rng.choice(["", "cod", "Ærø"], n).tolist(),
    )
    return Observations.from_arrays(
        candidates,
        frame_of,
        top=rng.random(frames),
        density_sum=4 * rng.random(frames),
        uncertainty=0.5,
        heat=[rng.bytes(size) for size in rng.integers(0, 3, frames)],
    )


@given(st.integers(0, 999), st.integers(0, 60), st.integers(0, 60))
def test_raw_output_is_unchanged_by_cutting_packing_and_joining(seed, frames, cut):
    whole = random_observations(seed, frames)
    parts = [Observations.unpack(part.pack()) for part in (whole[:cut], whole[cut:])]
    joined = Observations.concatenate(parts)
    same(joined.frames, whole.frames)
    same(joined.candidates, whole.candidates)
    assert joined.frame_of.tolist() == whole.frame_of.tolist()


@given(st.integers(0, 999))
def test_the_fish_of_a_frame_are_its_strongest_candidates(seed):
    seen = random_observations(seed, 20)
    estimates = estimate(seen, Calibration())
    for row, count in enumerate(estimates.counts.count.astype(int)):
        scores, is_fish = seen.candidates.score[seen.span(row)], estimates.is_fish[seen.span(row)]
        assert sorted(scores[is_fish], reverse=True) == sorted(scores, reverse=True)[:count]


def test_an_unread_frame_keeps_its_place_and_its_cause(squares):
    model = load_model(squares)
    two, five = (Frame(array_picture(scene(n), View())) for n in (2, 5))
    seen = Observations.of(model.observe([Unread(0, "cut"), two, Unread(2, "dark"), five]))
    assert seen.frames.cause.tolist() == ["cut", "", "dark", ""]
    counts = estimate(seen, model.card.calibration).counts
    np.testing.assert_equal(counts.count, [np.nan, 2, np.nan, 5])
    assert np.isnan(counts.p_fish).tolist() == [True, False, True, False]


def test_a_fingerprint_goes_by_content_and_its_recipe_is_fixed(tmp_path):
    small, large = tmp_path / "small", tmp_path / "large"
    small.write_bytes(b"fish")
    large.write_bytes(bytes(range(251)) * 20_000)
    assert fingerprint(small.rename(tmp_path / "renamed")) == "c20df9bcf3f350f380875584"
    assert fingerprint(large) == "644d2d0cb9184b0d928f80f1"
    overwrite(large, large.stat().st_size - 1, b"!")
    assert fingerprint(large) != "644d2d0cb9184b0d928f80f1"


def test_lone_fish_are_counted_by_their_peaks_and_a_school_by_its_density():
    candidates = Detections.of(np.zeros((102, 2)), 0.9)
    observations = Observations.from_arrays(
        candidates,
        np.repeat([0, 1], [2, 100]),
        top=np.full(2, 0.9),
        density_sum=np.array([3.0, 400.0]),
        uncertainty=0.5,
    )
    counts = estimate(observations, Calibration(peak_weight=1, peaks_fade_at=25)).counts
    assert counts.count.tolist() == [2, 399]
