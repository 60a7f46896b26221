"""The model file, prediction from Python, and the bundled camera model."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from footage import scene, write_still

from fincount import FincountError, InputError, load_model
from fincount.model.file import locate


def test_predict_takes_arrays_paths_and_batches(tmp_path, squares):
    model = load_model(squares)
    images = [scene(3), scene(3)[..., 0], scene(3) / 255, write_still(tmp_path / "a.png", 3)]
    assert [model.predict(image).count for image in images] == [3, 3, 3, 3]
    assert [each.count for each in model.predict(np.stack([scene(1), scene(4)]))] == [1, 4]
    with pytest.raises(FincountError, match="not finite"):
        model.predict(np.full((64, 64), np.nan))


def test_a_large_still_is_tiled_with_nothing_counted_twice(squares):
    image = np.zeros((1300, 2000), np.uint8)
    corners = [(x, y) for x in (8, 888, 1784, 1976) for y in (16, 888, 1272)]
    for x, y in corners:
        image[y : y + 16, x : x + 16] = 255
    prediction = load_model(squares).predict(image)
    assert prediction.count == 12
    assert sorted(prediction.points[:, :2].round().tolist()) == [[x + 8, y + 8] for x, y in corners]


def rewritten(source, target, name, content):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.namelist():
            new.writestr(part, content if part == name else old.read(part))
    return target


@pytest.mark.parametrize(
    ("part", "content", "cause"),
    [
        ("card.json", json.dumps({"format_version": 99}), "needs a newer fincount"),
        ("card.json", json.dumps({"format_version": 1}), "card is damaged"),
        ("card.json", " " * 2_000_000, "over the limit"),
        ("graph.onnx", "no graph", "network cannot be loaded"),
    ],
    ids=["newer", "incomplete", "oversized", "no graph"],
)
def test_a_bad_model_file_is_refused(tmp_path, squares, survey, part, content, cause):
    bad = rewritten(squares, tmp_path / "bad.fincount", part, content)
    with pytest.raises(InputError, match=cause):
        load_model(bad)
    with pytest.raises(InputError, match=cause):
        survey(write_still(tmp_path / "a.jpg"), model=bad)


@pytest.mark.parametrize("name", ["camera", "sonar"])
def test_bundled_models_are_small_and_say_where_they_came_from(name):
    card = load_model(name).card
    assert locate(name).stat().st_size < 25e6
    assert card.provenance.credits
    assert card.provenance.simulated == (name == "sonar")
    assert card.calibration.frames > 100


def test_real_video_has_fish_under_water_and_hardly_any_above(data, survey):
    recordings = survey(data / "video", model=None).recordings.set_index("recording")
    assert recordings["status"].eq("ok").all()
    assert (recordings["maxn"].drop("gopro_max.mp4") >= 3).all()
    assert recordings.loc["gopro_max.mp4", "mean_count"] < 0.5


def test_footage_above_water_has_no_events(data, survey):
    assert survey(data / "video" / "gopro_max.mp4", model=None).events.empty


def test_without_torch_surveys_run_and_training_names_its_extra(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from fincount.cli.app import main; main()"

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=tmp_path
        )

    write_still(tmp_path / "fish" / "a.jpg")
    assert run("survey", "fish", "-o", "results", "--device", "cpu").returncode == 0
    done = run("train", "fish", "-o", "m.fincount")
    assert (done.returncode, 'install ".[train]"' in done.stderr) == (2, True)


def test_a_survey_of_stills_loads_no_library_that_it_does_not_use(tmp_path, squares):
    script = (
        "import sys, fincount; fincount.survey(*sys.argv[1:3], model=sys.argv[3]); "
        "print({'pandas', 'av', 'scipy.special', 'scipy.linalg'} & set(sys.modules))"
    )
    arguments = write_still(tmp_path / "a.jpg", 2), tmp_path / "results", squares
    assert subprocess.check_output([sys.executable, "-c", script, *arguments]).strip() == b"set()"


def test_help_imports_nothing_heavy():
    script = "import sys, fincount.cli.app; print({'numpy', 'pandas', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
