"""Raw sonar: the readers, the fan, the simulator and the bundled model."""

import os
import struct
from datetime import datetime

import numpy as np
import pytest
from footage import overwrite
from hypothesis import given
from hypothesis import strategies as st

import fincount
from fincount import InputError
from fincount.core.geometry import View
from fincount.core.types import Picture
from fincount.media.files import open_source
from fincount.media.sonar.formats import reorder
from fincount.simulate.recordings import Scenario, simulate, write_scenarios

BEAMS, SAMPLES = 96, 400
STRIDE = 1024 + BEAMS * SAMPLES
ARIS = 0x05464444


def packed(size, fields):
    header = bytearray(size)
    for offset, (form, *values) in fields.items():
        struct.pack_into("<" + form, header, offset, *values)
    return bytes(header)


def aris_frame(number, samples=None, start_s=0, delay=2000, ordered=1):
    """A window from 1.5 to 7.5 m at 10 frames a second. The offsets are typed from the format."""
    fields = {
        4: ("Q", int((1.5e9 + start_s) * 1e6) + number * 100_000),
        12: ("I", ARIS),
        436: ("I", 3),
    }
    fields |= {
        452: ("I", 20),
        460: ("ffI", 10, 1500, SAMPLES),
        476: ("I", delay),
        516: ("I", ordered),
    }
    samples = np.full((SAMPLES, BEAMS), 20, np.uint8) if samples is None else samples
    return packed(1024, fields) + samples.tobytes()


def write_aris(path, frames):
    path.write_bytes(
        packed(1024, {0: ("II", ARIS, 0), 16: ("I", BEAMS), 24: ("I", SAMPLES)}) + b"".join(frames)
    )
    return path


def echo_at(sample, beam, samples=SAMPLES):
    frame = np.full((samples, BEAMS), 20, np.uint8)
    frame[sample - 2 : sample + 3, beam] = 250
    return frame


def brightest_m(picture):
    rows, columns = np.nonzero(picture.pixels > 100)
    return picture.placement.to_source(np.array([columns.mean(), rows.mean()]) + 0.5)


@pytest.mark.parametrize(
    ("name", "frames", "window", "started", "sums"),
    [
        (
            "sample",
            6,
            (3.29762, 23.40069),
            "2013-06-14 08:21:19.122519",
            (8735309, 8763677, 7199, 156276),
        ),
        ("output", 27, (1.57319, 5.24240), "2017-04-14 14:26:51.147657", (24183, 417231, 93, 1694)),
    ],
)
def test_real_files_give_the_expected_values(data, name, frames, window, started, sums):
    sonar = open_source(data / f"sonar/aris/{name}.aris")
    start, length = sonar.headers.start_m[0], sonar.headers.length_m[0]
    assert len(sonar.timeline.times_s) == frames
    assert (start, start + length) == pytest.approx(window, abs=1e-4)
    assert sonar.timeline.started_at == datetime.fromisoformat(started)
    assert (sonar.headers.lens == "telephoto") == (name == "sample")
    first = sonar.samples(0)
    assert (first.sum(), sonar.samples(frames - 1).sum(), first[0].sum(), first[:, 0].sum()) == sums


@pytest.mark.parametrize(("mode", "beams"), [("1_1200", 48), ("1_1800", 48), ("3", 96), ("9", 128)])
def test_reordering_matches_the_vendors_pairs(data, mode, beams):
    raw, ordered = (
        np.fromfile(data / f"sonar/aris/reorder/{side}_pingmode_{mode}.dat", np.uint8)
        for side in ("input", "expected")
    )
    assert np.array_equal(reorder(raw, beams).ravel(), ordered)


def test_an_echo_is_drawn_at_its_true_bearing_and_range(tmp_path):
    (picture,) = open_source(
        write_aris(tmp_path / "a.aris", [aris_frame(0, echo_at(300, 24))])
    ).read([0], View())
    # Beam 24 of 96 lies 7.68 degrees to the right. Even spacing would put it at 6.8.
    bearing, distance = np.radians(7.68), 1.5 + 300.5 * 0.015
    assert brightest_m(picture) == pytest.approx(
        distance * np.array([np.sin(bearing), np.cos(bearing)]), abs=0.015
    )
    assert picture.area_m2 == pytest.approx(np.radians(27.84) / 2 * (7.5**2 - 1.5**2), rel=0.01)


