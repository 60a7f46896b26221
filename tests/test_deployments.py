"""Deployments: which files are one recording, its soak window and its clock."""

import shutil
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from footage import scene, seconds, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fincount import FincountError
from fincount.core.clocks import iso_texts, parse_zone, time_in_name, timestamps
from fincount.core.deployment import Deployment
from fincount.surveying.deployments import plan_recordings


def tagged(**tags):
    return lambda container, stream: container.metadata.update(tags)


def plan(footage, sheet=None):
    if isinstance(sheet, str):
        (footage.parent / "sheet.csv").write_text(sheet, encoding="utf-8")
        sheet = footage.parent / "sheet.csv"
    return plan_recordings([footage], sheet, Deployment(), reserved={"status"})[1]


def files_of(planned):
    return {r.name: [name for part in r.parts for name in part.names] for r, _ in planned}


def touch(footage, *names):
    for name in names:
        (footage / name).parent.mkdir(parents=True, exist_ok=True)
        (footage / name).touch()


@pytest.mark.parametrize(
    "names",
    [
        ["RF01_GH010007.MP4", "RF01_GH020007.MP4"],
        ["GX010007 north.MP4", "GX020007 north.MP4"],
        ["part1_GOPR0007.MP4", "part2_GP010007.MP4"],
        ["100GOPRO/GH010007.MP4", "101GOPRO/GH020007.MP4", "101GOPRO/GH030007.MP4"],
    ],
)
def test_renamed_and_scattered_chapters_are_joined(footage, names):
    touch(footage, *names)
    assert files_of(plan(footage)) == {names[0]: names}


def test_two_drops_with_one_number_stay_apart(footage):
    a = ["a/100GOPRO/GH010007.MP4", "a/101GOPRO/GH020007.MP4"]
    b = [name.replace("a/", "b/") for name in a]
    touch(footage, *a, *b)
    assert files_of(plan(footage)) == {a[0]: a, b[0]: b}


def test_camcorder_chapters_are_joined_by_their_stamps(footage, survey):
    for number, (first, fish) in enumerate([(30, 1), (90, 2), (30, 3)]):
        stamps = list(range(first, first + 60))
        write_video(footage / f"0000{number}.MTS", [fish] * 60, stamps=stamps, format="mpegts")
    recordings = survey(footage, start=1, end=3).recordings
    assert recordings[["duration_s", "analysed_s"]].round(1).to_numpy().tolist() == [[4, 2], [2, 1]]
    assert recordings["maxn"].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("R12/L/GH010007.MP4", "R12/R/GH010231.MP4"),
        ("R12/LGH010007.MP4", "R12/RGH010231.MP4"),
        ("R12/cam1/00000.MTS", "R12/cam2/00000.MTS"),
        ("R12_L373.avi", "R12_R374.avi"),
        ("Left/R12/a.mp4", "Right/R12/a.mp4"),
    ],
)
def test_a_stereo_pair_is_counted_once(footage, left, right):
    touch(footage, left, right)
    ((recording, deployment),) = plan(footage, "Sample\nR12\n")
    assert (recording.paths, right in deployment.note) == ([footage / left], True)


def test_without_a_sheet_only_clear_pairs_are_stereo(footage):
    others = ["L01.mp4", "R01.mp4", "left bank/a.mp4", "right bank/a.mp4"]
    touch(footage, "drop_L.mp4", "drop_R.mp4", *others)
    assert set(files_of(plan(footage))) == {"drop_L.mp4", *others}
    assert "drop_R.mp4" in files_of(plan(footage, "recording\ndrop_L\ndrop_R\n"))


def test_a_globalarchive_sheet_makes_each_folder_one_recording(footage, tmp_path, survey, caplog):
    write_video(footage / "RF01" / "a.mp4", seconds(9, 1))
    write_video(footage / "RF01" / "b.mp4", seconds(3, 9))
    Image.fromarray(scene(7)).save(footage / "RF01" / "habitat.jpg")
    (tmp_path / "m.csv").write_text(
        "Sample,Date,Time,Status,Site,soak_start,duration,time_zone\n"
        "RF01,20150910,8:19:00,Fished,NA,1,2s,9.5\nRF02,20150911,NA,No-take,Baía,NA,NA,NA\n",
        encoding="cp1252",
    )
    results = survey(footage, deployments=tmp_path / "m.csv")
    drop = results.recordings.iloc[0]
    assert results.recordings["recording"].tolist() == ["RF01", "RF01 (stills)"]
    assert drop[["maxn", "duration_s", "analysed_s"]].tolist() == [3, 4, 2]
    assert drop[["status", "deployment_status", "Site"]].tolist() == ["ok", "Fished", "NA"]
    first = pd.read_csv(tmp_path / "results" / "frames.csv")["timestamp"][0]
    assert first == "2015-09-10T08:19:01.000+09:30"
    assert "the soak window is set by soak_start and duration" in caplog.text
    assert "no footage matches RF02" in caplog.text


