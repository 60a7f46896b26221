"""The simulated river, real beds, and telling rendered sonar from a camera."""

import cv2
import numpy as np
import pandas as pd
import pytest
from footage import write_still, write_video

import fincount
from fincount.analysis.lengths import length_of
from fincount.core.errors import InputError
from fincount.media.files import open_source
from fincount.media.sonar.rendered import find_wedge, is_rendered_sonar
from fincount.simulate.beds import read_bed
from fincount.simulate.recordings import simulate


def fan_video(path, frames=12, turns=0):
    """A fan of 28 degrees with its apex at (160, 420), and a fish that crosses it."""
    rng, number = np.random.default_rng(0), iter(range(frames + 1))
    inside = cv2.ellipse(np.zeros((400, 320), "u1"), (160, 420), (410, 410), -90, -14, 14, 1, -1)

    def draw(_):
        picture = rng.integers(40, 70, inside.shape).astype("u1")
        x = 110 + 8 * next(number)
        picture[148:153, x - 12 : x + 12] = 200
        picture = cv2.putText(picture * inside, "4.5", (5, 200), 0, 0.5, 255)
        return np.rot90(np.dstack([picture] * 3), turns)

    return write_video(path, [0] * frames, rate=10, change=draw)


@pytest.mark.parametrize(("turns", "apex"), [(0, (160, 420)), (1, (420, 160)), (2, (160, -20))])
def test_a_drawn_fan_is_found_whichever_way_it_points(tmp_path, turns, apex):
    video = open_source(fan_video(tmp_path / "a.mp4", turns=turns))
    wedge = find_wedge(video)
    assert is_rendered_sonar(video)
    assert wedge.apex == pytest.approx(apex, abs=12)
    assert np.degrees(wedge.half_angle) == pytest.approx(14, abs=1)
    assert wedge.area((0, 0, 999, 999)) == pytest.approx(np.radians(14) * 410**2, rel=0.06)


def test_camera_footage_is_not_taken_for_sonar(tmp_path):
    assert not is_rendered_sonar(open_source(write_video(tmp_path / "a.mp4", [9] * 12)))
    assert not is_rendered_sonar(open_source(write_still(tmp_path / "a.png", 14)))


def test_real_sonar_and_real_cameras_are_told_apart(data):
    sonar = [*(data / "sonar/video").iterdir(), data / "sonar/mullet/train181.png"]
    cameras = [*(data / "video").glob("*.flv"), *sorted((data / "river").glob("*.mp4"))[::4]]
    assert all(is_rendered_sonar(open_source(path)) for path in sonar)
    assert not any(is_rendered_sonar(open_source(path)) for path in cameras)


def test_a_bed_loses_its_animals(tmp_path):
    frames = read_bed(fan_video(tmp_path / "a.mp4")).frames
    assert frames.shape[::2] == (12, 96)
    assert np.median(frames) == pytest.approx(55, abs=4) and frames.max() < 120
    with pytest.raises(InputError, match="no sonar fan"):
        read_bed(write_video(tmp_path / "b.mp4", [1] * 5))


def test_a_simulated_river_has_tracks_lengths_and_crossings(tmp_path):
    bed = fan_video(tmp_path / "a.mp4")
    labels = fincount.read_labels(simulate(tmp_path / "sim", 200, seed=2, river=True, beds=[bed]))
    fish = labels.marks.query("kind == 'fish'").join(labels.frames["frame"], on="item")
    boxes = fish[["width", "height"]].to_numpy(float)
    assert length_of(boxes) == pytest.approx(fish["length_m"].to_numpy(), abs=0.002)
    crossings = pd.read_csv(tmp_path / "sim/crossings.csv")
    assert len(crossings) > 1
    for row in crossings.itertuples():
        x = fish.loc[fish["track"] == str(row.track), "x"].to_numpy()
        assert (x[0] < 0 <= x[-1]) if row.direction == "right" else (x[-1] < 0 <= x[0])
