"""Learning from a few labels, with a model that takes red squares for fish as well as white."""

import numpy as np
import pandas as pd
import pytest
from footage import fish_centre, scene, with_weed
from PIL import Image

import fincount
from fincount.analysis.adapt import learn, most_instructive
from fincount.analysis.counts import estimate
from fincount.analysis.marks import Marks
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.core.types import Frame
from fincount.media.stills import array_picture
from fincount.training.adapt import adapt_model


def observed(model, *scenes):
    frames = (Frame(array_picture(with_weed(*each), View())) for each in scenes)
    return Observations.of(model.observe(frames))


def fish(count):
    return fincount.Detections.of([fish_centre(n) for n in range(count)])


@pytest.fixture(scope="module")
def model(squares):
    return fincount.load_model(squares)


def counts(model, adapted, *scenes):
    return estimate(observed(model, *scenes), adapted.calibration).counts.count.tolist()


def test_each_fish_has_a_box_and_features(model):
    found = model.predict(with_weed(2, 1)).detections
    assert found.wh.tolist() == [[16, 16]] * 3
    assert found.features[:, 0].tolist() == [58, 58, -70]
    frame = Frame(array_picture(scene(1), View()))
    clicked = model.features_at(frame, np.array([fish_centre(0), (200, 60), (999, -5)]))
    assert clicked.features[:, 0].tolist() == [58, -55, -55]
    assert clicked.score == pytest.approx([0.9, 0, 0])


def test_corrected_frames_teach_and_say_how_well(model):
    scenes = [(1, 2), (3, 1), (0, 2), (2, 2), (4, 3), (1, 1)]
    marks = [Marks(fish(count)) for count, _ in scenes]
    adapted = learn(observed(model, *scenes), marks, model.card.calibration)
    assert counts(model, adapted, (5, 4), (0, 3), (2, 0)) == [5, 0, 2]
    assert (adapted.held_back, adapted.error_after) == (6, 0)
    assert adapted.error_before == pytest.approx(11 / 6)
    assert adapted == learn(observed(model, *scenes), marks, model.card.calibration)


def test_rejections_alone_teach_and_leave_the_fish(model):
    rejected = np.array([[*fish_centre(1), np.nan, np.nan]])
    marks = [Marks(rejected=rejected, complete=False, group="a track")] * 9
    adapted = learn(observed(model, *[(1, 1)] * 9), marks, model.card.calibration)
    assert counts(model, adapted, (3, 2), (0, 2)) == [3, 0]


def test_rejecting_an_echo_keeps_the_stronger_fish_that_looks_like_it(model):
    seen, start = observed(model, *[(2, 0)] * 30), model.card.calibration
    is_echo = seen.candidates.xy[:, 0] == fish_centre(1)[0]
    seen = seen.with_scores(np.where(is_echo, 0.6, 0.8).astype(np.float32))
    rejected = np.array([[*fish_centre(1), np.nan, np.nan]])
    adapted = learn(seen, [Marks(rejected=rejected, complete=False, group="a track")] * 30, start)
    assert estimate(seen, start).is_fish.all()
    assert estimate(seen, adapted.calibration).is_fish.tolist() == (~is_echo).tolist()


def test_rejecting_one_fish_among_its_like_does_not_erase_the_others(model):
    seen = observed(model, *[(8, 0)] * 30)
    seen = seen.with_scores(np.full(len(seen.candidates), 0.6, np.float32))
    rejected = np.array([[*fish_centre(0), np.nan, np.nan]])
    marks = [Marks(rejected=rejected, complete=False, group="a track")] * 30
    adapted = learn(seen, marks, model.card.calibration)
    assert estimate(seen, adapted.calibration).counts.count.min() >= 7


def test_an_incomplete_frame_teaches_only_its_fish(model):
    marks = [Marks(fish(1), complete=False)] * 8
    adapted = learn(observed(model, *[(5, 0)] * 8), marks, model.card.calibration)
    assert counts(model, adapted, (5, 0)) == [5]


def test_totals_alone_teach(model):
    adapted = learn(observed(model, *[(8, 0)] * 20), [Marks(total=12)] * 20, model.card.calibration)
    assert counts(model, adapted, (4, 0), (0, 0)) == [6, 0]


def test_without_labels_nothing_changes(model):
    assert learn(observed(model), [], model.card.calibration).calibration == model.card.calibration


def test_the_frames_that_teach_most_are_not_all_alike(model):
    seen = observed(model, *[(3, 0)] * 8, (0, 3))
    doubtful = seen.with_scores(np.full(len(seen.candidates), 0.35))
    assert 8 in most_instructive(doubtful, model.card.calibration, 2)


def test_a_small_survey_offers_as_many_frames_as_are_asked_for(model):
    seen = observed(model, *[(n, 0) for n in range(1, 7)])
    doubtful = seen.with_scores(np.full(len(seen.candidates), 0.35))
    assert len(set(most_instructive(doubtful, model.card.calibration, 5))) == 5


def write_labels(folder, scenes, **columns):
    rows = []
    for number, (count, weed) in enumerate(scenes):
        Image.fromarray(with_weed(count, weed)).save(folder / f"{number}.png")
        points = [{"x": x, "y": y} for x, y in map(fish_centre, range(count))]
        rows += [{"file": f"{number}.png", **point, **columns} for point in points or [{}]]
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return fincount.read_labels(folder / "labels.csv")


def test_an_adapted_model_is_a_model_like_any_other(tmp_path, squares):
    labels = write_labels(tmp_path, [(1, 2), (3, 1), (0, 2), (2, 2)])
    first, second = (adapt_model([labels], tmp_path / n / "m.fincount", squares) for n in "ab")
    assert first.path.read_bytes() == second.path.read_bytes()
    assert fincount.load_model(first.path).predict(with_weed(4, 3)).count == 4
    again = adapt_model([labels], tmp_path / "again.fincount", first.path)
    assert fincount.load_model(again.path).predict(with_weed(4, 3)).count == 4


def test_test_rows_never_teach(tmp_path, squares):
    labels = write_labels(tmp_path, [(1, 2)], split="test")
    with pytest.raises(fincount.InputError, match="none of its frames can teach"):
        adapt_model([labels], tmp_path / "m.fincount", squares)


def test_a_model_without_features_cannot_be_adapted(tmp_path, request):
    old = request.path.with_name("stored") / "v2" / "squares.fincount"
    with pytest.raises(fincount.InputError, match="no features"):
        adapt_model([write_labels(tmp_path, [(1, 0)])], tmp_path / "m.fincount", old)
