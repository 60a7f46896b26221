"""Scoring models and other detectors, and comparing two."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from footage import HEIGHT, WIDTH, fish_centre, seconds, write_still, write_video

from fincount import FincountError, InputError, evaluate, load_model
from fincount.media.fingerprint import fingerprint
from fincount.model.file import GRAPH, frame_key, read_card, read_part, write_model

FISH = {"a": 2, "b": 3, "c": 0}


@pytest.fixture
def labels(footage):
    rows = []
    for name, fish in FISH.items():
        write_still(footage / f"{name}.png", fish)
        rows += [(f"{name}.png", *fish_centre(i), "Bream") for i in range(fish)] or [
            (f"{name}.png", None, None, None)
        ]
    pd.DataFrame(rows, columns=["file", "x", "y", "taxon"]).to_csv(
        footage / "labels.csv", index=False
    )
    return footage / "labels.csv"


def figures(evaluation, *names):
    return [evaluation.metrics[name] for name in names]


def test_a_table_a_yolo_folder_and_a_function_score_alike(labels, tmp_path, caplog):
    # Both fish of a, one of b, a false fish in b, and one under the threshold. Nothing for c.
    found = {
        "a": [(24, 24, 0.9), (56, 24, 0.8)],
        "b": [(24, 24, 0.9), (200, 90, 0.5), (56, 24, 0.05)],
    }
    rows = [(f"elsewhere/{name}.jpg", *each) for name in found for each in found[name]]
    table = pd.DataFrame(rows, columns=["file", "x", "y", "score"])
    (yolo := tmp_path / "runs" / "labels").mkdir(parents=True)
    for name, fish in found.items():
        lines = (f"0 {x / WIDTH} {y / HEIGHT} 0.06 0.12 {score}\n" for x, y, score in fish)
        (yolo / f"{name}.txt").write_text("".join(lines))
    answers = iter([found["a"], [(x - 8, y - 8, x + 8, y + 8, s) for x, y, s in found["b"]], []])
    for detector in (table, yolo, lambda image: next(answers)):
        scored = evaluate(detector, labels)
        names = "frames", "mae", "bias", "point_precision", "point_recall", "point_f1", "auc"
        assert figures(scored, *names) == pytest.approx([3, 1 / 3, -1 / 3, 3 / 4, 3 / 5, 6 / 9, 1])
        assert figures(scored, "coverage", "taxon_accuracy", "passage_error") == [None] * 3
        json.dumps(scored.metrics, allow_nan=False)
    assert "does not list 1 of the 3 labelled frames" in caplog.text
    named = table.assign(taxon=["bream", "bream", "wrasse", "bream", "bream"])
    assert evaluate(named, labels).metrics["taxon_accuracy"] == pytest.approx(2 / 3)


def test_totals_may_be_fractions_and_a_missing_one_is_not_zero(labels):
    scored = evaluate(pd.DataFrame({"file": ["a.png", "c.png"], "count": [2.4, 0]}), labels)
    assert figures(scored, "frames", "mae", "bias", "point_f1") == pytest.approx([2, 0, 0.2, None])
    assert scored.unread["cause"].tolist() == ["it is not in DataFrame"]


def test_what_is_no_prediction_is_refused(labels):
    with pytest.raises(InputError, match="names none of the labelled files"):
        evaluate(pd.DataFrame({"file": ["z.png"], "count": [1]}), labels)
    with pytest.raises(FincountError, match="a detector returns a count"):
        evaluate(lambda image: "many", labels)


def test_an_unreadable_frame_is_left_out_and_reported(labels, squares, tmp_path, cli):
    (labels.parent / "b.png").write_bytes(b"broken")
    done = cli("evaluate", squares, labels, "--against", labels, "--worst", tmp_path / "worst")
    assert (done.returncode, "b.png: not a readable picture" in done.stderr) == (1, True)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["frames", "2"] in lines
    assert ["mae", *["0.000"] * 5] in lines
    assert len(list((tmp_path / "worst").glob("*.jpg"))) == 2


def test_incomplete_frames_give_recall_and_are_never_empty(footage, squares):
    table = pd.DataFrame(
        {
            "file": [write_still(footage / f"{name}.png", 3) for name in "ab"] * 2,
            "x": [24, None, 200, None],
            "y": [24, None, 90, None],
            "complete": 0,
        }
    )
    names = "point_recall", "point_precision", "mae", "false_positive_rate"
    assert figures(evaluate(squares, table), *names) == [0.5, None, None, None]


def test_frames_that_a_model_learned_from_are_known_by_content(labels, squares, tmp_path, caplog):
    copy = shutil.copy(labels.parent / "b.png", tmp_path / "another name.png")
    learned, path = {frame_key(fingerprint(copy), 0)}, tmp_path / "site.fincount"
    write_model(path, read_card(squares), read_part(squares, GRAPH), b"", learned)
    assert evaluate(squares, labels).metrics["learned_frames"] == 0
    assert evaluate(load_model(path), labels).metrics["learned_frames"] == 1
    assert "learned from 1 of the frames" in caplog.text


def test_a_table_is_scored_on_the_samples_of_a_labelled_stretch(footage, squares):
    video = write_video(footage / "a.mp4", seconds(0, 0))
    truth = pd.DataFrame({"file": [video], "present": [0]})
    found = pd.DataFrame({"file": [video] * 2, "frame": [10, 20], "x": 5, "y": 5})
    scored = evaluate(found, truth, against=squares)
    assert figures(scored, "frames", "false_event_clips") == [6, 1]
    assert scored.other.metrics["false_event_clips"] == 0


def test_intervals_are_paired_and_drawn_by_clip():
    rng = np.random.default_rng(0)
    clips = np.arange(30).repeat(20)
    truth = pd.DataFrame({"file": [f"{n}.jpg" for n in range(600)], "clip": clips, "count": 20})
    error = rng.integers(0, 10, 30)
    worse = truth.assign(count=20 + error[clips] + 1)
    scored = evaluate(worse, truth, against=truth.assign(count=20 + error[clips]))
    assert scored.comparison.loc["mae"].tolist()[2:] == pytest.approx([1, 1, 1])
    assert scored.comparison.loc["maxn_mae", "difference"] == pytest.approx(1)
    own = scored.metrics["comparison"]["figures"]["mae"]["first"]
    assert own["value"] == pytest.approx(scored.metrics["mae"])
    # As wide as 30 independent clips make it, not 600 frames.
    assert own["high"] - own["low"] == pytest.approx(2 * 1.96 * error.std() / 30**0.5, rel=0.15)
    assert "difference" in repr(scored)


def test_three_clips_do_not_show_a_difference_that_students_test_would_not():
    truth = pd.DataFrame({"file": ["a.jpg", "b.jpg", "c.jpg"], "clip": [1, 2, 3], "count": 20})
    scored = evaluate(truth.assign(count=[21, 22, 26]), truth, against=truth)
    difference, low, high = scored.comparison.loc["mae"].tolist()[2:]
    assert low < 0 < difference == 3 < high
    assert scored.metrics["comparison"]["figures"]["mae"]["first"]["low"] == 0


def test_coco_results_and_megadetector_output_are_predictions(labels, tmp_path):
    truth = {
        "images": [{"id": 7, "file_name": "a.png"}, {"id": 8, "file_name": "b.png"}],
        "annotations": [
            {"image_id": n, "category_id": 1, "bbox": [16, 16, 16, 16]} for n in (7, 8)
        ],
        "categories": [{"id": 1, "name": "fish"}],
    }
    (coco := labels.with_name("truth.json")).write_text(json.dumps(truth))
    (tmp_path / "run").mkdir()
    (found := tmp_path / "run" / "found.json").write_text(json.dumps(truth["annotations"][:1]))
    assert figures(evaluate(found, coco), "point_precision", "point_recall") == [1, 0.5]

    box = {"category": "1", "conf": 0.9, "bbox": [1 / 16, 1 / 8, 1 / 16, 1 / 8]}
    images = [{"file": "a.png", "detections": [box]}, {"file": "b.png", "failure": "no memory"}]
    found.write_text(json.dumps({"detection_categories": {"1": "animal"}, "images": images}))
    assert figures(evaluate(found, coco), "point_recall", "unread_frames") == [1, 1]
