"""What a person says reaches every table, and the later word wins."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from footage import fish_centre, seconds, write_video
from labelling import Person

import fincount
from fincount.labels.acts import FrameLabel, Mark, Reset
from fincount.labels.store import StaleWrite
from fincount.results.results import Results
from fincount.results.updater import Updater

FISH = (0, 2, 2, 0, 0, 0, 0, 0)


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory, squares):
    folder = tmp_path_factory.mktemp("surveyed")
    write_video(folder / "footage/a.mp4", seconds(*FISH))
    with ThreadPoolExecutor(1) as pool:
        fincount.survey(folder / "footage", folder / "results", model=squares, executor=pool, bin=4)
    return folder


@pytest.fixture
def person(surveyed, tmp_path):
    return Person(shutil.copytree(surveyed, tmp_path / "copy") / "results")


def tables(person):
    person.close()
    return {path.stem: pd.read_csv(path) for path in person.view.folder.glob("*.csv")}


def counts(person):
    frames = person.view.recording(0).frames
    return {
        int(n): int(count) for n, count in zip(frames.frame, frames.count, strict=True) if count
    }


def test_one_accepted_frame_sets_maxn_and_makes_an_event(person):
    person.accept("a.mp4", 210, 17)
    after = tables(person)
    row = after["frames"].set_index("frame").loc[210]
    assert row[["count", "expected", "count_low", "count_high"]].tolist() == [17] * 4
    assert row[["p_fish", "checked", "model_count"]].tolist() == [1, 1, 0]
    assert after["frames"]["checked"].sum() == 1
    recording = after["recordings"].iloc[0]
    assert recording[["maxn", "maxn_raw", "maxn_confirmed", "maxn_frame"]].tolist() == [17] * 3 + [
        210
    ]
    assert recording["mean_count"] == pytest.approx(after["frames"]["expected"].mean(), abs=1e-3)
    assert after["bins"]["maxn"].tolist() == [2, 17]
    assert after["events"][["start_s", "maxn"]].to_numpy().tolist() == [[1, 2], [7, 17]]
    assert after["points"].query("frame == 210")["checked"].tolist() == [1] * 17
    assert "MaxN 17" in (person.view.folder / "report.html").read_text(encoding="utf-8")


def test_a_recording_marked_empty_has_no_fish_anywhere(person):
    person.mark("a.mp4", 0, 239, present=False)
    after = tables(person)
    assert after["recordings"][["maxn", "mean_count", "fish_fraction"]].iloc[0].tolist() == [0] * 3
    assert all(after[name].empty for name in ("events", "points", "tracks"))
    assert after["frames"]["model_count"].max() == pytest.approx(2, abs=0.05)


def test_a_stretch_with_fish_has_at_least_one(person):
    person.mark("a.mp4", 180, 200, present=True)
    after = tables(person)
    assert after["events"][["start_s", "maxn"]].to_numpy().tolist() == [[1, 2], [6, 1]]
    assert not after["frames"]["checked"].any()


def test_the_later_act_wins_between_frames_and_stretches(person):
    person.accept("a.mp4", 40, 5)
    stretch = person.mark("a.mp4", 0, 239, present=False)
    assert counts(person) == {}
    person.accept("a.mp4", 60, 1)
    assert counts(person) == {60: 1}
    labels = fincount.read_labels(person.view.folder).frames.fillna(-1)
    assert labels[["frame", "frame_end", "count"]].to_numpy().tolist() == [
        [0, 59, 0],
        [61, 239, 0],
        [60, -1, 1],
    ]
    person.view.undo(stretch)
    assert counts(person) == {30: 2, 40: 5, 50: 2, 60: 1, 70: 2, 80: 2}
    person.view.redo(stretch)
    assert counts(person) == {60: 1}


def test_a_draft_counts_for_nothing_and_a_reset_hands_a_frame_back(person):
    before = counts(person)
    person.accept("a.mp4", 40, 5, accepted=False)
    assert counts(person) == before
    person.accept("a.mp4", 40, 5)
    person.view.record([Reset(*person.view.recording(0).key(4))])
    assert counts(person) == before


def test_a_blind_label_is_kept_apart(person):
    person.accept("a.mp4", 40, 5)
    (labels,) = person.view.recording(0).labels.values()
    assert labels.latest(40, blind=True) is None
    person.accept("a.mp4", 40, 1, accepted=False, blind=True)
    assert counts(person)[40] == 5
    person.accept("a.mp4", 40, 3, blind=True)
    assert counts(person)[40] == 3


def test_an_audit_of_a_confirmed_frame_keeps_its_names_and_its_confirmation(person):
    person.accept("a.mp4", 40, [Mark(24, 24, taxon="cod"), Mark(56, 24, taxon="eel")])
    person.accept("a.mp4", 40, [Mark(200, 90), Mark(55, 25), Mark(25, 22)], ("audit",), blind=True)
    recording = person.view.recording(0)
    assert recording.summary["maxn_confirmed"] == 3
    assert recording.fish_at(4).taxon.tolist() == ["", "eel", "cod"]


def test_a_frame_between_the_samples_gets_a_row(person):
    person.accept("a.mp4", 45, 6)
    person.accept("a.mp4", 239, 1)
    person.accept("a.mp4", 240, 9)  # The file has no such frame.
    after = tables(person)
    added = after["frames"].query("checked == 1")
    assert added["time_s"].tolist() == pytest.approx([1.5, 239 / 30], abs=1e-3)
    assert added["model_count"].isna().all()
    assert after["recordings"][["maxn", "analysed_s"]].iloc[0].tolist() == [6, 8]


def test_a_track_is_rejected_or_named_as_a_whole(person):
    assert tables(person)["tracks"][["start_s", "frames"]].to_numpy().tolist() == [[1, 6]] * 2
    person.accept("a.mp4", 40, 2)
    person.judge("a.mp4", 30, fish_centre(0), "fish", "=cod")
    person.judge("a.mp4", 30, fish_centre(1), "noise")
    after = tables(person)
    assert counts(person) == dict.fromkeys(range(30, 90, 10), 1)
    assert after["tracks"][["taxon", "taxon_score", "checked"]].to_numpy().tolist() == [
        ["'=cod", 1, 1]
    ]
    taxon = after["taxa"].iloc[0]
    assert taxon[["taxon", "maxn", "maxn_confirmed", "first_s"]].tolist() == ["'=cod", 1, 1, 1]
    marks = fincount.read_labels(person.view.folder).marks
    assert marks.groupby(["kind", "taxon"]).size().to_dict() == {
        ("fish", "=cod"): 6,
        ("noise", ""): 5,
    }
    person.judge("a.mp4", 30, fish_centre(0), "noise")
    after = tables(person)
    assert after["events"].empty
    assert "taxa" not in after


def test_a_verdict_on_a_track_holds_at_another_rate(person, survey):
    person.judge("a.mp4", 30, fish_centre(1), "noise")
    frames = survey(person.view.footage, person.view.folder, fps=5).frames
    assert frames.query("30 <= frame <= 80")["count"].tolist() == [1] * 9


def test_a_write_from_an_outdated_tab_is_refused(person):
    other = Person(person.view.folder).view
    seen = other.recording(0)
    person.accept("a.mp4", 40, 5)
    with pytest.raises(StaleWrite):
        other.record(seen.stretch(0, 9, present=False), {0: seen.revision})
    assert other.recording(0).summary["maxn"] == 5


def test_a_label_that_could_not_be_read_back_is_refused(person):
    with pytest.raises(fincount.FincountError, match="cannot be stored"):
        person.accept("a.mp4", 0, [Mark(float("nan"), 1)])
    with pytest.raises(fincount.FincountError, match="not of this survey"):
        person.view.record([FrameLabel("other footage", 0, [])])
    assert person.view.recording(0).revision == 0


def test_the_files_follow_in_the_background_and_python_needs_none(person):
    updater = Updater(person.view)
    person.accept("a.mp4", 40, 5)
    (person.view.folder / "recordings.csv").write_text("sorted;by;Excel\n")
    assert Results(person.view.folder).recordings["maxn"].tolist() == [5]
    updater.changed()
    updater.close()
    assert pd.read_csv(person.view.folder / "recordings.csv")["maxn"].tolist() == [5]
