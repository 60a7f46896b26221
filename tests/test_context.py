"""What a model takes from the frames around one: pooling, scenery, and a camera that moves."""

import cv2
import numpy as np
import pandas as pd
import pytest
from footage import write_still, write_video
from hypothesis import given
from hypothesis import strategies as st
from square_model import write_square_model

import fincount
from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import evidence_of
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.core.types import Frame
from fincount.media.context import median
from fincount.media.motion import as_stills_while_moving
from fincount.media.stills import array_picture
from fincount.model.maps import Maps


def pooled_sums(sums, doubts, fps=3.0, windows=1):
    times = np.arange(len(sums)) / fps
    seen = Observations.from_arrays(
        top=[0.01] * len(sums), density_sum=sums, uncertainty=doubts, time_s=times, window=windows
    )
    return evidence_of(seen, Calibration(pools_frames=True)).density_sum


def test_a_doubtful_flicker_is_voted_down_and_a_clear_brief_pass_is_kept():
    assert pooled_sums([0.1, 0.2, 0.1, 0.9, 0.2, 0.1, 0.1], 0.7).round().max() == 0
    passing = [0, 0, 0, 1, 1, 0, 0, 0]
    assert pooled_sums(passing, 0.25) == pytest.approx(passing, abs=0.05)


def test_a_detector_keeps_a_sure_brief_pass_and_drops_a_doubtful_one():
    def highest(brief):
        tops = [0.1] * 5 + [brief] * 2 + [0.1] * 5
        seen = Observations.from_arrays(top=tops, time_s=np.arange(12) / 3, window=1)
        return evidence_of(seen, Calibration(counts=False, pools_frames=True)).top.max()

    assert highest(0.8) < 0.5 < highest(0.999)


def test_frames_far_apart_in_time_or_in_other_windows_are_not_pooled():
    sums = [0, 1, 0, 1]
    assert pooled_sums(sums, 2, fps=0.5) == pytest.approx(sums)
    assert pooled_sums(sums, 2, windows=[1, 2, -1, -1]) == pytest.approx(sums)


@given(st.lists(st.floats(0, 400), min_size=1, max_size=30), st.floats(0, 50), st.floats(0.5, 10))
def test_pooling_stays_within_the_counts_and_reads_the_same_backward(sums, doubt, fps):
    forward = pooled_sums(sums, doubt, round(fps) + 0.3)
    assert min(sums) - 1e-3 <= forward.min() <= forward.max() <= max(sums) + 1e-3
    assert forward == pytest.approx(pooled_sums(sums[::-1], doubt, round(fps) + 0.3)[::-1])


def test_evaluating_a_few_frames_gives_the_counts_of_a_survey(footage, tmp_path, survey):
    calibration = Calibration(pools_frames=True)
    model = write_square_model(tmp_path / "doubtful.fincount", calibration=calibration, doubt=0.5)
    fish = np.random.default_rng(0).integers(1, 5, 130)
    write_video(footage / "a.mp4", fish.tolist(), rate=3)
    labelled = [0, 17, 59, 60, 129]
    labels = pd.DataFrame({"file": "a.mp4", "frame": labelled, "count": fish[labelled]})
    labels.to_csv(footage / "labels.csv", index=False)
    surveyed = survey(footage, model=model).frames["expected"]
    assert np.abs(surveyed - fish).mean() > 0.3
    evaluated = fincount.evaluate(model, footage / "labels.csv").frames["expected"]
    assert evaluated.tolist() == pytest.approx(surveyed[labelled].tolist(), abs=1e-3)
    alone = survey(footage, tmp_path / "alone", model=model, workers=1).frames["expected"]
    assert alone.equals(surveyed)


def test_stills_have_a_calibration_of_their_own(footage, tmp_path, survey):
    calibration = Calibration(for_stills=Calibration(density_gain=0.5))
    model = write_square_model(tmp_path / "two.fincount", calibration=calibration)
    write_video(footage / "a.mp4", [4] * 6, rate=3)
    (footage / "labels.csv").write_text("file,frame,count\na.mp4,2,4\n")
    counts = [
        fincount.evaluate(model, footage / "labels.csv", stills=stills).frames["count"][0]
        for stills in (False, True)
    ]
    assert counts == [4, 2]


def test_stills_have_a_fish_threshold_of_their_own(footage, tmp_path, survey):
    calibration = Calibration(fish_threshold=1.1, for_stills=Calibration())
    model = write_square_model(tmp_path / "two.fincount", calibration=calibration)
    write_video(footage / "a.mp4", [2] * 6, rate=3)
    write_still(footage / "stills" / "a.png", 2)
    assert survey(footage, model=model).recordings["fish_fraction"].tolist() == [0, 1]
    (footage / "labels.csv").write_text("file,count\nstills/a.png,2\n")
    assert fincount.evaluate(model, footage / "labels.csv").metrics["false_negative_rate"] == 0


def test_doubtful_scenery_is_discounted_but_a_clear_still_fish_is_not():
    def maps(columns, scores):
        centres = np.zeros((9, 40), np.float32)
        centres[4, columns] = scores
        return Maps(centres, centres, 0 * centres, 0 * centres[None], centres[None][:0])

    leaf, resting, swimming = 0.5, 0.9, 0.6
    swayed = maps([6, 20, 35], [leaf, resting, swimming])
    seen = swayed.without_scenery(maps([5, 20], [leaf, resting]))
    assert seen.density[4, [6, 20, 35]] == pytest.approx([0, resting, swimming])


def taken_as_moving(images):
    pictures = [array_picture(image, View()) for image in images]
    (frame,) = as_stills_while_moving(
        [Frame(pictures[3], median(images), pictures[2], pictures[4])]
    )
    return frame.background is None


def test_a_sliding_view_is_told_from_swaying_weed_and_from_a_fish_in_open_water():
    rng = np.random.default_rng(0)
    reef = cv2.resize(rng.integers(0, 255, (60, 100), np.uint8), (700, 420))
    assert taken_as_moving([reef[:288, 12 * n : 12 * n + 512] for n in range(7)])
    assert not taken_as_moving([reef[:288, :512]] * 7)

    x, y = np.meshgrid(np.arange(512, dtype="f4"), np.arange(288, dtype="f4"))
    bends = [cv2.resize(rng.normal(60, 14, (5, 8)).astype("f4"), (512, 288)) for _ in range(7)]
    assert not taken_as_moving([cv2.remap(reef, x + b, y + b, 1) for b in bends])

    water = np.full((288, 512), 90, np.uint8)
    swimming = [
        cv2.ellipse(water.copy(), (100 + 40 * n, 140), (18, 7), 0, 0, 360, 70, -1) for n in range(7)
    ]
    assert not taken_as_moving(swimming)
