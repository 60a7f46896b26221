"""Results in other tools' formats, with people's labels first."""

import json

import av
import numpy as np
import pandas as pd
import pytest
from footage import number_in, seconds, write_still, write_video
from labelling import Person

from fincount import InputError, export, read_labels
from fincount.labels.acts import Mark
from fincount.media.files import open_source
from fincount.simulate.recordings import Scenario, write_scenarios

FISH = seconds(0, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 0)


@pytest.fixture
def results(footage, survey):
    write_video(footage / "dive.mp4", FISH)
    write_still(footage / "trap" / "a.jpg", 3)
    write_still(footage / "trap" / "b.jpg", 0)
    (footage / "broken.mp4").touch()
    results = survey(footage)
    Person(results).accept("dive.mp4", 160, [Mark(100, 50, taxon="cod")])
    Person(results).accept("dive.mp4", 170, [], accepted=False)
    return results


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("open.mp4", {"options": {"bf": "3", "g": "25", "x264-params": "open-gop=1:b-adapt=0"}}),
        ("a.mkv", {"options": {"bf": "2"}}),
        ("a.mts", {"options": {"bf": "2"}}),
        ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("b.avi", {"options": {"bf": "2"}}),
        ("a.flv", {"codec": "flv"}),
    ],
)
def test_clips_hold_the_fish_and_index_back_to_the_source(footage, tmp_path, survey, name, options):
    write_video(footage / name, FISH, **options)
    (row,) = pd.read_csv(
        export(survey(footage), "clips", tmp_path / "clips") / "index.csv"
    ).itertuples()
    with av.open(str(tmp_path / "clips" / row.clip)) as clip:
        numbers = [number_in(frame.to_ndarray(format="rgb24")) for frame in clip.decode(video=0)]
    assert (numbers[0], numbers[-1]) == (row.first_frame, row.last_frame)
    assert set(range(95, 255)) <= set(numbers)
    assert len(numbers) < 220
    assert row.start_s == pytest.approx(row.first_frame / 30, abs=0.01)


def test_a_stretch_marked_empty_gives_no_clip(results, tmp_path):
    Person(results).mark("dive.mp4", 0, 359, present=False)
    assert pd.read_csv(export(results, "clips", tmp_path / "c") / "index.csv")["clip"].tolist() == [
        "trap/a.jpg"
    ]


def test_sonar_is_cut_and_drawn_too(tmp_path, survey):
    write_scenarios(tmp_path / "sim", [Scenario(30, 6, window_m=(2, 6), fps=3)], seed=1)
    results = survey(tmp_path / "sim", model=None)
    (clip,) = export(results, "clips", tmp_path / "clips").glob("*.aris")
    assert len(open_source(clip).timeline.times_s) == 6
    assert len(open_source(export(results, "overlay", tmp_path / "o.mp4")).timeline.times_s) == 6


def test_an_overlay_has_a_frame_for_each_sample(results, tmp_path, cli):
    assert (
        cli("export", results.folder, "--format", "overlay", "-o", tmp_path / "o").returncode == 0
    )
    timeline = open_source(tmp_path / "o" / "dive.mp4.overlay.mp4").timeline
    assert (len(timeline.times_s), timeline.duration_s) == (36, pytest.approx(12))


@pytest.mark.parametrize("format", ["clips", "overlay"])
def test_a_folder_with_a_colon_is_no_protocol(results, tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    assert list(export(results, format, "run10:30").glob("*.mp4"))


def test_viame_reads_back(results, tmp_path):
    folder = export(results, "viame", tmp_path / "dive")
    labels = read_labels(folder / "dive.mp4.csv", fish_classes=["all"])
    assert labels.frames[["frame", "count"]].to_numpy().tolist() == [
        [150, 2],
        [160, 1],
        *([n, 2] for n in (170, 180, 190, 200)),
    ]
    assert labels.marks.query("taxon == 'cod'")[["x", "y"]].to_numpy().tolist() == [[100, 50]]
    assert read_labels(folder / "trap.csv").summary()["fish"] == 3


def test_via_reads_back(results, tmp_path):
    labels = read_labels(export(results, "via", tmp_path / "via.json"), fish_classes=["all"])
    assert not labels.missing_files
    assert labels.frames["count"].tolist() == [1, 2, 3]


def test_megadetector_follows_its_rules(results, tmp_path):
    document = json.loads(export(results, "megadetector", tmp_path / "md.json").read_text())
    images = {image["file"]: image for image in document["images"]}
    assert document["info"]["format_version"] == "1.6"
    assert images["broken.mp4"]["detections"] is None
    assert "empty" in images["broken.mp4"]["failure"]
    assert images["trap/b.jpg"]["detections"] == []
    video = images["dive.mp4"]
    assert (video["frame_rate"], len(video["frames_processed"])) == (30, 36)
    (cod,) = [each for each in video["detections"] if each["frame_number"] == 160]
    assert document["classification_categories"][cod["classifications"][0][0]] == "cod"
    assert np.add(cod["bbox"][:2], np.divide(cod["bbox"][2:], 2)) == pytest.approx(
        [100 / 256, 50 / 128], abs=1e-3
    )


def test_an_export_never_lands_on_the_originals(results, footage):
    for format, place in [
        ("overlay", footage / "dive.mp4"),
        ("clips", footage),
        ("via", results.folder / "run.json"),
    ]:
        with pytest.raises(InputError, match="choose another place"):
            export(results, format, place)
