"""Labels follow their footage, and a user's files and settings are not lost."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from footage import seconds, write_still, write_video
from labelling import Person

import fincount
from fincount import InputError
from fincount.core.geometry import View
from fincount.labels.acts import Mark
from fincount.labels.footage import clips_of


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Videos that differ, with 1, 2, 3 and 4 fish."""
    folder = tmp_path_factory.mktemp("clips")
    return [write_video(folder / f"{n}.mp4", seconds(n, n, rate=12), rate=12) for n in (1, 2, 3, 4)]


@pytest.fixture
def confirmed(footage, clips, survey):
    shutil.copy(clips[0], footage / "dive.mp4")
    person = Person(survey(footage))
    person.accept("dive.mp4", 4, [Mark(10 * n, 50, taxon="cod") for n in range(17)])
    person.close()
    return person.view.folder


def maxn(results):
    table = results.recordings
    return dict(zip(table["recording"], table["maxn_confirmed"].fillna(-1), strict=True))


def contents(folder):
    return {
        p.name: p.read_bytes() for p in folder.iterdir() if p.suffix in (".csv", ".json", ".html")
    }


def test_another_video_under_the_same_name_inherits_nothing(
    confirmed, footage, clips, survey, caplog
):
    shutil.copy(clips[1], footage / "dive.mp4")
    with pytest.raises(InputError, match="not the file that was surveyed"):
        Person(confirmed).view.recording(0).path(0)
    assert maxn(survey(footage)) == {"dive.mp4": -1}
    assert "dive.mp4 are kept, but set aside in this survey: another file" in caplog.text
    with pytest.raises(InputError, match="another file now has its name"):
        fincount.read_labels(confirmed)
    shutil.copy(clips[0], footage / "back.mp4")
    assert maxn(survey(footage)) == {"back.mp4": 17, "dive.mp4": -1}


def test_labels_follow_a_renamed_file_and_its_copies(confirmed, footage, survey):
    (footage / "reef").mkdir()
    shutil.copy((footage / "dive.mp4").rename(footage / "reef/first.mp4"), footage / "copy.mp4")
    assert maxn(survey(footage)) == {"copy.mp4": 17, "reef/first.mp4": 17}
    assert fincount.read_labels(confirmed).summary()["fish"] == 17


def test_labels_outlast_a_survey_of_other_footage(confirmed, footage, tmp_path, clips, survey):
    (tmp_path / "day2").mkdir()
    shutil.copy(clips[1], tmp_path / "day2/dive.mp4")
    assert maxn(survey(tmp_path / "day2")) == {"dive.mp4": -1}
    assert maxn(survey(footage)) == {"dive.mp4": 17}


def test_results_move_with_their_footage_or_alone(confirmed, footage, tmp_path, survey):
    (tmp_path / "disk").mkdir()
    footage, folder = (path.move_into(tmp_path / "disk") for path in (footage, confirmed))
    assert Person(folder).view.missing() == []
    folder, footage = folder.move(tmp_path / "alone"), footage.move(tmp_path / "disk/archive")
    person = Person(folder)
    assert person.view.missing() == ["dive.mp4"]
    person.close()
    assert pd.read_csv(folder / "taxa.csv")["maxn_confirmed"].tolist() == [17]
    with pytest.raises(InputError, match=r"dive\.mp4 is not in this folder"):
        person.view.relocate(tmp_path)
    person.view.relocate(footage)
    person.accept("dive.mp4", 4, 17)
    summary = fincount.read_labels(folder).summary()
    assert (summary["fish"], summary["missing_files"]) == (17, 0)
    assert maxn(survey(footage, folder)) == {"dive.mp4": 17}


@pytest.mark.parametrize("fps", [0.5, 2, 12])
def test_a_label_counts_at_any_rate(confirmed, footage, survey, fps):
    results = survey(footage, fps=fps)
    assert results.recordings[["maxn", "maxn_confirmed"]].iloc[0].tolist() == [17, 17]


def test_a_label_of_another_region_is_set_aside(confirmed, footage, survey, caplog):
    assert maxn(survey(footage, region=(0, 0, 64, 64))) == {"dive.mp4": -1}
    assert "made for another region" in caplog.text
    assert maxn(survey(footage, clear="region")) == {"dive.mp4": 17}


def test_acts_cannot_be_changed_or_deleted(confirmed):
    with closing(sqlite3.connect(confirmed / "review.sqlite")) as database:
        for statement in ("DELETE FROM acts", "UPDATE acts SET act = ''"):
            with pytest.raises(sqlite3.IntegrityError):
                database.execute(statement)


