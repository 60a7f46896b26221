"""The habits of each labelling tool."""

import json
from pathlib import Path

import numpy as np
import pytest
from footage import scene, seconds, write_still, write_video
from PIL import Image

from fincount import FincountError, InputError, load_model, read_labels


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def fish_by_frame(labels):
    """{file name: fish} for stills, and {(file name, frame): fish} for video."""
    fish = labels.marks[labels.marks["kind"] == "fish"]["item"].value_counts()
    return {
        Path(f).name if np.isnan(n) else (Path(f).name, int(n)): int(fish.get(item, 0))
        for item, f, n in labels.frames[["file", "frame"]].itertuples()
    }


def voc(name, *objects):
    return f"<annotation><filename>{name}</filename>{''.join(objects)}</annotation>"


VOC_BOX = (
    "<object><name>cod</name><difficult/><part><name>fin</name><bndbox><xmin>0</xmin><ymin>0</ymin>"
    "<xmax>1</xmax><ymax>1</ymax></bndbox></part><bndbox><xmin>5.0</xmin><ymin>15</ymin>"
    "<xmax>15</xmax><ymax>25</ymax></bndbox></object>"
)
VOC_POINT = "<object><point><x>10</x><y>20</y></point></object>"
ONE_FISH = {
    "voc": voc("a.jpg", VOC_BOX),
    "labelme": {
        "imagePath": "..\\elsewhere\\a.jpg",
        "shapes": [{"label": "cod", "points": [[15, 25], [5, 15]], "shape_type": "rectangle"}],
    },
    "dotdotgoose": {"classes": ["cod"], "points": {"a.jpg": {"cod": [{"x": 10, "y": 20}]}}},
    "eventmeasure": "Report\n\n\n\n"
    "Filename\tFrame\tImageCol\tImageRow\tNumber\nb.mp4\t5\t10\t20\t\n",
}


@pytest.mark.parametrize("name", ONE_FISH)
def test_a_format_is_detected_or_named(tmp_path, name):
    write_still(tmp_path / "a.jpg")
    write_video(tmp_path / "b.mp4", [0] * 6)
    path = written(tmp_path / "labels.dat", ONE_FISH[name])
    for labels in (read_labels(path), read_labels(path, format=name)):
        assert labels.marks[["x", "y"]].to_numpy().tolist() == [[10, 20]]
        assert labels.summary()["fish"] == 1
        assert not labels.missing_files


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.txt", "dive one\n"),
        ("cells.xml", "<CellCounter_Marker_File/>"),
        ("dive.json", '{"tracks": {}, "version": 2}'),
        ("list.json", "[1, 2]"),
        ("other.csv", "filename,points\na.jpg,1\n"),
        ("binary.bin", "\0\1\2" * 99),
    ],
)
def test_an_unknown_format_gets_the_list_of_formats(tmp_path, name, text):
    for path in (written(tmp_path / name, text), tmp_path):
        with pytest.raises(InputError, match=r"The formats are coco .*eventmeasure .*yolo"):
            read_labels(path)


def test_the_command_takes_a_format(tmp_path, cli):
    written(tmp_path / "a.xml", ONE_FISH["voc"])
    written(tmp_path / "a.json", ONE_FISH["labelme"])
    assert "labelme and voc labels" in cli("labels", tmp_path).stderr
    assert json.loads(cli("labels", tmp_path, "--format", "voc", "--json").stdout)["fish"] == 1
    with pytest.raises(FincountError, match="not a label format"):
        read_labels(tmp_path, format="pascal")


def test_a_voc_tree_keeps_its_splits_and_follows_renamed_images(tmp_path):
    for name, split, objects in [("a", "train", [VOC_POINT] * 2), ("b", "val", [])]:
        write_still(tmp_path / "JPEGImages" / f"{name}.png")
        written(tmp_path / "Annotations" / f"{name}.xml", voc("old.jpg", *objects))
        written(tmp_path / "ImageSets" / "Main" / f"{split}.txt", f"{name}\n")
    written(tmp_path / "Annotations" / "c.xml", "<annotation>")
    labels = read_labels(tmp_path)
    assert fish_by_frame(labels) == {"a.png": 2, "b.png": 0}
    assert labels.frames["split"].tolist() == ["train", "val"]
    assert "c.xml" in labels.problems[0]


