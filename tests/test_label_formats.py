"""Other tools' label files."""

import json

import numpy as np
import pytest
from footage import scene, seconds, write_still, write_video
from PIL import Image

from fincount import InputError, evaluate, read_labels

POINT = {"shape_attributes": {"name": "point", "cx": 24, "cy": 24}, "region_attributes": {}}
BOX = {
    "shape_attributes": {"name": "rect", "x": 48, "y": 16, "width": 16, "height": 16},
    "region_attributes": {},
}
VIA = {
    "a": {"filename": "a.jpg", "regions": [POINT, BOX]},
    "b": {"filename": "b.jpg", "regions": []},
}
COCO = {
    "images": [
        {"id": n, "file_name": f"old\\{name}.jpg", "width": 256, "height": 128}
        for n, name in enumerate("ab")
    ],
    "categories": [{"id": 1, "name": "cod"}],
    "annotations": [{"image_id": "0", "category_id": 1, "bbox": [x, 16, 16, 16]} for x in (16, 48)],
}
FILES = {
    "via.json": json.dumps(VIA),
    "project.json": json.dumps({"_via_settings": {}, "_via_img_metadata": VIA}),
    "via.csv": "#filename,file_size,region_shape_attributes,region_attributes\n"
    'a.jpg,1,"{""name"":""circle"",""cx"":24,""cy"":24,""r"":8}",{}\n'
    'a.jpg,1,"{""name"":""polygon"",""all_points_x"":[48,64,64],""all_points_y"":[16,16,32]}",{}\n'
    "b.jpg,1,{},{}\n",
    "coco.json": json.dumps(COCO),
    "cvat.xml": '<annotations><image name="a.jpg"><points label="cod" points="24,24;56,24"/>'
    '<tag label="day"/></image><image name="b.jpg"/></annotations>',
}


@pytest.fixture
def folder(tmp_path):
    write_still(tmp_path / "images" / "a.jpg", 2)
    write_still(tmp_path / "images" / "b.jpg", 0)
    return tmp_path


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8-sig")
    return path


@pytest.mark.parametrize("name", FILES)
def test_centres_are_read_and_unvisited_images_are_never_assumed_empty(folder, name):
    labels = read_labels(written(folder / name, FILES[name]))
    assert labels.marks[["x", "y"]].to_numpy().tolist() == [[24, 24], [56, 24]]
    assert not labels.missing_files
    assert labels.frames["count"].tolist() == [2]
    assert "--unvisited empty" in labels.problems[0]
    assert read_labels(folder / name, unvisited="empty").frames["count"].tolist() == [2, 0]


def test_yolo_classes_must_be_chosen(folder):
    written(folder / "data.yaml", "names: [cod, weed, crab]")
    written(
        folder / "labels" / "a.txt",
        "0 0.25 0.5 0.125 0.25\n1 0.1 0.1 0.3 0.1 0.3 0.5\n2 .5 .5 .1 .1\n",
    )
    written(folder / "labels" / "b.txt", "")
    with pytest.raises(InputError, match=r"cod \(1\), crab \(1\), weed \(1\)"):
        read_labels(folder)
    with pytest.raises(InputError, match="no class 'trout'"):
        read_labels(folder, fish_classes=["trout"])
    labels = read_labels(folder, fish_classes=["Cod"], noise_classes=["weed"])
    assert labels.frames["count"].tolist() == [1, 0]
    assert labels.marks_of(0).tolist() == [[64, 64, 32, 32]]
    assert len(labels.marks_of(0, "noise")) == 1


def test_a_yolo_validation_folder_is_not_a_folder_of_fish(tmp_path):
    write_still(tmp_path / "valid" / "images" / "a.jpg")
    written(tmp_path / "valid" / "labels" / "a.txt", "")
    assert read_labels(tmp_path).frames["present"].tolist() == [False]


def test_viame_frames_are_converted_from_the_annotation_rate(tmp_path):
    write_video(tmp_path / "dive.mp4", seconds(1, 1))
    path = written(
        tmp_path / "dive.csv",
        "# metadata,fps: 5\n1,,7,16,16,32,32,1,-1,cod,0.9,eel,0.1,(kp) head 1 2\n",
    )
    labels = read_labels(path)
    assert labels.frames["frame"].tolist() == [42]
    assert labels.marks["taxon"].tolist() == ["cod"]


def test_labels_for_another_size_or_an_ambiguous_name_are_reported(folder):
    write_still(folder / "images" / "copy" / "b.jpg")
    Image.fromarray(scene()[:64]).save(folder / "images" / "a.jpg")
    labels = read_labels(written(folder / "coco.json", FILES["coco.json"]), unvisited="empty")
    assert len(labels.frames) == len(labels.missing_files) == 1
    assert "several files" in labels.problems[0]
    assert "their size" in labels.problems[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '<!DOCTYPE a [<!ENTITY a "a"><!ENTITY b "&a;&a;">]><annotations>&b;</annotations>',
            "entities",
        ),
        ('{"images": [', "damaged"),
        ('{"images": [], "annotations": [{"image_id": 1, "bbox": [1, 1, 1, 1]}]}', "unknown"),
    ],
)
def test_broken_files_are_refused_with_a_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(written(tmp_path / "labels.dat", text))


def test_the_deepfish_download(tmp_path):
    home = tmp_path / "Localization"
    for split, (name, fish) in {
        "train": ("valid/71_a_f0010", 2),
        "val": ("empty/72_b_f0000", 0),
        "test": ("valid/72_c_f0000", 1),
    }.items():
        write_still(home / "images" / f"{name}.jpg", fish)
        mask = np.zeros((128, 256), np.uint8)
        mask[24, [24, 56][:fish]] = 1
        (home / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(home / "masks" / f"{name}.png")
        written(home / f"{split}.csv", f"ID,labels,counts\n{name},{int(fish > 0)},{fish}\n")
    labels = read_labels(tmp_path)
    assert labels.frames[["count", "site", "split"]].to_numpy().tolist() == [
        [2, "71", "train"],
        [0, "72", "val"],
        [1, "72", "test"],
    ]
    assert labels.marks_of(0)[:, 0].tolist() == [24.5, 56.5]


def test_the_published_mullet_arrays(tmp_path, squares):
    home = tmp_path / "Labelled_data"
    home.mkdir()
    density = np.zeros((2, 128, 256), np.float32)
    density[1, 23:25, 23:25] = density[1, 23:25, 55:57] = 0.25
    np.save(home / "x_test.npy", np.stack([scene(0), scene(2)]) / 255)
    np.save(home / "y_test.npy", density)
    metrics = evaluate(squares, tmp_path).metrics
    assert (metrics["frames"], metrics["mean_count"], metrics["mae"], metrics["point_f1"]) == (
        2,
        1,
        0,
        1,
    )


@pytest.mark.parametrize(
    ("name", "frames", "fish"),
    [
        ("via2/points_via_export_json.json", 63, 7898),
        ("cvat/annotations.xml", 100, 273),
        ("coco/instances_default.json", 100, 273),
        ("yolo/2007_000032.txt", 1, 4),
        ("viame/groundtruth.csv", 16, 51),
        ("viame/fish_no_fish.csv", 21, 0),
    ],
)
def test_files_as_real_tools_saved_them(data, name, frames, fish):
    summary = read_labels(data / "label_files" / name, fish_classes=["all"]).summary()
    assert (summary["frames"], summary["fish"]) == (frames, fish)
