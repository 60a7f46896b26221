"""The bundled models' accuracy on footage that is made here. The margins allow for retraining,
and catch a model that is broken, miscalibrated or fed the wrong input."""

import pandas as pd
import pytest
from drawn_reef import write_reef

import fincount
from fincount.simulate.recordings import write_scenarios
from fincount.simulate.scenarios import Scenario


@pytest.fixture(scope="module")
def reef(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reef")
    return pd.concat(write_reef(folder / f"{fish}.mp4", fish, seed=fish) for fish in (0, 2, 5, 14))


@pytest.mark.parametrize("stills", [False, True])
def test_the_camera_model_counts_drawn_fish_and_leaves_empty_water_empty(reef, stills):
    metrics = fincount.evaluate("camera", reef, stills=stills).metrics
    assert metrics["mae"] < 0.15 * metrics["mean_count"]
    assert metrics["point_f1"] > 0.88
    assert metrics["coverage"] > 0.85
    assert metrics["maxn_mae"] <= 1
    assert metrics["false_event_clips"] == 0


def test_passage_in_sonar_is_counted_and_measured_by_default(tmp_path, survey):
    river = Scenario(4, 150, fps=10, river=True, window_m=(2, 7))
    labels = write_scenarios(tmp_path / "river", [river], seed=3)
    true = pd.read_csv(labels.with_name("crossings.csv")).sort_values("frame")
    found = survey(labels.parent, model=None, upstream="right").crossings
    assert len(true) > 1
    assert found["direction"].eq("upstream").tolist() == true["direction"].eq("right").tolist()
    assert found["length_m"].tolist() == pytest.approx(true["length_m"].tolist(), rel=0.35)


def test_the_sonar_model_counts_schools_of_any_size(tmp_path):
    schools = [Scenario(n, 8, window_m=(3, 10), beams=128, fps=3) for n in (0, 10, 60, 250)]
    metrics = fincount.evaluate("sonar", write_scenarios(tmp_path, schools, seed=3)).metrics
    assert metrics["mae"] < 0.25 * metrics["mean_count"]
    assert metrics["by_count"]["0"]["mae"] < 0.5
    assert metrics["coverage"] > 0.7


def test_the_sonar_model_takes_neither_bubbles_nor_nets_for_a_school(tmp_path):
    scenes = [Scenario(0, 6, nets=n % 2, bubbles=1, window_m=(3, 10), fps=3) for n in range(4)]
    metrics = fincount.evaluate("sonar", write_scenarios(tmp_path, scenes, seed=3)).metrics
    assert metrics["mae"] < 10
