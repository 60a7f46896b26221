"""Files that released versions wrote still open whole. Never regenerate the ones in `stored`."""

import shutil
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from footage import scene

import fincount
from fincount.results.output import publish
from fincount.results.results import Results

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(STORED / "v1", tmp_path / "v1")


def test_a_version_1_model(v1):
    assert fincount.load_model(v1 / "squares.fincount").predict(scene(4)).count == 4


def test_a_version_2_model():
    model = fincount.load_model(STORED / "v2" / "squares.fincount")
    assert (model.card.calibration.pools_frames, model.card.calibration.peak_fade) == (True, 0.25)
    assert model.predict(scene(4)).count == 2  # Its calibration for stills halves the count.


def test_a_version_1_results_folder(v1, tmp_path):
    results = Results(v1 / "results")
    assert results.frames["count"].tolist() == [0, 0, 0, 2, 2, 2, 3, 3, 3, 0, 0, 0]
    assert (len(results.points), len(results.events), len(results.bins)) == (15, 1, 1)
    assert fincount.export(results, "overlay", tmp_path / "overlay.mp4").stat().st_size


def test_a_version_1_review_store(v1):
    summary = fincount.read_labels(v1 / "results").summary()
    assert [summary[name] for name in ("frames", "fish", "noise_boxes", "missing_files")] == [
        13,
        15,
        1,
        0,
    ]
    (v1 / "results" / "audit.csv").unlink()
    publish(Results(v1 / "results"))
    assert pd.read_csv(v1 / "results" / "audit.csv")["mean_count"].tolist() == [1.25]
    assert Results(v1 / "results").recordings["maxn_confirmed"].tolist() == [3]


def test_a_newer_review_store_is_refused(v1):
    database = sqlite3.connect(v1 / "results" / "review.sqlite")
    database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(fincount.InputError, match="needs a newer fincount"):
        fincount.read_labels(v1 / "results")
