"""The library as a notebook meets it."""

import re
import shutil
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from footage import fish_centre, seconds, write_still, write_video
from matplotlib import pyplot

import fincount

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_results_open_unchanged_with_the_types_that_pandas_users_expect(footage, survey, squares):
    for name in ("a", "b"):
        write_video(footage / f"{name} $1$ 2024-03-31_015959.mp4", seconds(1, 2))
    names = sorted(path.name for path in footage.iterdir())
    sheet = pd.DataFrame({"recording": names, "time_zone": "Europe/Oslo", "depth_m": [4, 5.5]})
    folder = survey(footage, model=fincount.load_model(squares), deployments=sheet).folder

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before, results = contents(), fincount.open_results(str(folder))
    times = results.frames["timestamp"]
    assert (str(times.dt.tz), times[3].hour, (times[3] - times[0]).seconds) == ("Europe/Oslo", 3, 1)
    assert results.bins["timestamp"].dt.tz == times.dt.tz
    assert pd.api.types.is_integer_dtype(results.points["frame"])
    assert len(repr(results).splitlines()) == 4
    assert [bar.get_height() for bar in results.plot().patches] == [2, 2]
    assert results.plot(names[0]).lines[0].get_ydata().tolist() == [1, 1, 1, 2, 2, 2]
    assert contents() == before

    sheet.loc[1, "time_zone"] = "+10:00"
    assert str(survey(footage, deployments=sheet).frames["timestamp"].dt.tz) == "UTC"
    sheet.loc[1, "time_zone"] = None
    assert survey(footage, deployments=sheet).frames["timestamp"][6] == pd.Timestamp(
        "2024-03-31 01:59:59"
    )


def test_models_and_predictions_show_and_plot(squares, tmp_path):
    model = fincount.load_model(squares)
    prediction = model.predict(write_still(tmp_path / "a.png", 3))
    assert repr(prediction).startswith("<Prediction: 3 fish")
    assert len(prediction.plot().patches) == 3
    assert "squares" in repr(model)
    assert len(fincount.load_model("camera").plot().patches) == 3
    assert {"open_results", "Results", "survey"} <= set(dir(fincount))


def test_the_guide_to_comparing_detectors(footage, tmp_path, survey, squares, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(write_still(footage / "reef.jpg", 2), tmp_path)
    rows = []
    for fish in (2, 3, 4):
        write_video(footage / f"{fish}.mp4", seconds(fish))
        rows += [(f"footage/{fish}.mp4", 10, *fish_centre(i), i) for i in range(fish)]
    survey(footage)
    table = pd.DataFrame(rows, columns=["file", "frame", "x", "y", "score"])
    table.drop(columns="score").to_csv("labels.csv", index=False)
    table.assign(score=table["score"].clip(0.1, 0.9)).to_csv("predictions.csv", index=False)
    guide = (Path(__file__).parents[1] / "docs/comparing.md").read_text("utf-8")
    code, session = "".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), {}
    exec(code.replace('"camera"', repr(str(squares))), session)
    # The other detector misses one fish in each frame.
    assert session["scores"].comparison.loc["mae"].tolist() == [0, 1, -1, -1, -1]
    assert session["scores"].comparison.loc["point_recall", "difference"] == pytest.approx(3 / 9)