def test_a_row_matches_whatever_the_accents_and_takes_the_closest_files(footage):
    touch(footage, "day/Bai\u0301a/a.mp4", "day/b.mp4", "day/c.mp4")
    sheet = pd.DataFrame({"recording": ["day", "BAÍA"], "site": ["Reef", "reef"]})
    planned = plan(footage, sheet)
    assert [len(names) for names in files_of(planned).values()] == [2, 1]
    assert [deployment.columns for _, deployment in planned] == [{"site": "Reef"}] * 2


def test_a_pause_between_a_deployments_files_is_kept(footage, tmp_path, survey):
    for name in ["2024-07-01_060000.mp4", "2024-07-01_070000.mp4"]:
        write_video(footage / "weir" / name, seconds(1))
    (tmp_path / "d.csv").write_text("recording\nweir\n")
    results = survey(footage, deployments=tmp_path / "d.csv")
    frames = pd.read_csv(tmp_path / "results" / "frames.csv").groupby("file").first()
    assert frames["timestamp"].tolist() == [f"2024-07-01T0{hour}:00:00.000" for hour in (6, 7)]
    assert results.recordings["analysed_s"].tolist() == [2]


@pytest.fixture(scope="module")
def seventy_minutes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soak") / "footage"
    write_video(folder / "a.mp4", [0] * 70, rate=1, stamps=[*range(0, 69 * 60, 60), 4199])
    return folder


@pytest.mark.parametrize(
    ("header", "cells", "window"),
    [
        ("Start (s),stop", "5,0:01:05", (5, 65)),
        ("Start time,duration", "0:05:00,60min", (300, 3900)),
        ("start,end,duration", "1,2,50", (1, 2)),
        ("Soak start (min),Duration (min)", "5,60", (300, 3900)),
        ("start (hh:mm),end (hh:mm)", "0:05,1:05", (300, 3900)),
        ("start,end", "5:00,65:00", (300, 3900)),
        ("start,end", "0:05,2:05", (5, 125)),
        ("start,end", "NA,90min", (0, 5400)),
        ("Date,Start time,End time", "2024-03-02,23:30:00,00:30:00", (0, 3600)),
    ],
)
def test_the_columns_that_set_a_window(seventy_minutes, header, cells, window):
    ((_, deployment),) = plan(seventy_minutes, f"recording,{header}\na,{cells}\n")
    assert (deployment.start_s, deployment.end_s) == window


@pytest.mark.parametrize(
    ("header", "cells", "advice"),
    [
        ("start,end", "0:05,1:05", r"end 1:05 may be minutes \(write 0:01:05\) or hours .*1:05:00"),
        ("duration", "60", "60s.*60min"),
        ("Start time,End time", "9:30,10:30", "for a time of day"),
    ],
)
def test_a_window_with_two_readings_is_refused(seventy_minutes, header, cells, advice):
    with pytest.raises(FincountError, match=f"row 2: .*{advice}"):
        plan(seventy_minutes, f"recording,{header}\na,{cells}\n")


def test_a_workbook_gives_what_was_typed(seventy_minutes, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["opcode", "Date", "Time", "end", "time zone"])
    book.active.append(["a", datetime(2024, 3, 2), time(9, 30), time(1, 5), 9.5])
    book.save(tmp_path / "d.xlsx")
    ((_, deployment),) = plan(seventy_minutes, tmp_path / "d.xlsx")
    assert deployment.end_s == 3900
    assert deployment.clock(None).isoformat() == "2024-03-02T09:30:00+09:30"