@pytest.mark.parametrize("seed", range(3))
def test_no_label_is_lost_or_lands_on_other_footage(tmp_path, clips, survey, seed):
    """A careless user, against a record of what was said about each clip."""
    rng, said = random.Random(seed), {number: {} for number in range(len(clips))}
    home, here = tmp_path / "home0", {"a.mp4": 0}
    (home / "footage").mkdir(parents=True)
    shutil.copy(clips[0], home / "footage/a.mp4")
    footage, folder = home / "footage", home / "results"
    survey(footage, folder)

    def free_name():
        name = f"{rng.choice(['', 'x/', 'y/'])}{rng.choice('abc')}.mp4"
        (footage / name).parent.mkdir(exist_ok=True)
        return name

    def check():
        frames = survey(footage, folder, fps=rng.choice([1, 2, 3, 5])).frames.query("checked == 1")
        found = {key[:2]: key[2] for key in frames[["file", "frame", "count"]].itertuples(False)}
        assert found == {(name, f): n for name, clip in here.items() for f, n in said[clip].items()}

    for step in range(1, 16):
        person = Person(folder)
        if person.view.missing():
            person.view.relocate(footage)
        name, frame, count = rng.choice(sorted(here)), rng.randrange(24), rng.randrange(9)
        batch = person.accept(name, frame, count)
        if rng.random() < 0.2:
            person.view.undo(batch)
        else:
            said[here[name]][frame] = count
        match rng.choice(["rename", "replace", "move both", "move results", "move footage"]):
            case "rename":
                (footage / name).replace(footage / (new := free_name()))
                here[new] = here.pop(name)
            case "replace":
                here[new := free_name()] = rng.randrange(len(clips))
                shutil.copy(clips[here[new]], footage / new)
            case "move both":
                (home := tmp_path / f"home{step}").mkdir()
                footage, folder = footage.move(home / "footage"), folder.move(home / "results")
            case "move results":
                folder = folder.move(tmp_path / f"results{step}")
                continue
            case "move footage":
                footage = footage.move(tmp_path / f"footage{step}")
                continue
        check()
    for number, clip in enumerate(clips):
        here[f"all{number}.mp4"] = number
        shutil.copy(clip, footage / f"all{number}.mp4")
    check()
    labels = fincount.read_labels(folder)
    assert not labels.missing_files
    assert sorted(labels.frames["count"]) == sorted(
        n for own in said.values() for n in own.values()
    )


def test_a_users_own_files_are_kept(footage, tmp_path, survey, caplog):
    write_still(footage / "a.jpg", 1)
    (folder := tmp_path / "results").mkdir()
    for name in ("audit.csv", "taxa.csv", "tracks.csv"):
        (folder / name).write_text("mine")
    survey(footage)
    assert (folder / "audit.csv").read_text() == (folder / "taxa.csv").read_text() == "mine"
    typed = (folder / "recordings.csv").read_text().replace("\n", ",turbid\n")
    (folder / "recordings.csv").write_text(typed)
    survey(footage)
    survey(footage)
    kept = {path.name: path.read_text() for path in folder.glob("kept/*/*")}
    assert kept == {"tracks.csv": "mine", "recordings.csv": typed}
    assert caplog.text.count("a copy is kept in") == 2


@pytest.mark.parametrize("name", ["bins.csv", "recordings.csv", "run.json", "results.sqlite"])
def test_a_file_that_is_open_elsewhere_changes_nothing(
    confirmed, footage, clips, survey, monkeypatch, name
):
    shutil.copy(clips[1], footage / "new.mp4")
    before, replace = contents(confirmed), os.replace

    def as_on_windows(source, target):
        if Path(target) == confirmed / name:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match=f"{name}: it could not be"),
    ):
        patch.setattr(os, "replace", as_on_windows)
        survey(footage)
    assert contents(confirmed) == before
    assert len(Person(confirmed).view.recordings()) == 1
    monkeypatch.setattr("fincount.surveying.counting.count_windows", None)
    assert survey(footage).recordings["maxn"].tolist() == [17, 2]


def test_a_folder_keeps_its_settings_until_they_are_cleared(
    footage, tmp_path, clips, survey, caplog
):
    shutil.copy(clips[1], footage / "a.mp4")
    (sheet := tmp_path / "drops.csv").write_text("recording,site,start\na.mp4,North,1s\n")
    survey(footage, deployments=sheet, fps=2)
    sheet.write_text("recording,site,start\na.mp4,South,1s\n")
    again = survey(footage, model=None)
    assert again.recordings[["site", "frames", "maxn"]].iloc[0].tolist() == ["South", 2, 2]
    assert again.run.models["video"].name == "squares"
    assert all(f"--{name} " in caplog.text for name in ("fps 2,", "model", "deployments"))
    sheet.unlink()
    assert survey(footage, fps=4).recordings[["site", "frames"]].iloc[0].tolist() == ["South", 4]
    assert survey(footage).recordings["site"][0] == "South"
    assert "site" not in survey(footage, clear=["deployments"]).recordings
    assert survey(footage, clear="all").run.settings.fps == 3
    with pytest.raises(fincount.FincountError, match="no setting 'colour'"):
        survey(footage, clear="colour")


def test_a_kept_model_that_is_gone_is_not_swapped_in_silence(footage, tmp_path, squares, survey):
    write_still(footage / "a.jpg", 1)
    survey(footage, model=(model := shutil.copy(squares, tmp_path / "site.fincount")))
    model.unlink()
    with pytest.raises(InputError, match=r"site\.fincount, which cannot be found"):
        survey(footage, model=None)


def test_footage_beside_old_results_is_still_surveyed(footage, clips, survey):
    (footage / "day1").mkdir()
    shutil.copy(clips[0], footage / "day1/a.mp4")
    fincount.export(survey(footage / "day1", footage / "day1"), "overlay", footage / "day1/look")
    assert survey(footage).recordings["recording"].tolist() == ["day1/a.mp4"]


@pytest.mark.parametrize("sequence", [False, True])
def test_a_reviewed_still_is_learned_with_the_neighbours_that_it_was_surveyed_with(
    footage, survey, tmp_path, sequence
):
    for number in range(7):
        write_still(footage / "trap" / f"{number}.png", number)
    person = Person(survey(footage, sequence=sequence))
    person.accept("trap/3.png", 0, 3)
    fincount.read_labels(person.view.folder).write(tmp_path / "labels.csv")
    labels = fincount.read_labels(tmp_path / "labels.csv")
    (clip,) = clips_of(labels, labels.frames["present"])
    ((_, frame),) = clip.frames(View(), context=True)
    beside = [each.number for each in (frame.previous, frame.following) if each]
    assert beside == ([2, 4] if sequence else [])
