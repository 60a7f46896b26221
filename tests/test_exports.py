"""Results in other tools' formats, with people's labels first."""

import json
import sys
from pathlib import Path
from urllib.parse import quote, unquote

import av
import numpy as np
import pandas as pd
import pytest
from footage import number_in, seconds, write_still, write_video
from labelling import Person

from fincount import InputError, export, read_labels
from fincount.labels.acts import Mark
from fincount.media.files import open_source
from fincount.results.output import FILE_NAMES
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
        ("a.h264", {}),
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


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no colon in a name")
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
    assert labels.marks.query("taxon == 'cod'")[["x", "y"]].round(3).to_numpy().tolist() == [
        [100, 50]
    ]
    assert read_labels(folder / "trap.csv").summary()["fish"] == 3


def test_via_reads_back(results, tmp_path):
    labels = read_labels(export(results, "via", tmp_path / "via.json"), fish_classes=["all"])
    assert not labels.missing_files
    assert labels.frames["count"].tolist() == [1, 2, 3]


def test_megadetector_follows_its_rules(results, tmp_path):
    path = export(results, "megadetector", tmp_path / "md.json")
    document = json.loads(path.read_text())
    images = {image["file"]: image for image in document["images"]}
    assert document["info"]["format_version"] == "1.6"
    assert images["broken.mp4"]["detections"] is None
    assert "empty" in images["broken.mp4"]["failure"]
    assert images["trap/b.jpg"]["detections"] == []
    video = images["dive.mp4"]
    assert (video["frame_rate"], len(video["frames_processed"])) == (30, 36)
    assert len(video["detections"]) == results.recordings["maxn"][1] == 2
    assert len({each["frame_number"] for each in video["detections"]}) == 1
    assert (images["broken.mp4"]["frame_rate"], images["broken.mp4"]["frames_processed"]) == (
        -1,
        [],
    )
    assert read_labels(path, fish_classes=["all"]).summary()["fish"] == 5

    Person(results).accept("dive.mp4", 30, [Mark(100, 50, taxon="cod"), Mark(9, 9), Mark(50, 9)])
    document = json.loads(export(results, "megadetector", path).read_text())
    cod, *others = document["images"][1]["detections"]
    assert [each["frame_number"] for each in (cod, *others)] == [30] * 3
    assert document["classification_categories"][cod["classifications"][0][0]] == "cod"
    assert np.add(cod["bbox"][:2], np.divide(cod["bbox"][2:], 2)) == pytest.approx(
        [100 / 256, 50 / 128], abs=1e-3
    )


def test_an_export_never_lands_on_the_originals(results, footage):
    for format, place in [
        ("overlay", footage / "dive.mp4"),
        ("clips", footage),
        *(("maxn", results.folder / name) for name in FILE_NAMES),
    ]:
        with pytest.raises(InputError, match="choose another"):
            export(results, format, place, overwrite=True)


def test_an_export_replaces_only_its_own_files_and_is_never_surveyed(results, footage, survey):
    for format in ["clips", "overlay", "via", "yolo"] * 2:
        export(results, format, footage / f"my {format}")
    (edited := footage / "my via" / "via.json").write_text("a day of relabelling")
    with pytest.raises(InputError, match="--overwrite"):
        export(results, "via", edited)
    assert "_via_settings" in export(results, "via", edited, overwrite=True).read_text()
    assert survey(footage).recordings["recording"].tolist() == ["broken.mp4", "dive.mp4", "trap"]


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_a_data_set_reads_back_with_its_boxes(results, tmp_path, format):
    labels = read_labels(
        export(results, format, tmp_path / "set"), fish_classes=["all"], unvisited="empty"
    )
    assert not labels.missing_files
    assert sorted(labels.frames["count"]) == [0, 1, 2, 3]
    boxes = labels.marks.set_index("taxon")[["x", "y", "width", "height"]].round()
    assert boxes.loc["cod"].tolist() == [100, 50, 8, 8]
    assert boxes.loc["fish", "width"].tolist() == [16] * 5