def test_unordered_frames_are_reordered_one_by_one(tmp_path):
    raw = np.full((6, SAMPLES, 16), 20, np.uint8)
    raw[2, 100, 1] = 250
    sonar = open_source(
        write_aris(tmp_path / "a.aris", [aris_frame(0), aris_frame(1, raw, ordered=0)])
    )
    assert np.argwhere(sonar.samples(1) == 250).tolist() == [[100, 6 * 2 + 2]]


@pytest.mark.parametrize(("version", "reverse"), [(3, 0), (4, 1)])
def test_didson_windows_clocks_and_sides(tmp_path, version, reverse):
    sizes = (512, 256) if version == 3 else (1024, 1024)
    head = {
        0: ("3sB", b"DDF", version),
        8: ("III", 8, 1, BEAMS),
        24: ("I", 512),
        40: ("II", reverse, 300),
    }
    frames = [
        packed(sizes[1], {20: ("7I", 2019, 5, 6, 7, 8, 9, 12 * n), 48: ("III", 3, 5, 2)})
        + echo_at(256, 0, 512).tobytes()
        for n in range(3)
    ]
    (tmp_path / "a.ddf").write_bytes(packed(sizes[0], head) + b"".join(frames))
    sonar = open_source(tmp_path / "a.ddf")
    (picture,) = sonar.read([2], View())
    x, y = brightest_m(picture)
    assert np.hypot(x, y) == pytest.approx(5 * 0.419 + 2.5, abs=0.02)
    assert np.degrees(np.arctan2(x, y)) == pytest.approx(-14.25 if reverse else 14.26, abs=0.15)
    assert picture.taken_at == datetime(2019, 5, 6, 7, 8, 9, 240_000)
    assert sonar.timeline.times_s == pytest.approx([0, 0.12, 0.24])


def test_damage_costs_only_the_damaged_frames(footage, survey):
    path = write_aris(footage / "a.aris", map(aris_frame, range(11)))
    overwrite(path, 4, struct.pack("<I", 99))
    overwrite(path, 1024, bytes(1024))
    overwrite(path, 1024 + 4 * STRIDE + 468, struct.pack("<I", 500))
    os.truncate(path, path.stat().st_size - 100)
    results = survey(footage, fps=10)
    assert np.flatnonzero(results.frames["count"].isna()).tolist() == [0, 4]
    assert results.frames["time_s"].to_numpy() == pytest.approx(np.arange(10) / 10)
    assert results.recordings["status"][0] == "partial"
    for cause in ["last frame is cut short", "2 of 10 frame headers", "header says 99"]:
        assert cause in results.recordings["message"][0]


def test_a_change_of_window_changes_the_area_and_is_noted(footage, survey):
    write_aris(
        footage / "a.aris", [aris_frame(n, delay=2000 if n < 5 else 6000) for n in range(10)]
    )
    results = survey(footage, fps=10)
    assert results.frames["area_m2"].round().tolist() == [13] * 5 + [22] * 5
    assert results.recordings["status"][0] == "ok"
    assert "range window changes" in results.recordings["message"][0]


def test_the_counted_area_is_clipped_to_the_fan(footage, survey):
    write_aris(footage / "a.aris", [aris_frame(0)])
    assert survey(footage, range_m=(5, 7), width_m=2).frames["area_m2"][0] == pytest.approx(4)
    wedge = np.tan(np.radians(13.92)) * (4**2 - 2**2)
    assert survey(footage, range_m=(2, 4), width_m=9).frames["area_m2"][0] == pytest.approx(
        wedge, rel=0.01
    )
    beyond = survey(footage, range_m=(8, 16.5), width_m=4).recordings.iloc[0]
    assert beyond["status"] == "failed"
    assert "outside the sonar's window of 1.50 to 7.50 m" in beyond["message"]


