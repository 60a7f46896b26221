"""What a survey writes, and what it does with bad input."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from footage import fish_centre, overwrite, packet_positions, seconds, write_still, write_video
from square_model import write_square_model

from fincount import FincountError

CONTRACT = {
    "frames": "recording file frame time_s timestamp count expected count_low count_high "
    "uncertainty p_fish",
    "recordings": "recording status message duration_s analysed_s frames maxn maxn_time_s maxn_raw "
    "maxn_confirmed mean_count first_fish_s fish_fraction",
    "bins": "recording start_s timestamp analysed_s mean_count maxn",
    "events": "recording start_s end_s maxn maxn_time_s",
    "points": "recording file frame x y score",
}


def test_the_command_writes_the_contracted_tables(footage, tmp_path, squares, cli):
    fish = seconds(0, 0, 2, 3, 0, 0, 0, 0, 0, 0, 1, 0)
    fish[210] = 9  # One flickering sample.
    write_video(footage / "reef.mp4", fish)
    done = cli("survey", footage, "-o", tmp_path / "out", "--model", squares, "--bin", "5s")
    assert done.returncode == 0, done.stderr
    tables = {name: pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in CONTRACT}
    for name, columns in CONTRACT.items():
        assert list(tables[name])[: len(columns.split())] == columns.split()

    frames, recording = tables["frames"], tables["recordings"].iloc[0]
    assert frames["frame"].tolist() == list(range(0, 360, 10))
    assert frames["time_s"].to_numpy() == pytest.approx(frames["frame"] / 30, abs=1e-3)
    assert frames["count"].tolist() == fish[::10]
    assert recording[["status", "maxn", "maxn_raw", "frames"]].tolist() == ["ok", 3, 9, 36]
    assert recording[["duration_s", "analysed_s", "first_fish_s"]].tolist() == [12, 12, 2]
    assert 3 <= recording["maxn_time_s"] < 4
    assert recording["mean_count"] == pytest.approx(np.mean(fish[::10]), abs=0.01)
    assert tables["events"][["start_s", "maxn"]].to_numpy().tolist() == [[2, 3], [10, 1]]
    assert tables["bins"][["analysed_s", "maxn"]].to_numpy().tolist() == [[5, 3], [5, 0], [2, 1]]
    assert len(tables["points"]) == frames["count"].sum()
    points = tables["points"].query("frame == 100").sort_values("x")[["x", "y"]]
    assert points.to_numpy() == pytest.approx(np.array([fish_centre(i) for i in range(3)]), abs=1)
    run = json.loads((tmp_path / "out" / "run.json").read_text())
    assert (run["format_version"], run["settings"]["fps"]) == (2, 3)
    assert len(run["models"]["video"]["sha256"]) == 64


def test_results_do_not_depend_on_the_number_of_workers(footage, tmp_path, survey):
    write_video(
        footage / "long.mp4", np.arange(210) // 7 % 4, rate=6, options={"bf": "2", "g": "50"}
    )
    one, two = (
        survey(footage, tmp_path / str(n), model="camera", workers=n, executor=None) for n in (1, 2)
    )
    assert len(one.frames) == 105
    pd.testing.assert_frame_equal(one.frames, two.frames)
    pd.testing.assert_frame_equal(one.points, two.points)


def test_stills_are_independent_unless_they_are_a_sequence(footage, survey):
    for number, fish in enumerate([0, 5, 0, 1, 1, 1, 0, 0, 0, 0, 0], 1):
        write_still(footage / "trap" / f"img{number}.jpg", fish)
    alone = survey(footage)
    assert alone.frames["count"].tolist()[:4] == [0, 5, 0, 1]
    assert alone.recordings[["recording", "maxn", "maxn_file"]].iloc[0].tolist() == [
        "trap",
        5,
        "trap/img2.jpg",
    ]
    assert alone.frames["time_s"].isna().all()
    assert alone.events.empty
    together = survey(footage, sequence=True)
    assert together.recordings["maxn"][0] == 1
    assert together.events["start_s"].tolist() == [1]


def test_a_region_counts_only_its_own_fish_in_source_pixels(footage, survey):
    write_still(footage / "a.png", 5)
    points = survey(footage, region=(72, 0, 64, 64)).points
    assert sorted(points["x"]) == pytest.approx([88, 120], abs=1)
    outside = survey(footage, region=(900, 0, 64, 64)).recordings.iloc[0]
    assert outside["status"] == "failed"
    assert "outside the 256x128 picture" in outside["message"]


def test_a_model_that_only_detects_leaves_counts_empty(footage, tmp_path, survey):
    write_video(footage / "a.mp4", seconds(0, 2, 0))
    results = survey(footage, model=write_square_model(tmp_path / "d.fincount", counts=False))
    assert results.frames[["count", "expected", "count_low"]].isna().all(axis=None)
    assert results.recordings[["maxn", "mean_count"]].isna().all(axis=None)
    assert results.events["start_s"].tolist() == [1]


def test_bad_files_are_named_and_the_rest_go_on(footage, tmp_path, squares, cli):
    good = write_video(footage / "good.mp4", seconds(1))
    (footage / "empty.mp4").touch()
    (footage / "text.avi").write_text("not a video")
    (footage / "no_index.mp4").write_bytes(good.read_bytes()[:2000])
    write_still(footage / "stills" / "a.jpg", 2)
    cut = write_still(footage / "stills" / "b.jpg", 2)
    os.truncate(cut, cut.stat().st_size // 2)
    done = cli("survey", footage, "-o", tmp_path / "out", "--model", squares)
    assert done.returncode == 1
    assert "empty.mp4: the file is empty" in done.stderr
    assert "stills/b.jpg: " in done.stderr
    table = pd.read_csv(tmp_path / "out" / "recordings.csv", index_col="recording")
    assert table["status"].tolist() == ["failed", "ok", "failed", "partial", "failed"]
    assert table.query("status == 'failed'")[["maxn", "mean_count", "frames"]].isna().all(axis=None)
    assert table.loc["stills", "mean_count"] == pytest.approx(2, abs=0.05)
    assert (
        cli("survey", footage / "text.avi", "-o", tmp_path / "none", "--model", squares).returncode
        == 2
    )


@pytest.mark.parametrize("name", ["a.mp4", "b_frames.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_cut_video_keeps_what_was_read(footage, survey, name):
    options = {"container_options": {"movflags": "faststart"}} if name.endswith("mp4") else {}
    encoding = {"bf": "2"} if name.startswith("b_") else {}
    path = write_video(footage / name, seconds(*[2] * 10), options=encoding, **options)
    os.truncate(path, packet_positions(path)[155][0] + 3)
    results = survey(footage, bin=2)
    recording = results.recordings.iloc[0]
    assert recording["status"] == "partial"
    assert "lost" in recording["message"]
    assert recording["duration_s"] == pytest.approx(10, abs=0.2)
    assert recording["analysed_s"] == pytest.approx(5.2, abs=0.3)
    assert set(results.frames["count"].dropna()) == {2}
    assert results.bins["maxn"][3:].isna().all()


def test_reading_carries_on_past_damage_and_leaves_the_gap_empty(footage, survey):
    path = write_video(footage / "a.mp4", seconds(*[2] * 6))
    for position, size in packet_positions(path)[60:90]:
        overwrite(path, position + 8, bytes(size - 8))
    results = survey(footage)
    assert results.frames["count"].isna().tolist() == [False] * 6 + [True] * 3 + [False] * 9
    assert results.recordings[["status", "analysed_s"]].iloc[0].tolist() == ["partial", 5]
    assert "1.0 s lost" in results.recordings["message"][0]


@pytest.mark.parametrize(
    "encoding", [{}, {"codec": "mpeg4"}, {"codec": "mjpeg", "pix_fmt": "yuvj420p"}], ids=str
)
def test_a_frame_that_the_decoder_would_patch_up_is_not_counted(footage, survey, encoding):
    path = write_video(footage / "a.avi", seconds(14, 14), **encoding)
    position, size = packet_positions(path)[0]
    overwrite(path, position + size * 4 // 5, bytes(size // 5))
    assert survey(footage).frames["count"].isna().tolist()[::5] == [True, False]


def test_frames_that_are_lost_with_the_first_keyframe_are_reported(footage, survey):
    path = write_video(footage / "a.avi", seconds(1, 1))
    position, size = packet_positions(path)[0]
    header = path.read_bytes().index(b"x264 - core", position) + 400
    overwrite(path, header, b"\x20" * (position + size - header))
    (recording,) = survey(footage).records("recordings")
    assert recording["status"] == "partial"
    assert "first 10 frames" in recording["message"]


def test_a_hole_in_a_camcorder_file_is_reported(footage, survey):
    path = write_video(footage / "a.mts", seconds(*[2] * 9))
    positions = packet_positions(path)
    overwrite(path, positions[90][0], bytes(positions[180][0] - positions[90][0]))
    recording = survey(footage).recordings.iloc[0]
    assert recording["status"] == "partial"
    assert recording["analysed_s"] == pytest.approx(6, abs=0.4)
    assert recording["mean_count"] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fps": 0}, "fps"),
        ({"start": "5min", "end": "1min"}, "after the start"),
        ({"bin": "soon"}, "not a time"),
        ({"range_m": (2, 5)}, "raw sonar"),
        ({"model": "trout"}, "no such model"),
        ({"device": "tpu"}, "auto, cpu, cuda, directml or coreml"),
    ],
)
def test_a_wrong_call_writes_nothing(footage, tmp_path, survey, options, cause):
    write_still(footage / "a.jpg")
    with pytest.raises(FincountError, match=cause):
        survey(footage, **options)
    assert not (tmp_path / "results").exists()


def test_another_programs_files_are_not_overwritten(footage, tmp_path, survey):
    write_still(footage / "a.jpg")
    (tmp_path / "events.csv").write_text("mine")
    with pytest.raises(FincountError, match="not from a fincount survey"):
        survey(footage, tmp_path)
    assert (tmp_path / "events.csv").read_text() == "mine"
