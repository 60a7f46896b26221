"""Our label CSV, however it was saved, and the splits made from it."""

import json

import numpy as np
import pandas as pd
import pytest
from footage import seconds, write_still, write_video
from hypothesis import given
from hypothesis import strategies as st

from fincount import InputError, evaluate, read_labels
from fincount.labels.splits import assign_splits

CLEAN = """file,x,y,kind,count,present,site
d/a.jpg,10.5,20,,,,north
d/a.jpg,30,40.25,fish,,,north
d/b.jpg,,,,,,north
d/c.jpg,5,5,noise,,,south
d/d.jpg,,,,7,,south
d/e.jpg,,,,,1,south
"""


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8", newline="")
    return read_labels(tmp_path / "labels.csv")


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.frames, other.frames)
    pd.testing.assert_frame_equal(one.marks, other.marks)


def test_each_kind_of_row_means_what_the_format_says(tmp_path):
    frames = read(tmp_path, CLEAN).frames
    assert frames["count"].tolist() == pytest.approx([2, 0, 0, 7, np.nan], nan_ok=True)
    assert frames["present"].tolist() == [True, False, False, True, True]
    assert frames["located"].tolist() == [True, True, True, False, False]


SPREADSHEET_HABITS = [
    lambda text: text.replace(",", ";").replace("10.5", "10,5").replace("40.25", "40,25"),
    lambda text: text.replace("file", " File ").replace("kind", "KIND").replace("noise", "Noise"),
    lambda text: text.replace("/", "\\"),
    lambda text: text.replace(",,", ",NA,").replace("1,south", "1,SOUTH"),
    lambda text: text.replace("\n", "\n\n"),
    lambda text: "Reef survey, 2026\n\n" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
]


@given(st.sets(st.sampled_from(range(len(SPREADSHEET_HABITS)))))
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path_factory, habits):
    folder, text = tmp_path_factory.mktemp("saved"), CLEAN
    for habit in sorted(habits):
        text = SPREADSHEET_HABITS[habit](text)
    assert_same(read(folder, text), read(folder, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y\na.jpg,1,2\n", "table with a file column"),
        ("file,x,y\na.jpg,1,2\n\nb.jpg,one,2\n", r"row 4: x is not a number \('one'\)"),
        ("file,x,y\na.jpg,1,\n", "row 2: a position needs both"),
        ('file,x,y\na.jpg,"1,234",2\n', "thousands or a decimal"),
        ("file,x,y\na.jpg,1,5,2,5\n", "more cells than the header"),
        ("file,count\na.jpg,-1\n", "whole number"),
        ("file,cx,cy\na.jpg,1,2\n", "no x, count or present column"),
        ("file,x,y,split\na.jpg,1,2,train\na.jpg,3,4,test\n", "a.jpg: its rows disagree on split"),
        ("file,x,y,present\na.jpg,1,2,0\n", "present and its count disagree"),
        ("file,x,y\n", "no labels"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_the_command_summarises_and_converts(tmp_path, cli):
    labels = read(tmp_path, CLEAN)
    write_still(tmp_path / "d" / "a.jpg")
    done = cli("labels", labels.path, "--json", "-o", tmp_path / "elsewhere" / "copy.csv")
    summary = json.loads(done.stdout)
    assert (summary["frames"], summary["fish"], summary["missing_files"]) == (5, 9, 4)
    assert_same(read_labels(tmp_path / "elsewhere" / "copy.csv"), labels)
    assert cli("labels", labels.path, "-o", labels.path).returncode == 2


def test_sorted_folders_are_clip_level_labels(tmp_path, squares):
    write_video(tmp_path / "reef" / "Valid" / "a.mp4", seconds(2))
    write_still(tmp_path / "reef" / "empty" / "clip1" / "1.jpg")
    write_still(tmp_path / "bay" / "no_fish" / "1.jpg")
    frames = read_labels(tmp_path).frames
    assert frames[["site", "clip", "present"]].to_numpy().tolist() == [
        ["bay", "", False],
        ["reef", "empty/clip1", False],
        ["reef", "", True],
    ]
    metrics = evaluate(squares, tmp_path).metrics
    assert (metrics["frames"], metrics["auc"]) == (5, 1)


def test_evaluation_figures_match_a_hand_calculation(tmp_path, squares, cli):
    write_video(tmp_path / "a.mp4", seconds(0, 2, 3, 0))
    rows = ["0,,", "35,24,24", "35,56,24", "70,24,24", "100,200,90"]
    read(tmp_path, "file,frame,x,y\n" + "".join(f"a.mp4,{row}\n" for row in rows))
    done = cli(
        "evaluate", squares, tmp_path / "labels.csv", "--json", "--worst", tmp_path / "worst"
    )
    metrics = json.loads(done.stdout)
    # True counts are 0, 2, 1, 1, and the model's are 0, 2, 3, 0.
    expected = {"frames": 4, "mean_count": 1, "mae": 0.75, "rmse": 1.25**0.5, "bias": 0.25}
    expected |= {"false_positive_rate": 0, "false_negative_rate": 1 / 3, "auc": 2.5 / 3}
    expected |= {"coverage": 0.5, "point_f1": 6 / 9, "maxn_mae": 1}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert metrics["game"]["1"] == 0.75
    assert metrics["by_count"]["1"]["mae"] == 1.5
    assert len(list((tmp_path / "worst").glob("*.jpg"))) == 4


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.mp4,999,1,1", "frame 999 is labelled, but it has 30"),
        ("a.mp4,,1,1", "needs a frame number"),
        ("b.mp4,1,1,1", "missing"),
    ],
)
def test_labels_that_do_not_fit_their_footage_are_refused(tmp_path, squares, rows, cause):
    write_video(tmp_path / "a.mp4", seconds(0))
    with pytest.raises(InputError, match=cause):
        evaluate(squares, read(tmp_path, f"file,frame,x,y\n{rows}\n"))


@given(st.integers(1, 6), st.integers(1, 4), st.integers(0, 99))
def test_validation_never_holds_a_neighbour_of_a_training_frame(
    tmp_path_factory, sites, clips, seed
):
    rows = [
        f"{s}_{c}.mp4,{10 * f},{f % 2},{s}\n"
        for s in range(sites)
        for c in range(clips)
        for f in range(20)
    ]
    labels = read(tmp_path_factory.mktemp("split"), "file,frame,count,site\n" + "".join(rows))
    (split,), unit = assign_splits([labels], seed)
    train, val = (labels.frames[split == name] for name in ("train", "val"))
    assert 0 < len(val) <= len(train)
    if sites * clips == 1:
        assert val["frame"].min() - train["frame"].max() > 10
    else:
        column = "site" if sites > 1 else "file"
        assert not set(train[column]) & set(val[column]), unit


def test_an_incomplete_frame_or_one_with_a_crowd_has_no_true_count(tmp_path):
    (tmp_path / "l.csv").write_text(
        "file,x,y,width,height,kind,complete\n"
        "a.jpg,5,5,4,4,fish,0\nb.jpg,5,5,9,9,crowd,\nc.jpg,5,5,4,4,noise,0\nd.jpg,5,5,4,4,fish,1\n"
    )
    labels = read_labels(tmp_path / "l.csv")
    assert labels.frames["count"].isna().tolist() == [True, True, True, False]
    assert labels.frames["present"].tolist() == [True, True, False, True]
    labels.write(tmp_path / "again.csv")
    assert read_labels(tmp_path / "again.csv").frames.equals(labels.frames)