def test_back_to_back_files_are_one_recording(footage, survey):
    for name, start_s in [("b", 0), ("a", 1.5), ("c", 600)]:
        write_aris(footage / f"{name}.aris", [aris_frame(n, start_s=start_s) for n in range(10)])
    results = survey(footage)
    assert results.recordings[["recording", "duration_s"]].to_numpy().tolist() == [
        ["b.aris", 2.5],
        ["c.aris", 1],
    ]
    assert results.frames.query("file == 'a.aris'")["time_s"].iloc[0] == 1.5


@pytest.mark.skipif(os.name == "nt", reason="needs sparse files")
def test_a_frame_beyond_four_gibibytes(tmp_path):
    path, last = write_aris(tmp_path / "a.aris", [aris_frame(0)]), 2**32 // STRIDE + 5
    overwrite(path, 1024 + last * STRIDE, aris_frame(last, echo_at(9, 9)))
    assert np.array_equal(open_source(path).samples(last), echo_at(9, 9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://", "Git LFS"),
        (b"DDF\x02" + bytes(9000), "version 2"),
        (b"DDF\x05" + bytes(1020), "no complete frame"),
    ],
    ids=["empty", "pointer", "old", "header only"],
)
def test_what_is_no_recording_is_named(tmp_path, content, cause):
    (tmp_path / "a.aris").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_source(tmp_path / "a.aris")


FUZZED_OFFSETS = [
    3,
    4,
    16,
    24,
    *(1024 + n for n in (4, 8, 12, 52, 56, 436, 452, 460, 464, 468, 476, 480, 516)),
]


@given(
    st.dictionaries(st.sampled_from(FUZZED_OFFSETS), st.binary(min_size=1, max_size=4), min_size=1)
)
def test_a_fuzzed_header_reads_or_gives_a_clear_error(tmp_path_factory, damage):
    path = write_aris(tmp_path_factory.mktemp("fuzz") / "a.aris", map(aris_frame, range(2)))
    for offset, value in damage.items():
        overwrite(path, offset, value)
    try:
        sonar = open_source(path)
    except InputError as error:
        assert error.cause
        return
    assert np.isfinite(sonar.timeline.duration_s)
    (first,) = sonar.read([0], View())
    assert first.pixels.size <= 40e6 if isinstance(first, Picture) else first.cause


def test_the_simulator_is_seeded_and_its_labels_lie_on_echoes(tmp_path):
    first, again = (simulate(tmp_path / name, frames=12, seed=3, recordings=6) for name in "ab")
    assert first.read_bytes() == again.read_bytes()
    labels = fincount.read_labels(first)
    assert labels.summary()["frames"] == 12
    item = labels.frames["count"].idxmax()
    (picture,) = open_source(tmp_path / labels.frames["file"][item]).read(
        [int(labels.frames["frame"][item])], View()
    )
    columns, rows = picture.placement.to_working(labels.marks_of(item)[:, :2]).astype(int).T
    assert (
        np.median(picture.pixels[rows, columns])
        > np.median(picture.pixels[picture.pixels > 0]) + 25
    )


def test_the_bundled_model_counts_a_lingering_school_and_no_dolphins(tmp_path, survey):
    scenarios = [
        Scenario(120, 75, lingers=True, window_m=(3, 10), beams=128, fps=3),
        Scenario(0, 12, dolphins=3, window_m=(3, 12), beams=128, fps=3),
    ]
    labels = write_scenarios(tmp_path / "sim", scenarios, seed=7)
    results = survey(labels.parent, model=None)
    truth = fincount.read_labels(labels).frames.groupby("file")["count"].mean()
    assert results.recordings["mean_count"].to_numpy() == pytest.approx(
        truth.to_numpy(), rel=0.2, abs=0.7
    )
    frames = results.frames
    assert frames["fish_per_m2"].to_numpy() == pytest.approx(
        frames["expected"] / frames["area_m2"], abs=1e-3
    )
    assert results.points["y_m"].between(2.8, 12).all()
    report = results.report.read_text(encoding="utf-8")
    assert "set on simulation" in report
    assert "fish per metre of range" in report
    assert "The counted area is" in report