def test_a_labelme_group_is_one_fish(tmp_path):
    shapes = [
        {"label": "cod", "points": [[0, 0], [4, 0], [4, 4]], "group_id": 1},
        {"label": "Cod", "points": [[50, 50], [53, 54]], "shape_type": "circle"},
        {"label": "cod", "points": [[8, 0], [12, 4], [8, 4]], "group_id": 1},
        {"label": "head", "points": [[1, 1]], "shape_type": "point", "group_id": 1},
    ]
    labels = read_labels(written(tmp_path / "a.json", {"imagePath": "a.jpg", "shapes": shapes}))
    assert labels.marks_of(0).tolist() == [[6, 2, 12, 4], [50, 50, 10, 10]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_dotdotgoose_points_turn_with_the_photo(tmp_path, squares, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(scene(1)).save(tmp_path / "a.jpg", exif=exif)
    clicks = {"classes": ["cod"], "points": {"a.jpg": {"cod": [{"x": 24, "y": 24}]}}}
    labels = read_labels(written(tmp_path / "a.pnt", clicks))
    seen = load_model(squares).predict(tmp_path / "a.jpg").points[:, :2]
    assert labels.marks_of(0)[:, :2] == pytest.approx(seen, abs=4)


def test_eventmeasure_numbers_and_names(tmp_path):
    rows = [
        "OpCode,Filename,Frame,ImageCol,ImageRow,RectWidth,RectHeight,Family,Genus,Species,Number",
        "007,a.avi,0,1,1,0,0,Unknown,Unknown,spp,0",
        "007,a.avi,1,1,1,0,0,,,,",
        "007,a.avi,9,5,5,0,0,Labridae,Unknown,spp,3",
        "007,a.avi,9,10,20,8,4,Sparidae,Pagrus,auratus,1",
    ]
    labels = read_labels(written(tmp_path / "x_Points.txt", "\n".join(rows).replace(",", "\t")))
    assert labels.marks["taxon"].tolist() == ["Labridae spp"] * 3 + ["Pagrus auratus"]
    assert labels.marks_of(0)[-1].tolist() == [14, 22, 8, 4]
    assert labels.frames[["site", "complete"]].to_numpy().tolist() == [["007", False]]


def test_real_eventmeasure_files_give_the_published_maxn(data):
    labels = read_labels(data / "label_files/eventmeasure/Dampier_Points.txt")
    marks = labels.marks.join(labels.frames["site"], on="item")
    maxn = marks.groupby(["site", "taxon", "item"]).size().groupby(["site", "taxon"]).max()
    assert (labels.summary()["fish"], labels.summary()["sites"]) == (1140, 3)
    assert (len(maxn), maxn.sum(), maxn.max()) == (44, 194, 41)
    assert maxn.idxmax() == ("NCB1471", "Pentapodus porosus")


def coco(*annotations, names=("a.jpg",)):
    return {
        "categories": [{"id": 0, "name": "empty"}, {"id": 1, "name": "fish"}],
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "annotations": [{"image_id": 0, "category_id": 1} | each for each in annotations],
    }


MASK = {"iscrowd": 1, "bbox": [0, 0, 20, 20], "segmentation": {"counts": [], "size": [1, 1]}}


def test_a_coco_crowd_has_no_count_but_a_cvat_mask_is_one_fish(tmp_path):
    crowd = read_labels(written(tmp_path / "a.json", coco(MASK, {"bbox": [30, 30, 2, 2]})))
    assert crowd.marks["kind"].tolist() == ["crowd", "fish"]
    assert crowd.frames["count"].isna().all()
    mask = MASK | {"attributes": {"occluded": False}}
    assert read_labels(written(tmp_path / "a.json", coco(mask, mask))).frames["count"][0] == 2


def test_coco_classes_of_a_whole_picture(tmp_path):
    document = coco({}, {"image_id": 1, "category_id": 0}, names=["a.jpg", "b.jpg"])
    frames = read_labels(written(tmp_path / "a.json", document)).frames
    assert frames["present"].tolist() == [True, False]
    assert frames["count"].fillna(-1).tolist() == [-1, 0]


def test_a_folder_of_coco_splits_is_not_a_folder_of_fish(tmp_path):
    for split in ("train", "valid"):
        write_still(tmp_path / split / "a.jpg")
        written(tmp_path / split / "_annotations.coco.json", coco({"bbox": [1, 1, 2, 2]}))
    frames = read_labels(tmp_path).frames
    assert frames[["count", "split"]].to_numpy().tolist() == [[1, "train"], [1, "val"]]
    assert read_labels(tmp_path / "valid").frames["count"].tolist() == [1]
    written(tmp_path / "valid" / "copy.json", coco({"bbox": [1, 1, 2, 2]}))
    with pytest.raises(InputError, match=r"both label a\.jpg"):
        read_labels(tmp_path)


def test_two_names_never_share_one_picture(tmp_path):
    write_still(tmp_path / "a.jpg")
    boxes = ({"image_id": n, "bbox": [1, 1, 2, 2]} for n in (0, 1))
    labels = read_labels(written(tmp_path / "a.json", coco(*boxes, names=["1/a.jpg", "2/a.jpg"])))
    assert len(labels.missing_files) == 2


def test_via_tells_files_of_one_name_apart_by_size(tmp_path):
    point = {"shape_attributes": {"name": "point", "cx": 1, "cy": 1}}
    sizes = [
        write_still(tmp_path / place / "a.jpg", n).stat().st_size for n, place in enumerate(".x")
    ]
    entries = {
        f"a.jpg{size}": {"filename": "a.jpg", "size": size, "regions": [point] * fish}
        for fish, size in enumerate([*sizes, 99], 1)
    }
    labels = read_labels(written(tmp_path / "via.json", entries))
    counts = labels.frames.set_index("file")["count"]
    assert counts[[str(tmp_path / "a.jpg"), str(tmp_path / "x" / "a.jpg")]].tolist() == [1, 2]
    assert counts[labels.missing_files].tolist() == [3]


def cvat(folder, body, meta=""):
    return read_labels(
        written(folder / "annotations.xml", f"<annotations><meta>{meta}</meta>{body}</annotations>")
    )


BOX = 'label="fish" xtl="10" ytl="10" xbr="30" ybr="30"'


def track(frame, task=1):
    return f'<track id="{frame}" label="fish" task_id="{task}"><box frame="{frame}" {BOX}/></track>'


def test_a_cvat_project_numbers_frames_on_through_each_subset(tmp_path):
    tasks = ""
    for number, (name, subset, first) in enumerate(
        [("a", "Test", 0), ("b", "Train", 2), ("c", "Train", 0)], 1
    ):
        write_video(tmp_path / f"{name}.mp4", [0] * 10)
        tasks += (
            f"<task><id>{number}</id><size>{10 - first}</size><subset>{subset}</subset>"
            f"<start_frame>{first}</start_frame><stop_frame>9</stop_frame>"
            f"<source>{name}.mp4</source></task>"
        )
    labels = cvat(
        tmp_path,
        track(5) + track(6, 2) + track(17, 3),
        f"<project><tasks>{tasks}</tasks></project>",
    )
    assert fish_by_frame(labels) == {("a.mp4", 5): 1, ("b.mp4", 6): 1, ("c.mp4", 7): 1}
    assert labels.frames["split"].tolist() == ["test", "train", "train"]
    assert labels.marks["track"].tolist() == ["5", "6", "17"]


@pytest.mark.parametrize("body", [f'<image name="frame_000005"><box {BOX}/></image>', track(5)])
def test_cvat_frames_are_found_as_pictures_or_in_their_video(tmp_path, body):
    meta = "<task><source>dive.mp4</source></task>"
    write_still(tmp_path / "images" / "frame_000005.PNG")
    assert fish_by_frame(cvat(tmp_path, body, meta)) == {"frame_000005.PNG": 1}
    write_video(tmp_path / "dive.mp4", [0] * 6)
    assert fish_by_frame(cvat(tmp_path, body, meta)) == {("dive.mp4", 5): 1}


def test_a_cvat_job_takes_the_video_beside_it_if_the_size_fits(tmp_path):
    write_video(tmp_path / "dive.mp4", [0] * 6)
    meta = "<job/><original_size><width>256</width><height>128</height></original_size>"
    assert fish_by_frame(cvat(tmp_path, track(5), meta)) == {("dive.mp4", 5): 1}
    with pytest.raises(InputError, match="is 256x128, not 512x128"):
        cvat(tmp_path, track(5), meta.replace("256", "512"))


def test_a_cvat_skeleton_is_one_fish(tmp_path):
    parts = '<points points="10,10"/><points points="30,20"/><points outside="1" points="0,0"/>'
    labels = cvat(
        tmp_path, f'<image name="a.jpg"><skeleton label="fish">{parts}</skeleton></image>'
    )
    assert labels.marks_of(0).tolist() == [[20, 15, 20, 10]]


def viame(folder, header, *rows):
    lines = [f"1,{name},{frame},10,10,30,30,{score},-1,fish,{score}" for name, frame, score in rows]
    return read_labels(written(folder / "dive.csv", "\n".join([header, *lines])))


@pytest.mark.parametrize("header", ["# metadata,fps: 5", "#meta fps=5", '# metadata,"Fps: ""5"""'])
@pytest.mark.parametrize("name", ["", "dive.mp4", "/old/dive.mp4", "input_list.txt", "dive"])
def test_viame_rows_reach_their_video_whatever_they_call_it(tmp_path, header, name):
    write_video(tmp_path / "dive.mp4", seconds(0))
    labels = viame(tmp_path, header, (name, 1, 1), (name, 2, 1), (name, 5, 1))
    assert fish_by_frame(labels) == {("dive.mp4", 6): 1, ("dive.mp4", 12): 1}
    assert "past the end" in labels.problems[0]


def test_viame_rows_without_names_follow_dives_order_of_stills(tmp_path):
    for name in ("a10.png", "a9.png", "B.png"):
        write_still(tmp_path / name)
    assert fish_by_frame(viame(tmp_path, "", ("", 0, 1), ("", 2, 1))) == {"B.png": 1, "a10.png": 1}


def test_low_scores_are_not_fish(tmp_path):
    labels = viame(tmp_path, "", ("a.png", 0, 0.97), ("a.png", 0, 0.02), ("b.png", 1, 0.01))
    assert fish_by_frame(labels) == {"a.png": 1, "b.png": 0}
    assert "under 0.1 were left out (2)" in labels.problems[0]


@pytest.mark.parametrize(
    ("images", "labels", "description"),
    [
        ("{}/images", "{}/labels", "train: ../train/images\nval: ../valid/images"),
        ("images/{}", "labels/{}", ""),
        ("obj_{}_data", "obj_{}_data", ""),
        ("images/all", "labels/all", "Train: Train.txt\nValidation: Valid.txt"),
        ("images/{}x", "labels/{}x", "train: /old/images/trainx\nval: [images/validx]"),
    ],
)
def test_yolo_splits_are_kept(tmp_path, images, labels, description):
    for split in ("train", "valid"):
        write_still(tmp_path / images.format(split) / f"{split}1.jpg")
        written(tmp_path / labels.format(split) / f"{split}1.txt", "0 0.5 0.5 0.1 0.1\n")
        if ".txt" in description:
            written(tmp_path / f"{split.title()}.txt", f"data/images/all/{split}1.jpg\n")
    written(tmp_path / "set.yml", f"{description}\nnames: [fish]\n")
    found = read_labels(tmp_path)
    assert found.frames[["count", "split"]].to_numpy().tolist() == [[1, "train"], [1, "val"]]
    assert not found.problems


@pytest.mark.parametrize(("keypoints", "shape"), [("0.7 0.7 0.8 0.8", "[2, 2]"), ("0.7 0.7 2", "")])
def test_yolo_keypoints_are_not_an_outline(tmp_path, keypoints, shape):
    write_still(tmp_path / "images" / "a.jpg")
    written(tmp_path / "labels" / "a.txt", f"0 0.75 0.75 0.125 0.25 {keypoints}\n")
    if shape:
        written(tmp_path / "pose.yaml", f"kpt_shape: {shape}\nnames: [fish]")
    assert read_labels(tmp_path).marks_of(0).tolist() == [[192, 96, 32, 32]]