@pytest.mark.parametrize(
    ("dates", "day"),
    [
        (["02/03/2024", "13/03/2024"], datetime(2024, 3, 2, 8, 19)),
        (["02/03/2024", "02/13/2024"], datetime(2024, 2, 3, 8, 19)),
        (["02.03.2024", "NA"], datetime(2024, 3, 2, 8, 19)),
        (["2-Mar-24", "NA"], datetime(2024, 3, 2, 8, 19)),
        (["45353", "45354"], datetime(2024, 3, 2, 8, 19)),
        (["02/03/2024", "04/03/2024"], None),
        (["March", "NA"], None),
    ],
)
def test_a_date_is_never_guessed(footage, caplog, dates, day):
    touch(footage, "a.mp4")
    rows = "".join(f"{name},{date},0819\n" for name, date in zip("ab", dates, strict=True))
    assert plan(footage, f"Sample,Date,Time\n{rows}")[0][1].stated_start == day
    assert ("did not set the clock" in caplog.text) == (day is None)


@pytest.mark.parametrize(
    "sheet",
    [
        "Sample,Date,Time\na,45353,0.25",
        "Sample;Date;Time\na;2024-03-02;0,250000",
        "Sample,date_time\na,45353.25",
        "Sample,Date\na,45353.25",
    ],
)
def test_cells_that_excel_saved_as_numbers_set_the_clock(footage, sheet):
    touch(footage, "a.mp4")
    assert plan(footage, sheet)[0][1].stated_start == datetime(2024, 3, 2, 6)


def test_a_file_that_says_it_holds_utc_is_converted(footage, tmp_path, survey):
    utc = {"creation_time": "2024-03-01T23:30:00Z"}
    for name, tags in {
        "android": utc | {"com.android.version": "14"},
        "apple": utc | {"com.apple.quicktime.creationdate": "2024-03-02T09:30:00+1000"},
        "camera": {"creation_time": "2024-03-02T09:30:00Z"},
    }.items():
        options = {"movflags": "use_metadata_tags"}
        write_video(
            footage / f"{name}.mov", [0] * 3, prepare=tagged(**tags), container_options=options
        )
    shutil.copy(footage / "apple.mov", footage / "unlisted.mov")
    rows = "".join(f"{name},Australia/Brisbane\n" for name in ("android", "apple", "camera"))
    (tmp_path / "d.csv").write_text(f"recording,time_zone\n{rows}")
    for _ in range(2):
        survey(footage, deployments=tmp_path / "d.csv")
        times = pd.read_csv(tmp_path / "results" / "frames.csv")["timestamp"]
        assert times.tolist() == ["2024-03-02T09:30:00.000+10:00"] * 4


@given(st.datetimes(datetime(2024, 3, 30), datetime(2024, 4, 1)), st.integers(1, 200_000))
def test_elapsed_time_is_kept_across_daylight_saving(started_at, later_s):
    clock = Deployment(time_zone="Europe/Oslo").clock(started_at)
    first, last = map(datetime.fromisoformat, iso_texts(timestamps(clock, np.array([0, later_s]))))
    assert last - first == timedelta(seconds=later_s)


@pytest.mark.parametrize(
    ("text", "hours"),
    [("Z", 0), ("9.5", 9.5), ("9,5", 9.5), ("UTC-3:30", -3.5), ("+1000", 10), ("asia/tokyo", 9)],
)
def test_zones_as_people_type_them(text, hours):
    assert parse_zone(text).utcoffset(datetime(2024, 1, 1)) == timedelta(hours=hours)


def test_times_in_names():
    for name in ["2024-07-01_180000.mp4", "ch1_20240701180000.dav", "2024-07-01 06.00.00 PM.avi"]:
        assert time_in_name(name) == datetime(2024, 7, 1, 18)
    for name in ["20240701_0012.mp4", "2024-13-01_060000.mp4", "920240701060000.mp4"]:
        assert time_in_name(name) is None


@pytest.mark.parametrize("sequence", [False, True])
def test_a_window_on_a_time_lapse_goes_by_when_stills_were_taken(
    footage, tmp_path, survey, sequence
):
    for n in range(4):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[36867] = f"2024:03:31 0{n}:30:00"
        Image.fromarray(scene(n)).save(footage / f"G00{n}.JPG", exif=exif)
    (tmp_path / "d.csv").write_text("recording,time_zone\nfootage,Europe/Oslo\n")
    survey(footage, start="2h", sequence=sequence, deployments=tmp_path / "d.csv")
    frames = pd.read_csv(tmp_path / "results" / "frames.csv")
    assert frames["count"].tolist() == [2, 3]
    assert frames["timestamp"].tolist() == [f"2024-03-31T0{h}:30:00.000+02:00" for h in (3, 4)]
