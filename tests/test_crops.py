"""The crop model, and model files that carry names."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from footage import fish_centre, scene, write_video
from PIL import Image

import fincount
from fincount.core.detections import Detections
from fincount.core.errors import InputError
from fincount.labels.read import read_labels
from fincount.media.files import open_source
from fincount.model.crops import load_crop_model
from fincount.simulate.recordings import simulate
from fincount.training.adapt import adapt_model


def striped(image):
    """The second and fourth fish get dark stripes."""
    for x, y in map(fish_centre, (1, 3)):
        image[y - 8 : y + 8, x - 6 : x + 8 : 4] = 120
    return image


@pytest.fixture(scope="module")
def named(tmp_path_factory, squares):
    folder = tmp_path_factory.mktemp("named")
    Image.fromarray(striped(scene(2))).save(folder / "a.png")
    rows = [f"a.png,{x},{y},16,16" for x, y in map(fish_centre, (0, 1))]
    text = f"file,x,y,width,height,taxon\n{rows[0]},Plain\n{rows[1]},Striped\n"
    (folder / "labels.csv").write_text(text)
    return adapt_model([read_labels(folder)], folder / "named.fincount", squares).path


def test_like_fish_get_like_embeddings(tmp_path):
    video = open_source(write_video(tmp_path / "a.mp4", [4] * 20, change=striped))
    fish = Detections.of([fish_centre(n) for n in (0, 1, 2, 3)], wh=16)
    looks = load_crop_model().describe(video, np.array([15, 2, 2, 9]), fish).astype(float)
    likeness = looks @ looks.T
    assert np.diag(likeness) == pytest.approx(1, abs=0.01)
    assert min(likeness[0, 2], likeness[1, 3]) > likeness[::2, 1::2].max()


def test_a_model_file_carries_names(named):
    found = fincount.load_model(named).predict(striped(scene(4))).detections
    found = found[np.argsort(found.xy[:, 0])]
    assert found.taxon.tolist() == ["Plain", "Striped"] * 2
    assert (found.taxon_score < 1).all()


def test_evaluate_scores_names_and_passage(named, tmp_path):
    def swim(image, shifts=iter(range(-8, 400, 8))):  # noqa: B008
        return np.roll(striped(image), next(shifts), axis=1)

    write_video(tmp_path / "a.mp4", [2] * 20, rate=10, change=swim)
    rows = [
        {"file": "a.mp4", "frame": frame, "x": fish_centre(n)[0] + 8 * frame, "y": 24}
        | {"width": 16, "height": 16, "track": n, "taxon": taxon}
        for frame in range(20)
        for n, taxon in enumerate(["Plain", "Striped"])
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "labels.csv", index=False)
    metrics = fincount.evaluate(named, tmp_path / "labels.csv").metrics
    assert (metrics["taxon_accuracy"], metrics["passage_error"]) == (1, 0)
    assert metrics["length_error"] is None


def test_evaluate_scores_another_detectors_lengths(tmp_path):
    labels = simulate(tmp_path, 100, seed=2, river=True)
    longer = pd.read_csv(labels).query("kind == 'fish'")
    longer[["width_m", "height_m"]] *= 1.1
    longer.to_csv(tmp_path / "longer.csv", index=False)
    metrics = fincount.evaluate(tmp_path / "longer.csv", labels).metrics
    assert metrics["length_error"] == pytest.approx(0.1, abs=0.01)


def test_damaged_examples_are_named(named, tmp_path):
    with zipfile.ZipFile(named) as old, zipfile.ZipFile(tmp_path / "bad.fincount", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: 50 if name == "taxa.msgpack" else None])
    with pytest.raises(InputError, match="examples of named fish are damaged"):
        fincount.load_model(tmp_path / "bad.fincount").predict(scene(1))
