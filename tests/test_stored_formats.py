"""Files that released versions wrote still open whole. Never regenerate the ones in `stored`."""

import shutil
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
from footage import scene, seconds, with_weed, write_video
from labelling import Person

import fincount
from fincount.labels import schema
from fincount.results.results import Results
from fincount.training.build import read_recipe

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(STORED / "v1", tmp_path / "v1")


def test_a_version_1_model(v1):
    assert fincount.load_model(v1 / "squares.fincount").predict(scene(4)).count == 4


def test_a_version_2_model():
    model = fincount.load_model(STORED / "v2" / "squares.fincount")
    assert model.card.calibration.pools_frames
    assert model.predict(scene(4)).count == 4


def test_a_version_3_model():
    model = fincount.load_model(STORED / "v3" / "squares.fincount")
    assert model.card.calibration.lesson.frames == 4
    assert model.predict(with_weed(4, 3)).detections.wh.tolist() == [[16, 16]] * 4


def test_a_version_3_model_with_named_fish():
    found = fincount.load_model(STORED / "v3" / "named.fincount").predict(scene(1)).detections
    assert found.taxon.tolist() == ["Plain"]


def test_a_version_1_recipe_file():
    recipe = read_recipe(STORED / "v1" / "pond.toml")
    assert (recipe.name, recipe.steps, len(recipe.train)) == ("pond", 1, 1)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_whole(folder):
    summary = fincount.read_labels(folder).summary()
    figures = [summary[name] for name in ("frames", "fish", "noise_boxes", "missing_files")]
    assert figures == [13, 15, 1, 0]
    assert pd.read_csv(folder / "audit.csv")["mean_count"].tolist() == [1.25]
    assert pd.read_csv(folder / "recordings.csv")["maxn_confirmed"].tolist() == [3]
    taxa = pd.read_csv(folder / "taxa.csv")
    assert taxa[["taxon", "maxn_confirmed"]].to_numpy().tolist() == [["cod", 3]]


def test_a_version_1_results_folder_is_read_without_being_changed(v1, tmp_path):
    before, results = files_of(v1), Results(v1 / "results")
    assert results.frames["count"].tolist() == [0, 0, 0, 2, 2, 2, 3, 3, 3, 0, 0, 0]
    assert (len(results.points), len(results.events), len(results.bins)) == (15, 1, 1)
    assert fincount.export(results, "overlay", tmp_path / "overlay.mp4").stat().st_size
    assert_whole(v1 / "results")
    assert files_of(v1) == before


def test_version_1_results_give_the_tables_that_they_had(v1):
    (v1 / "results/review.sqlite").unlink()
    results = Results(v1 / "results")
    for name in ("frames", "recordings", "bins", "events", "points"):
        old = pd.read_csv(v1 / f"results/{name}.csv").dropna(axis=1, how="all")
        old = old.drop(columns="maxn_confirmed", errors="ignore")
        new = results.table(name)[list(old)]
        pd.testing.assert_frame_equal(new, old, check_dtype=False, atol=2e-4)


def test_version_1_is_migrated_whole(v1):
    table = v1 / "results/recordings.csv"
    table.write_text(table.read_text().replace(",", ";").replace(".0", ",0"))
    for name in ("audit.csv", "taxa.csv"):
        (v1 / "results" / name).unlink()
    Person(v1 / "results").close()
    assert_whole(v1 / "results")
    assert ";" in next(v1.glob("results/kept/*/recordings.csv")).read_text()


def test_version_1_labels_follow_their_footage_through_a_new_survey(v1, survey):
    survey(v1 / "footage", v1 / "results")
    assert_whole(v1 / "results")
    (v1 / "footage/dive.mp4").rename(v1 / "footage/renamed.mp4")
    assert survey(v1 / "footage", v1 / "results").recordings["maxn_confirmed"].tolist() == [3]


def test_version_1_labels_wait_for_footage_that_is_away(v1):
    (v1 / "footage").rename(v1 / "archive")
    Person(v1 / "results").close()
    Person(v1 / "results").view.relocate(v1 / "archive")
    assert_whole(v1 / "results")


def test_version_1_labels_stay_off_a_video_of_another_length(v1, survey):
    original = (v1 / "footage/dive.mp4").rename(v1 / "dive.mp4")
    write_video(v1 / "footage/dive.mp4", seconds(1))
    assert survey(v1 / "footage", v1 / "results").frames["checked"].sum() == 0
    original.replace(v1 / "footage/dive.mp4")
    assert survey(v1 / "footage", v1 / "results").recordings["maxn_confirmed"].tolist() == [3]


@pytest.mark.parametrize("step", ["labels.schema._from_version_1", "results.upgrade._observations"])
def test_an_interrupted_migration_loses_nothing(v1, monkeypatch, step):
    migrate = schema._from_version_1

    def interrupted(database, *_):
        if step.startswith("labels"):
            migrate(database)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"fincount.{step}", interrupted)
        Person(v1 / "results")
    Person(v1 / "results").close()
    assert_whole(v1 / "results")


def test_version_2_results_and_labels(tmp_path):
    results = Results(shutil.copytree(STORED / "v2/results", tmp_path / "results"))
    assert results.frames["count"].tolist() == [0, 1, 1, 1, 1, 1, 2, 2, 4, 0, 0, 0]
    assert results.frames["checked"].tolist() == [0] * 8 + [1] * 4
    assert results.taxa[["taxon", "maxn_confirmed"]].to_numpy().tolist() == [["cod", 1]]
    assert results.recordings[["site", "maxn_confirmed"]].iloc[0].tolist() == ["North", 4]


def test_version_2_audits_species_and_lists_of_written_files(tmp_path):
    v2 = shutil.copytree(STORED / "v2", tmp_path / "v2")
    results = Results(v2 / "audited")
    assert results.audit[["frames_checked", "mean_count"]].to_numpy().tolist() == [[10, 1]]
    assert results.passage_audit["total"].tolist() == [2, 0, 2]
    assert "Salmonidae,Salmo,trutta,1" in fincount.export(results, "checkem", v2).read_text()
    # Files that fincount wrote are still known for its own, so they are simply replaced.
    fincount.export(results, "maxn", v2 / "exports/maxn.csv")
    Person(results).close()
    assert not (v2 / "audited/kept").exists()


@pytest.mark.parametrize("name", ["review.sqlite", "results.sqlite"])
def test_a_newer_store_is_refused(v1, name):
    Person(v1 / "results")
    database = sqlite3.connect(v1 / "results" / name)
    database.execute("PRAGMA user_version = 3")
    database.close()
    with pytest.raises(fincount.InputError, match="needs a newer fincount"):
        Results(v1 / "results")
