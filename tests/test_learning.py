"""A survey learns from its own labels. Red squares are weed, which the model takes for fish."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from footage import fish_centre, write_video
from labelling import Person

import fincount
from fincount import InputError
from fincount.labels.acts import Mark
from fincount.results.learning.waters import waters_of
from fincount.results.results import Results
from fincount.results.updater import Updater

SITES = "recording,site\nnorth1.mp4,North reef\nnorth2.mp4,north reef\nsouth.mp4,South\n"


def with_weed(image):
    x, y = fish_centre(0)
    image[y - 8 : y + 8, x - 8 : x + 8, 1:] = 0
    return image


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory, squares):
    folder = tmp_path_factory.mktemp("weedy")
    for name, squares_shown in {"north1": 3, "north2": 1, "south": 2}.items():
        frames = [squares_shown] * 24
        write_video(folder / f"footage/{name}.mp4", frames, rate=6, change=with_weed)
    (folder / "sites.csv").write_text(SITES)
    with ThreadPoolExecutor(1) as pool:
        options = {"model": squares, "executor": pool, "deployments": folder / "sites.csv"}
        fincount.survey(folder / "footage", folder / "results", **options)
    return folder


@pytest.fixture
def person(surveyed, tmp_path):
    return Person(shutil.copytree(surveyed, tmp_path / "copy") / "results", teaches=True)


def maxn(person):
    return [each.summary["maxn"] for each in person.view.recordings()]


def remove_weed(person, frames=(0, 4, 8, 12, 16), **options):
    for frame in frames:
        fish = [Mark(*fish_centre(1)), Mark(*fish_centre(2))]
        person.accept("north1.mp4", frame, fish, **options)


def test_corrections_teach_their_own_site_and_can_be_switched_off(person):
    assert maxn(person) == [3, 1, 2]
    remove_weed(person)
    assert maxn(person) == [2, 0, 2]
    status = person.view.lesson_status()
    assert (status.frames, status.held_back, status.error_before, status.error_after) == (
        5,
        5,
        1,
        0,
    )
    assert person.view.recording(1).frames.model_count == pytest.approx(1, abs=0.05)
    done = fincount.adapt(person.view.folder, off=True)
    assert done.results.recordings["maxn"].tolist()[1:] == [1, 2]
    assert done.results.frames["checked"].sum() == 5
    assert fincount.adapt(person.view.folder).results.recordings["maxn"].tolist() == [2, 0, 2]


@pytest.mark.parametrize("how", ["track", "stretch"])
def test_rejections_alone_teach(person, how):
    if how == "track":
        person.judge("north2.mp4", 0, fish_centre(0), "noise")
    else:
        person.mark("north2.mp4", 0, 23, present=False)
    north1 = person.view.recording(0)
    weed, fish = (north1.scored.observations.candidates.xy[:, 0] == x for x in (24, 56))
    score = north1.scored.observations.candidates.score
    assert score[weed].max() < min(0.5, score[fish].min())
    assert north1.frames.expected.mean() < 2.5


def test_the_audits_frames_never_teach(person):
    remove_weed(person, (0, 4), blind=True)
    content, _ = person.view.recording(0).key(0)
    remove_weed(person, (8, 12))
    assert person.view.lesson_status().frames == 2
    person.view.log.add_audit("{}", [(content, 8), (content, 12)])
    assert not any(each.adapted for each in person.view.recordings())
    with pytest.raises(InputError, match="none of its labels can teach"):
        fincount.adapt(person.view.folder)


def test_the_same_labels_give_the_same_tables_with_or_without_cache_and_footage(person):
    remove_weed(person, (0, 1, 5))
    person.accept("north1.mp4", 8, [Mark(200, 80), Mark(*fish_centre(1))])
    assert person.view.lesson_status().frames == 2
    person.close()
    assert person.view.lesson_status().frames == 4  # The two between the samples have joined.
    (person.view.folder / "cache.sqlite").unlink()
    shutil.rmtree(person.view.footage)
    written = pd.read_csv(person.view.folder / "frames.csv")["expected"]
    assert Results(person.view.folder).frames["expected"].tolist() == written.tolist()


def test_a_large_survey_follows_in_the_background(person):
    updater = Updater(person.view)
    person.view.defers = True
    assert maxn(person) == [3, 1, 2]
    remove_weed(person)
    assert maxn(person) == [2, 1, 2]
    assert person.view.lesson_status().busy
    updater.changed()
    updater.close()
    assert not person.view.lesson_status().busy
    assert pd.read_csv(person.view.folder / "recordings.csv")["maxn"].tolist() == [2, 0, 2]


def test_a_few_names_are_suggested_for_the_other_tracks(person):
    person.view.set_adapting(False)
    person.judge("north1.mp4", 0, fish_centre(0), "fish", "red")
    person.judge("north1.mp4", 0, fish_centre(1), "fish", "white")
    person.close()
    taxa = pd.read_csv(person.view.folder / "taxa.csv").fillna({"maxn_confirmed": 0})
    assert taxa[["recording", "taxon", "maxn", "maxn_confirmed"]].to_numpy().tolist() == [
        ["north1.mp4", "red", 1, 1],
        ["north1.mp4", "white", 2, 1],
        ["north2.mp4", "red", 1, 0],
        ["south.mp4", "red", 1, 0],
        ["south.mp4", "white", 1, 0],
    ]
    assert taxa["site"].iloc[-1] == "South"
    tracks = Results(person.view.folder).tracks
    assert ((tracks["taxon_score"] == 1) == (tracks["checked"] == 1)).all()
    numbers, embeddings = person.view.recording(2).embeddings()
    assert (len(numbers), np.isfinite(embeddings).all()) == (2, True)


def test_a_taxons_maxn_ignores_a_false_frame_and_is_settled_where_it_was_confirmed(footage, survey):
    write_video(footage / "dive.mp4", [1, 2, 2, 3, 2, 1, 7, 1, 1], rate=3)
    person = Person(survey(footage))
    person.judge("dive.mp4", 0, fish_centre(0), "fish", "white")

    def maxn_and_confirmed():
        person.close()
        return Results(person.view.folder).taxa[["maxn", "maxn_confirmed"]].to_numpy().tolist()

    assert maxn_and_confirmed() == [[3, 1]]
    # The third fish looks like the others, but the person says that it is not one of them.
    marks = [Mark(*fish_centre(i), taxon="white" * (i < 2)) for i in range(3)]
    person.accept("dive.mp4", 3, marks, queues=("maxn:white",))
    assert maxn_and_confirmed() == [[2, 2]]


def test_the_command_writes_the_lesson_as_a_model(person, tmp_path, cli, survey):
    remove_weed(person)
    done = cli("adapt", person.view.folder, "-o", tmp_path / "site.fincount")
    assert "Learned from 5 labelled frames" in done.stdout, done.stderr
    again = survey(person.view.footage, model=tmp_path / "site.fincount")
    assert again.recordings["maxn"].tolist() == [2, 0, 1]


def test_labels_that_cannot_teach_leave_the_survey_as_it_was(person, survey):
    folder, footage = person.view.folder, person.view.footage
    with pytest.raises(InputError, match="no accepted labels yet"):
        fincount.adapt(folder)
    with pytest.raises(fincount.FincountError, match="add -o MODEL"):
        fincount.adapt(folder / "frames.csv")
    remove_weed(person)
    survey(footage / "south.mp4", folder)
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    with pytest.raises(InputError, match=r"none of its labels is of this survey.*north1\.mp4"):
        fincount.adapt(folder)
    assert {path: path.read_bytes() for path in before} == before


def test_results_of_format_1_are_surveyed_again(tmp_path, squares, monkeypatch, caplog):
    folder = shutil.copytree(Path(__file__).with_name("stored") / "v1", tmp_path / "v1") / "results"
    run = (folder / "run.json").read_text()
    (folder / "run.json").write_text(run.replace('"squares"', '"camera"'))
    for module in ("model.model", "surveying.devices"):
        monkeypatch.setattr(f"fincount.{module}.locate", lambda _: squares)
    (folder / "review.sqlite").unlink()  # Its audit drew every frame.
    person = Person(folder, teaches=True)
    assert "fincount 0.3 or earlier" in person.view.lesson_status().problem
    person.accept("dive.mp4", 3, 2)
    done = fincount.adapt(folder)
    assert "no features to learn from, so it is being surveyed again" in caplog.text
    assert (done.frames, done.results.recordings["maxn_confirmed"][0]) == (1, 2)


def test_recordings_without_a_site_share_a_lesson_only_if_their_water_is_alike(person):
    rng, info = np.random.default_rng(0), person.view.infos[0]
    reef, river = rng.normal(size=(2, 64))
    nowhere = replace(info.deployment, columns={})
    recordings = [
        replace(info, deployment=nowhere, mean_features=list(water + rng.normal(0, 0.5, 64)))
        for water in (reef, river, reef, reef, river)
    ]
    recordings.append(replace(info, deployment=nowhere, mean_features=[]))
    first, second, *others = waters_of(recordings, person.view.run)
    assert first != second
    assert others == [first, first, second, first]
