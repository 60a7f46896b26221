"""A season's files as they come, and runs that are interrupted."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pandas as pd
import psutil
import pytest
from filelock import FileLock
from footage import seconds, write_still, write_video
from hypothesis import given
from hypothesis import strategies as st
from square_model import write_square_model

from fincount import FincountError
from fincount.analysis.calibration import Calibration
from fincount.core.cells import escape_cell, unescape_cell
from fincount.core.durations import clock_text, parse_duration
from fincount.surveying.workers import JobLost, Processes

TABLES = [f"{name}.csv" for name in "frames recordings bins events points tracks".split()]


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


def dated(container, stream):
    container.metadata["creation_time"] = "2026-03-01T10:00:00Z"


class Counting(ThreadPoolExecutor):
    frames = 0

    def submit(self, job, *arguments):
        if job.__name__ == "count_windows":
            self.frames += sum(len(window.shots) for window in arguments[1])
        return super().submit(job, *arguments)


def test_gopro_chapters_are_one_recording_on_one_clock(footage, survey):
    for name, fish in {
        "GH010007": 1,
        "GH020007": 2,
        "GH010008": 3,
        "GOPR0001": 4,
        "gp010001": 5,
    }.items():
        write_video(footage / f"{name}.MP4", seconds(fish, fish), prepare=dated)
    for sidecar in ["GL010007.LRV", "GH010007.THM", "._GH010007.MP4", "notes.txt", "LICENSE"]:
        (footage / sidecar).write_text("no footage")
    results = survey(footage)
    assert results.recordings[
        ["recording", "status", "duration_s", "maxn"]
    ].to_numpy().tolist() == [
        ["GH010007.MP4", "ok", 4, 2],
        ["GH010008.MP4", "ok", 2, 3],
        ["GOPR0001.MP4", "ok", 4, 5],
    ]
    second = results.frames.query("file == 'GH020007.MP4'").iloc[0]
    assert second[["frame", "time_s", "timestamp"]].tolist() == [
        0,
        2,
        pd.Timestamp("2026-03-01T10:00:02"),
    ]


def test_a_missing_chapter_is_reported_and_leaves_a_gap(footage, survey):
    for name in ["GX010001.MP4", "GX030001.MP4"]:
        write_video(footage / name, seconds(1, 1, 1, 1))
    results = survey(footage, bin=4)
    assert results.recordings["status"][0] == "partial"
    assert "1 chapter is missing before GX030001.MP4" in results.recordings["message"][0]
    assert results.bins["maxn"].isna().tolist() == [False, True, False]
    assert results.events["start_s"].tolist() == [0, 8]


def test_a_folder_that_cannot_be_opened_fails_alone(footage, survey, monkeypatch):
    write_video(footage / "a.mp4", seconds(1))
    write_video(footage / "locked" / "b.mp4", seconds(1))
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    # Permissions themselves would not stop an administrator.
    monkeypatch.setattr(os, "scandir", refusing)
    recordings = survey(footage).recordings
    assert recordings["status"].tolist() == ["ok", "failed"]
    assert recordings["message"][1].startswith("locked: it is a folder")


def test_awkward_names_stay_text_everywhere(footage, tmp_path, squares, survey, cli):
    names = ["=cmd 50%d#.mp4", "a/dive.mp4", "b/dive.mp4", "Ærø 魚/NA.mp4", "x&amp;y'.mp4"]
    for name in names:
        write_video(footage / name, seconds(1))
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert (
        cli("survey", footage, "-o", footage / "out", "--model", squares, env=narrow).returncode
        == 0
    )
    results = survey(footage, footage / "out")
    assert sorted(results.recordings["recording"]) == sorted(names)
    assert "'=cmd 50%d#.mp4" in pd.read_csv(footage / "out" / "points.csv")["file"].tolist()
    assert (footage / "out" / "frames.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "x&amp;amp;y" in results.report.read_text(encoding="utf-8")


def test_the_soak_window_does_not_change_the_counts_within_it(footage, tmp_path, survey):
    write_video(footage / "a.mp4", seconds(9, 9, 1, 2, 9))
    results = survey(footage, start="2s", end="0:04")
    assert results.recordings[["maxn", "analysed_s", "duration_s"]].iloc[0].tolist() == [2, 2, 5]
    assert survey(footage, start="1min", clear="end").recordings["status"][0] == "failed"


def test_a_deployments_table_sets_windows_clocks_and_columns(footage, tmp_path, survey):
    for name in ["a.mp4", "b.mp4", "c.mp4"]:
        write_video(footage / "day1" / name, seconds(9, 1, 1), prepare=dated)
    table = tmp_path / "deployments.csv"
    table.write_text(
        "Reef survey\n\nRecording;Start;Site;Depth (m);Clock offset;Time zone\n"
        "day1\\A.MP4;0:00:01;North;4,5;-1h;Australia/Brisbane\n;;;;;\nb;;=South;7;;-03:30\nz;;;;;\n"
    )
    results = survey(footage, deployments=table)
    assert results.recordings["maxn"].tolist() == [1, 9, 9]
    assert results.recordings["Site"].tolist()[:2] == ["North", "=South"]
    assert results.recordings["message"][2] == "not in deployments.csv"
    written = pd.read_csv(results.folder / "frames.csv")
    assert written.groupby("recording")["timestamp"].first().tolist() == [
        "2026-03-01T09:00:01.000+10:00",
        "2026-03-01T10:00:00.000-03:30",
        "2026-03-01T10:00:00.000",
    ]
    table.write_text("recording,start\na.mp4,late\n")
    with pytest.raises(FincountError, match=r"deployments.csv: row 2: 'late' is not a time"):
        survey(footage, deployments=table)


def test_only_new_or_changed_work_is_done_again(footage, tmp_path, survey):
    def frames_counted(**options):
        with Counting() as pool:
            survey(footage, executor=pool, **options)
        return pool.frames

    write_video(footage / "a.mp4", seconds(1, 1))
    write_still(footage / "m.jpg", 1)
    assert [frames_counted(), frames_counted(), frames_counted(bin=5)] == [7, 0, 0]
    write_still(footage / "b.jpg", 2)
    write_video(footage / "c.mp4", seconds(3))
    assert frames_counted(clear="bin") == 5  # Stills are compared with those beside them.
    write_video(footage / "a.mp4", seconds(4, 4))
    assert frames_counted() == 6
    survey(footage, tmp_path / "fresh")
    assert tables(tmp_path / "results") == tables(tmp_path / "fresh")
    doubling = write_square_model(
        tmp_path / "double.fincount", calibration=Calibration(density_gain=2)
    )
    assert survey(footage, model=doubling).recordings["maxn"].tolist() == [8, 6, 4]


def test_surveying_again_stores_the_same_output_so_that_crops_and_lessons_are_kept(footage, survey):
    for chapter in (1, 2):
        write_video(footage / f"GH0{chapter}0007.MP4", seconds(1, chapter, rate=6), rate=6)
    first, second = ([info.id for info in survey(footage).view.infos] for _ in range(2))
    assert first == second


@pytest.fixture(scope="module")
def long_footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    clip = write_video(folder / "0.mp4", seconds(*range(6), rate=20) * 2, rate=3)
    for number in range(1, 8):
        (folder / f"{number}.mp4").write_bytes(clip.read_bytes())
    return folder


def start_survey(footage, output, model):
    """A survey in another process, once it is part-way, and its workers."""
    command = [
        "-m",
        "fincount",
        "survey",
        footage,
        "-o",
        output,
        "--model",
        model,
        "--workers",
        "2",
    ]
    process = psutil.Popen([sys.executable, *map(str, command)], stderr=subprocess.PIPE, text=True)
    assert "%" in process.stderr.readline()
    return process, process.children(recursive=True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot signal one process")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_an_interrupted_survey_resumes_to_the_same_tables(
    long_footage, tmp_path, squares, survey, how
):
    process, workers = start_survey(long_footage, tmp_path / "results", squares)
    process.send_signal(getattr(signal, how))
    assert process.wait(20) != 0
    if how == "SIGKILL":
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
    else:
        assert "Traceback" not in process.stderr.read()
        alive = psutil.wait_procs(workers, 3)[1]
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert not (tmp_path / "results" / "frames.csv").exists()
    with Counting() as pool:
        survey(long_footage, executor=pool)
    assert 0 < pool.frames < 8 * 240
    survey(long_footage, tmp_path / "unbroken")
    assert tables(tmp_path / "results") == tables(tmp_path / "unbroken")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_a_clear_error_and_the_survey_resumes(
    long_footage, tmp_path, squares, survey, cli
):
    import resource

    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (150_000, 150_000))
    done = cli(
        "survey", long_footage, "-o", tmp_path / "results", "--model", squares, preexec_fn=limit
    )
    assert done.returncode == 2
    assert "could not be written" in done.stderr
    assert survey(long_footage).recordings["status"].eq("ok").all()


def test_a_worker_that_dies_costs_only_its_job(long_footage, tmp_path, squares):
    process, children = start_survey(long_footage, tmp_path / "results", squares)
    next(child for child in children if "LokyProcess" in " ".join(child.cmdline())).kill()
    assert process.wait(60) in (0, 1)
    statuses = pd.read_csv(tmp_path / "results" / "recordings.csv")["status"]
    assert len(statuses) == 8
    assert (statuses == "ok").sum() >= 7


def test_a_still_that_breaks_its_job_costs_only_itself(footage, survey):
    class Fragile(ThreadPoolExecutor):
        def submit(self, job, *arguments):
            if job.__name__ == "count_windows" and footage / "5.jpg" in arguments[0].paths:
                raise JobLost("the process that was reading it crashed")
            return super().submit(job, *arguments)

    for number in range(9):
        write_still(footage / f"{number}.jpg", 1)
    with Fragile() as pool:
        frames = survey(footage, executor=pool).frames
    assert frames.loc[frames["count"].isna(), "file"].tolist() == ["5.jpg"]


def test_workers_outlive_a_crash_and_a_hang():
    pool = Processes()
    pool.start(1, os.getpid)
    with pytest.raises(JobLost, match="crashed"):
        pool.run(30, os._exit, 1)
    with pytest.raises(JobLost, match="hung"):
        pool.run(0.3, time.sleep, 60)
    assert pool.run(30, abs, -3) == 3
    pool.close()


def test_two_surveys_cannot_share_a_folder(footage, tmp_path, survey):
    write_still(footage / "a.jpg", 1)
    survey(footage)
    with (
        FileLock(tmp_path / "results" / ".lock"),
        pytest.raises(FincountError, match="another survey"),
    ):
        survey(footage)


def test_a_cluster_gives_the_same_tables_when_a_worker_is_killed(
    long_footage, tmp_path, squares, survey
):
    distributed = pytest.importorskip("distributed")
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**local) as cluster:
        command = ["survey", long_footage, "-o", tmp_path / "far", "--model", squares]
        command += ["--scheduler", cluster.scheduler_address]
        process = psutil.Popen(
            [sys.executable, "-m", "fincount", *map(str, command)],
            stderr=subprocess.PIPE,
            text=True,
        )
        assert "%" in process.stderr.readline()
        psutil.Process(cluster.workers[0].pid).kill()
        assert process.wait(120) == 0
    survey(long_footage, tmp_path / "near")
    assert tables(tmp_path / "far") == tables(tmp_path / "near")


@pytest.mark.parametrize(
    "text", ["90", "90s", "1.5min", "1,5 Min", "1.5 minutes", "1:30", "0:01:30", 90.0]
)
def test_times_as_people_type_them(text):
    assert parse_duration(text) == 90


@given(st.integers(0, 10**6))
def test_a_printed_time_reads_back(time_s):
    assert parse_duration(clock_text(time_s)) == time_s


@given(st.text("'=+-@a1. ", max_size=5))
def test_escaping_a_cell_is_safe_and_reversible(text):
    assert unescape_cell(escape_cell(text)) == text
    assert not escape_cell(text).startswith(("=", "@"))
