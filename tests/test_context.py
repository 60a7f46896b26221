"""What a model takes from the frames around one: pooling, scenery, and a camera that moves."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from footage import fish_centre, number_in, scene, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from square_model import write_square_model

import fincount
from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import sums_of
from fincount.core.geometry import Sizing, View
from fincount.core.observations import Observations
from fincount.core.types import Frame
from fincount.media.context import median
from fincount.media.exposure import Exposure, relit
from fincount.media.motion import with_context_that_helps
from fincount.media.stills import array_picture
from fincount.model.card import CloserLook
from fincount.model.maps import Maps
from fincount.model.runtime import OnnxBackend


def pooled_sums(sums, doubts, fps=3.0, windows=1):
    times = np.arange(len(sums)) / fps
    seen = Observations.from_arrays(
        top=[0.01] * len(sums), density_sum=sums, uncertainty=doubts, time_s=times, window=windows
    )
    return sums_of(seen, Calibration(pools_frames=True)).density_sum


def test_a_doubtful_flicker_is_voted_down_and_a_clear_brief_pass_is_kept():
    assert pooled_sums([0.1, 0.2, 0.1, 0.9, 0.2, 0.1, 0.1], 0.7).round().max() == 0
    passing = [0, 0, 0, 1, 1, 0, 0, 0]
    assert pooled_sums(passing, 0.25) == pytest.approx(passing, abs=0.05)


def test_a_detector_keeps_a_sure_brief_pass_and_drops_a_doubtful_one():
    def highest(brief):
        tops = [0.1] * 5 + [brief] * 2 + [0.1] * 5
        seen = Observations.from_arrays(top=tops, time_s=np.arange(12) / 3, window=1)
        return sums_of(seen, Calibration(counts=False, pools_frames=True)).top.max()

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


@pytest.fixture(scope="module")
def doubtful(tmp_path_factory):
    """It scores a square at a half, which is not enough to tell it from a stone."""
    calibration = Calibration(peak_weight=1, peak_softness=0.1, discounts_scenery=True)
    path = tmp_path_factory.mktemp("model") / "doubtful.fincount"
    return write_square_model(path, calibration=calibration, score=0.5)


def on_gravel(*places):
    image = (
        np.random.default_rng(0).integers(20, 120, (32, 64, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    )
    for x, y in map(fish_centre, places):
        image[y - 8 : y + 8, x - 8 : x + 8] = 255
    return image


def test_stills_of_a_fixed_camera_lose_what_they_all_show(footage, survey, doubtful):
    for number in range(1, 7):
        Image.fromarray(on_gravel(0, number)).save(footage / f"{number}.png")
    assert survey(footage, model=doubtful).frames["count"].tolist() == [1] * 6
    pd.DataFrame({"file": [f"{n}.png" for n in range(1, 7)], "count": 1}).to_csv(
        footage / "labels.csv", index=False
    )
    errors = [
        fincount.evaluate(doubtful, footage / "labels.csv", stills=alone).metrics["mae"]
        for alone in (False, True)
    ]
    assert errors == [0, 1]
    assert fincount.load_model(doubtful).predict(footage / "1.png").count == 2


def test_fish_in_a_frozen_picture_are_counted(footage, survey, doubtful):
    write_video(footage / "a.mp4", [0] * 9, rate=3, change=lambda _: on_gravel(0, 3, 9))
    assert survey(footage, model=doubtful).frames["count"].tolist() == [3] * 9


def test_scenery_is_not_counted_in_the_calm_between_two_fish(footage, survey, doubtful):
    def change(image):
        return on_gravel(0, *[3 + number_in(image)] * (number_in(image) in (2, 7)))

    write_video(footage / "a.mp4", [0] * 9, rate=3, change=change)
    assert survey(footage, model=doubtful).frames["count"].tolist() == [0, 0, 1, 0, 0, 0, 0, 1, 0]


def test_the_network_looks_only_where_something_has_changed(doubtful, monkeypatch):
    stones = np.tile(on_gravel(0), (4, 3, 1))
    places, frames = [[], [(8, 8)], [(400, 264)], [(760, 504)], [(24, 488), (744, 56)], []], []
    for fish in places:
        image = stones.copy()
        for x, y in fish:
            image[y - 8 : y + 8, x - 8 : x + 8] = 255
        frames.append(Frame(array_picture(image, View()), stones, window=1))
    model, shapes, run = fincount.load_model(doubtful), [], OnnxBackend.__call__
    everywhere = replace(model, card=replace(model.card, cheap_look=None))
    full = Observations.of(everywhere.observe(frames))
    monkeypatch.setattr(OnnxBackend, "__call__", lambda *a: shapes.append(a[1].shape) or run(*a))
    assert Observations.of(model.observe(frames)).pack() == full.pack()
    # Three patches, the frame with fish in far corners, and the scenery.
    shares = sorted(np.prod(shape[2:]) / (512 * 768) for shape in shapes)
    assert shares == pytest.approx([0.05] * 3 + [1, 1], abs=0.02)


@pytest.mark.parametrize(("fps", "most_pixels"), [(10, 0.3), (3, 1)])
def test_raw_sonar_is_looked_at_in_full_twice_a_second(squares, monkeypatch, fps, most_pixels):
    water, frames = np.zeros((640, 384), np.uint8), []
    for n in range(15):
        image = water.copy()
        for y in [96, 496][: n // 5]:
            image[y : y + 16, 8 * n : 8 * n + 16] = 255
        picture = replace(array_picture(image, View()), area_m2=50.0)
        frames.append(Frame(picture, water, time_s=n / fps, window=1))
    model, pixels, run = fincount.load_model(squares), [], OnnxBackend.__call__
    everywhere = replace(model, card=replace(model.card, cheap_look=None))
    full = Observations.of(everywhere.observe(frames))
    monkeypatch.setattr(OnnxBackend, "__call__", lambda *a: pixels.append(a[1].size) or run(*a))
    assert Observations.of(model.observe(frames)).pack() == full.pack()
    assert full.frames.density_sum.tolist() == [0] * 5 + [1] * 5 + [2] * 5
    assert sum(pixels) <= most_pixels * 15 * 8 * water.size


def test_a_frame_in_which_nothing_changed_is_judged(footage, survey, doubtful):
    def change(image):
        return on_gravel(*[5] * (number_in(image) == 4))

    write_video(footage / "a.mp4", [0] * 9, rate=3, change=change)
    frames = survey(footage, model=doubtful).frames
    assert frames["count"].tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert frames["p_fish"].drop(4).between(0, 0.1).all()


@pytest.mark.parametrize(
    "blind",
    [
        lambda image: image * 0,
        lambda image: image * 0 + 255,
        lambda image: image // 10 + 140,
        lambda image: cv2.add(image, 150),
    ],
    ids=["black", "white", "silt", "flash"],
)
def test_a_frame_that_shows_nothing_is_unread(footage, survey, blind):
    def change(image):
        return blind(on_gravel()) if 4 <= number_in(image) <= 7 else on_gravel()

    write_video(footage / "a.mp4", [0] * 14, rate=3, change=change)
    results = survey(footage)
    assert results.frames["count"].isna().tolist() == [4 <= n <= 7 for n in range(14)]
    assert results.recordings["maxn"].tolist() == [0]


def test_context_is_brought_to_the_light_of_a_fading_frame():
    bright = on_gravel()
    faded = (bright * 0.55).astype(np.uint8)
    context = relit(bright, Exposure.of(bright), Exposure.of(faded))
    assert np.abs(context.astype(int) - faded).mean() < 2


def test_only_frames_with_many_fish_get_a_closer_look(tmp_path):
    rule, sizing = CloserLook(many=6), Sizing(max_pixels=256 * 128)
    path = write_square_model(tmp_path / "m.fincount", sizing=sizing, closer_look=rule)
    model = fincount.load_model(path)
    few, many = (model.predict(scene(n).repeat(2, 0).repeat(2, 1)) for n in (2, 9))
    assert (few.density.shape, many.density.shape) == ((16, 32), (32, 64))
    assert np.abs(few.detections.xy - [(48, 48), (112, 48)]).max() < 1


@pytest.mark.parametrize(("score", "looks"), [(0.9, 1), (0.4, 3)])
def test_fish_that_were_seen_well_get_no_further_look(tmp_path, monkeypatch, score, looks):
    rule, sizing = CloserLook(many=6, large_pixels=16, sure_pixels=16), Sizing(max_pixels=256 * 128)
    path = write_square_model(tmp_path / "m.fincount", score=score, sizing=sizing, closer_look=rule)
    calls, run = [], OnnxBackend.__call__
    monkeypatch.setattr(OnnxBackend, "__call__", lambda *a: calls.append(a) or run(*a))
    fincount.load_model(path).predict(scene(9).repeat(2, 0).repeat(2, 1))
    assert len(calls) == looks


def test_a_faint_change_in_murky_water_is_looked_at(doubtful):
    murk = np.full((256, 512, 3), 178, np.uint8)
    image = murk.copy()
    image[64:80, 64:80] = 182
    frame = Frame(array_picture(image, View()), murk, window=1)
    (seen,) = fincount.load_model(doubtful).observe([frame])
    assert seen.density_sum == pytest.approx(1)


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
    (frame,) = with_context_that_helps(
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


def test_a_large_fish_is_taken_from_the_look_that_sees_it_whole():
    def maps(shape, fish):
        centres, sizes = np.zeros(shape, np.float32), np.ones((2, *shape), np.float32)
        for row, column, score, size in fish:
            centres[row, column], sizes[:, row, column] = score, size
        return Maps(centres, centres, centres, sizes, sizes)

    in_pieces = maps((20, 40), [(11, 18, 0.3, 3), (11, 24, 0.3, 3), (2, 2, 0.5, 2)])
    from_afar = maps((10, 20), [(5, 10, 0.6, 8), (8, 2, 0.9, 1)])
    peaks = in_pieces.with_large_fish(from_afar, ratio=2, least_cells=6).peaks()
    assert peaks == pytest.approx(np.array([[21.5, 11.5, 0.6], [2.5, 2.5, 0.5]]))


def test_open_water_is_read_after_a_school_has_left(footage, survey):
    write_video(footage / "a.mp4", [20] * 8 + [3] * 2 + [0] * 2, rate=3)
    assert survey(footage).frames["count"].tolist() == [20] * 8 + [3] * 2 + [0] * 2
