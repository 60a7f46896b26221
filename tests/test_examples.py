"""Every public call has an example in its docstring, and each gives what it shows."""

import doctest
import inspect
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import attrgetter
from pathlib import Path

import matplotlib
import pytest
from footage import fish_centre, seconds, write_still, write_video
from labelling import Person
from matplotlib import pyplot

import fincount

matplotlib.use("agg")

PUBLIC = {name: getattr(fincount, name) for name in fincount.__all__}
METHODS = "Results.plot Results.table Model.predict Model.plot Prediction.plot LabelSet.marks_of"
CALLS = [name for name, each in PUBLIC.items() if inspect.isfunction(each)]
CALLS += ["Detections", "Results", *METHODS.split(), "LabelSet.summary", "LabelSet.write"]


@pytest.fixture(scope="module")
def study(tmp_path_factory, squares):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("study")
    write_video(folder / "footage/north.mp4", seconds(0, 1, 2, 3, rate=3), rate=3)
    write_video(folder / "footage/south.mp4", seconds(1, rate=3), rate=3)
    write_still(folder / "reef.jpg", 2)
    (folder / "drops.csv").write_text("recording,site\nnorth.mp4,North\nsouth.mp4,South\n")
    rows = ["file,frame,x,y", "footage/north.mp4,0,,"]
    for fish in (1, 2, 3):
        rows += [f"footage/north.mp4,{3 * fish},{x},{y}" for x, y in map(fish_centre, range(fish))]
    (folder / "labels.csv").write_text("\n".join(rows))
    (folder / "predictions.csv").write_text("\n".join(rows[:-1]))
    shutil.copy(Path(__file__).with_name("stored") / "v1/pond.toml", folder)
    with ThreadPoolExecutor(1) as pool:
        options = {"model": squares, "deployments": folder / "drops.csv", "executor": pool}
        results = fincount.survey(folder / "footage", folder / "results", **options)
    Person(results).accept("north.mp4", 9, 3)
    return folder


@pytest.mark.parametrize("name", CALLS)
def test_example(name, study, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "study"))
    # One step, of a network that needs no download.
    brief = partial(
        fincount.train, steps=1, backbone="mobilenetv3_small_050.random", size=(128, 64)
    )
    text = inspect.getdoc(attrgetter(name)(fincount))
    example = doctest.DocTestParser().get_doctest(text, PUBLIC | {"train": brief}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    pyplot.close("all")
    assert attempted and not failed