def test_via_and_dive_find_pictures_with_awkward_names(footage, tmp_path, survey):
    names = {"-x.jpg": 1, "=SUM(1).jpg": 2, "B #1.jpg": 3, "a10.jpg": 4, "a9.png": 5}
    for name, fish in names.items():
        write_still(footage / name, fish)
    write_video(footage / "50% é.mp4", [2] * 4, rate=1, stamps=[0, 2, 4, 6])
    results = survey(footage)

    project = json.loads(export(results, "via", tmp_path / "via #2").read_text())
    entries = project["_via_img_metadata"].values()
    home = unquote(project["_via_settings"]["core"]["default_filepath"]).removeprefix("file:///")
    assert len(entries) == 7
    for entry in entries:
        assert quote(entry["filename"]) == entry["filename"]
        assert Path(home + entry["filename"]).stat().st_size == entry["size"]

    folder = export(results, "viame", tmp_path / "dive")
    rows = pd.read_csv(folder / "footage.csv", skiprows=2, header=None)
    assert rows.groupby(2)[1].agg(["first", "size"]).to_numpy().tolist() == [
        ["-x.jpg", 1],
        ["./=SUM(1).jpg", 2],
        ["B #1.jpg", 3],
        ["a9.png", 5],
        ["a10.jpg", 4],
    ]
    assert rows[7].min() > 0.2
    assert "fps: 1\n" in (folder / "50% é.mp4.csv").read_text()
    assert read_labels(folder / "50% é.mp4.csv").frames["frame"].tolist() == [0, 1, 2, 3]


def test_maxn_by_taxon_has_zeros_but_none_for_what_was_not_read(footage, tmp_path, survey, caplog):
    write_video(footage / "A1" / "a.mp4", seconds(2))
    write_video(footage / "A2" / "a.mp4", seconds(0))
    (footage / "A3.mp4").touch()
    (sheet := tmp_path / "Bay_metadata.csv").write_text("opcode,site\nA1,x\nA2,x\nA3,y\n")
    results = survey(footage, deployments=sheet)
    for x in (24, 56):
        Person(results).judge("A1/a.mp4", 0, (x, 24), "fish", "Gadus morhua")
    table = pd.read_csv(export(results, "maxn", tmp_path / "maxn.csv"), dtype=str).fillna("")
    assert table[["opcode", "taxon", "maxn", "confirmed"]].to_numpy().tolist() == [
        ["A1", "Gadus morhua", "2", "1"],
        ["A2", "Gadus morhua", "0", "0"],
        ["A3", "Gadus morhua", "", ""],
    ]
    species = pd.DataFrame({"Family": ["Gadidae"], "Genus": "Gadus", "Species": "morhua"})
    path = export(results, "checkem", tmp_path / "out", species=species)
    assert (path.name, path.read_text().splitlines()) == (
        "Bay_count.csv",
        ["campaignid,opcode,family,genus,species,count", "Bay,A1,Gadidae,Gadus,morhua,2"],
    )
    assert "CheckEM will fill in zeros: A3" in caplog.text


def test_a_yolo_set_loses_the_frames_that_a_correction_dropped(results, tmp_path):
    folder = export(results, "yolo", tmp_path / "set")
    Person(results).mark("dive.mp4", 0, 359, present=False)
    labels = read_labels(export(results, "yolo", folder), unvisited="empty")
    assert sorted(labels.frames["count"]) == [0, 3]


def test_a_yolo_set_validates_on_recordings_that_it_does_not_train_on(footage, tmp_path, survey):
    for n in range(5):
        write_video(footage / f"{n}.mp4", seconds(*[1] * 7, rate=3), rate=3, first_number=30 * n)
    frames = read_labels(export(survey(footage), "yolo", tmp_path / "set")).frames
    videos = frames["file"].str.extract(r"(\d)\.mp4")[0].groupby(frames["split"])
    assert videos.nunique().to_dict() == {"train": 4, "val": 1}
    assert videos.size().to_dict() == {"train": 8, "val": 2}
