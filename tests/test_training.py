"""The training loop, on tiny scenes and with networks that need no download."""

import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from footage import fish_centre, seconds, write_still, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fincount
from fincount import FincountError
from fincount.labels.splits import assign_splits
from fincount.model.file import locate
from fincount.training import loop
from fincount.training.augment.scene import moved_boxes, turning, warp
from fincount.training.export import load_network
from fincount.training.motion import CELL, with_motion
from fincount.training.recipes import CAMERA
from fincount.training.store import Example, PixelStore
from fincount.training.targets import CROWDED, KNOWN, UNKNOWN, knowledge_map, target_maps

TINY = {"backbone": "mobilenetv3_small_050.random", "size": (128, 64), "device": "cpu"}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("labelled"), []
    for site in range(5):
        fish = [(frame // 2 + site) % 4 * (frame % 3 > 0) for frame in range(36)]
        write_video(folder / f"{site}.mp4", fish, rate=3)
        for frame, count in enumerate(fish):
            row = {"file": f"{site}.mp4", "frame": frame, "site": site}
            boxes = [
                {"x": x, "y": y, "width": 16, "height": 16}
                for x, y in map(fish_centre, range(count))
            ]
            rows += [row | box for box in boxes] or [row]
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def test_a_model_learns_to_count_and_is_calibrated_on_a_held_out_site(labels, tmp_path):
    trained = fincount.train(labels, tmp_path / "m.fincount", steps=260, **TINY)
    assert trained.card.provenance.held_out == "whole sites"
    assert trained.calibrated
    metrics = fincount.evaluate(trained.path, labels).metrics
    assert metrics["mae"] < 0.35 * metrics["mean_count"]
    assert metrics["auc"] > 0.98
    assert [path.name for path in tmp_path.iterdir()] == ["m.fincount"]


def test_an_interrupted_run_ends_in_the_same_model(labels, tmp_path, monkeypatch):
    def interrupt(done, step):
        if 0.4 < done < 1:
            raise KeyboardInterrupt

    unbroken = fincount.train(labels, tmp_path / "a" / "m.fincount", steps=12, **TINY)
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(loop, "_SHOW_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        fincount.train(labels, tmp_path / "m.fincount", steps=12, progress=interrupt, **TINY)
    seen = []
    resumed = fincount.train(
        labels, tmp_path / "m.fincount", steps=12, progress=lambda *p: seen.append(p), **TINY
    )
    assert next(step for _, step in seen if step.startswith("Training")).startswith(
        "Training: step 5,"
    )
    assert resumed.path.read_bytes() == unbroken.path.read_bytes()


def test_changed_pixels_start_afresh_and_say_so(labels, tmp_path, monkeypatch, caplog):
    outside, output = tmp_path / "outside", tmp_path / "m.fincount"
    write_still(outside / "fish" / "a.png", 1)
    write_still(outside / "no_fish" / "a.png", 0)
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)

    def train(last_step):
        def interrupt(done, step):
            if step.startswith(f"Training: step {last_step},"):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            fincount.train(labels, output, steps=9, external=outside, progress=interrupt, **TINY)

    monkeypatch.setattr(loop, "_SHOW_EVERY_S", 0)
    train(last_step=2)
    train(last_step=3)
    assert not caplog.text
    write_still(outside / "fish" / "a.png", 2)
    train(last_step=1)
    assert "starts afresh" in caplog.text


def test_a_recipe_that_is_spelled_out_keeps_its_values(labels, tmp_path, monkeypatch):
    schedule = replace(CAMERA.schedule, learning_rate=1e-5, batch=4)
    monkeypatch.setattr("fincount.training.train.train_plan", lambda plan, *rest: plan)
    plan = fincount.train(labels, tmp_path / "m", recipe=replace(CAMERA, schedule=schedule), **TINY)
    assert plan.recipe.schedule == schedule


def test_one_sets_test_frames_never_train_through_another(labels, tmp_path):
    shutil.copy(labels.with_name("0.mp4"), tmp_path / "copy.mp4")
    (tmp_path / "other.csv").write_text(
        "file,frame,frame_end,present,split\ncopy.mp4,4,,1,test\ncopy.mp4,10,11,1,test\n"
    )
    sets = [fincount.read_labels(labels), fincount.read_labels(tmp_path / "other.csv")]
    left_out = sets[0].frames[assign_splits(sets, seed=0)[0][0] == "gap"]
    # Sites 0 and 4 have the same footage.
    assert left_out.groupby("site")["frame"].agg(list).to_dict() == {s: [4, 10, 11] for s in "04"}


RECIPE = """
format_version = 1
name = "pond"
method = "camera"
backbone = "mobilenetv3_small_050.random"
seed = 0
steps = 3
batch = 4
learning_rate = 1e-3
crops = [64]

[[train]]
labels = "labels.csv"
share = 1
hold_out = ["4"]
credit = "Drawn squares"
"""


def test_a_recipe_file_builds_a_model_with_its_log(labels, tmp_path):
    (tmp_path / "r.toml").write_text(RECIPE)
    built = fincount.build(tmp_path / "r.toml", tmp_path / "m.fincount", data=labels.parent)
    assert (built.card.name, built.card.provenance.credits) == ("pond", ("Drawn squares",))
    assert built.card.calibration.frames == 36
    log = pd.read_csv(zipfile.Path(built.path, "log.csv").open())
    assert log["step"].tolist() == [3]
    assert log[["loss", "validation_error"]].gt(0).all(axis=None)
    assert fincount.load_model(built.path).has_features


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("steps", "stepz", "unknown field `stepz`"),
        ("version = 1", "version = 9", "needs a newer fincount"),
        ('["4"]', '["lake"]', "no site 'lake'"),
        ("share = 1", "share = 0", "share"),
    ],
)
def test_a_mistaken_recipe_file_is_refused(labels, tmp_path, old, new, cause):
    (tmp_path / "r.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(fincount.InputError, match=cause):
        fincount.build(tmp_path / "r.toml", tmp_path / "m.fincount", data=labels.parent)


def test_loader_processes_make_the_same_batches_for_an_unguarded_script(labels, tmp_path):
    (tmp_path / "script.py").write_text(f"""
from pathlib import Path
import numpy as np
import fincount
from fincount.labels.splits import assign_splits
from fincount.training import batches, data, plan, recipes, store
from fincount.training.methods.default import DefaultMethod

sets = [fincount.read_labels({str(labels)!r})]
asked = plan.Plan(recipes.for_cpu(recipes.CAMERA), sets, *assign_splits(sets, 0), *[None] * 3, 0)
prepared = data.prepare_data(store.PixelStore(Path("pixels")), asked, lambda *_: None)
method = DefaultMethod(asked.recipe, prepared, np.random.default_rng(0))
by_thread, by_process = (next(batches.made_ahead(method, 0, 5, n)) for n in (0, 1))
print((by_thread["crops"] == by_process["crops"]).all())
""")
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).split() == [b"True"]


def test_an_incomplete_frame_is_judged_only_where_it_is_marked():
    known = knowledge_map(
        np.array([[20, 20, 8.0, 8]]), np.array([[60, 20, 8.0, 8]]), False, (80, 40), 8
    )
    assert (known[2, 2], known[2, 7], known[0, 5]) == (KNOWN, CROWDED, UNKNOWN)


def test_the_schedule_fits_into_the_minutes(labels, tmp_path):
    began = time.monotonic()
    trained = fincount.train(labels, tmp_path / "m.fincount", minutes=0.1, **TINY)
    assert 1 <= trained.card.provenance.steps < 2000
    assert time.monotonic() - began < 90


def test_every_kind_of_label_trains_together(labels, tmp_path):
    for number in range(4):
        write_still(
            tmp_path / "outside" / ("fish" if number % 2 else "no_fish") / f"{number}.jpg",
            number % 2,
        )
    write_video(tmp_path / "sorted" / "valid" / "a.mp4", seconds(2, 2))
    write_video(tmp_path / "sorted" / "empty" / "b.mp4", seconds(0, 0))
    (tmp_path / "totals.csv").write_text("file,count\noutside/fish/1.jpg,1\noutside/fish/3.jpg,1\n")
    sets = [labels, tmp_path / "sorted", tmp_path / "totals.csv"]
    extras = {"external": tmp_path / "outside", "unlabelled": tmp_path / "sorted"}
    assert (
        len(
            fincount.train(
                sets, tmp_path / "m.fincount", steps=3, **extras, **TINY
            ).card.provenance.data
        )
        == 5
    )


def test_sorted_clips_alone_give_a_fish_finder(tmp_path):
    for number in range(12):
        fish = [number % 2 * (1 + second % 3) for second in range(4)]
        write_video(
            tmp_path / "clips" / ("valid" if number % 2 else "empty") / f"{number}.mp4",
            seconds(*fish),
        )
    trained = fincount.train(tmp_path / "clips", tmp_path / "m.fincount", steps=120, **TINY)
    metrics = fincount.evaluate(trained.path, tmp_path / "clips").metrics
    assert metrics["auc"] > 0.95
    assert metrics["mae"] is None


def test_what_passes_is_boxed_and_what_always_sways_is_not(tmp_path):
    store, rng = PixelStore(tmp_path / "pixels"), np.random.default_rng(0)
    water = np.full((144, 256, 3), 100, np.uint8)
    background, clip = store.add(water), []
    for number in range(9):
        picture = water.copy()
        picture[96:128, 32:64] = rng.choice([0, 200])
        if number < 6:
            picture[32:48, 32 * number + 32 : 32 * number + 64] = 140
        clip.append(Example(store.add(picture), background, present=True))
    found = with_motion(store, clip)
    for number, example in enumerate(found[:6]):
        assert example.fish[:, :2] == pytest.approx(np.array([[32 * number + 48, 40]]), abs=CELL)
        assert not example.complete
    assert not any(example.placed for example in found[6:])
    counted = [replace(example, count=1) for example in clip]
    assert not any(example.placed for example in with_motion(store, counted))


def test_a_crowd_of_small_objects_is_seen_larger_and_finer(tmp_path):
    xy = np.stack(np.meshgrid(range(5, 128, 9), range(5, 128, 9)), -1).reshape(-1, 2)
    for name in "ab":
        Image.new("RGB", (128, 128)).save(tmp_path / f"{name}.png")
    pd.DataFrame(
        [(f"{n}.png", x, y) for n in "ab" for x, y in xy], columns=["file", "x", "y"]
    ).to_csv(tmp_path / "l.csv", index=False)
    trained = fincount.train(
        tmp_path / "l.csv", tmp_path / "m.fincount", steps=1, backbone=TINY["backbone"]
    )
    assert trained.card.architecture.stride == 4
    assert trained.card.sizing.scale((128, 128)) >= 16 / 9
    assert not trained.calibrated


def test_adapting_reports_before_and_after_and_admits_too_few_labels(labels, tmp_path, cli):
    few = pd.read_csv(labels).query("frame < 4")
    few.assign(file=[labels.with_name(name) for name in few["file"]]).to_csv(
        tmp_path / "few.csv", index=False
    )
    done = cli(
        "train",
        tmp_path / "few.csv",
        "--from",
        "camera",
        "--steps",
        "2",
        "-o",
        tmp_path / "site.fincount",
    )
    assert done.returncode == 0, done.stderr
    assert "before" in done.stdout
    assert "intervals stay those of camera" in done.stdout
    assert fincount.load_model(tmp_path / "site.fincount").card.provenance.started_from == "camera"


def test_training_never_overwrites_what_is_not_a_model(labels):
    with pytest.raises(FincountError, match="not a fincount model"):
        fincount.train(labels, labels, steps=1, **TINY)


@pytest.mark.parametrize("name", ["camera", "sonar"])
@pytest.mark.parametrize("size", [(324, 576), (203, 131), (17, 9)])
def test_the_onnx_graph_agrees_with_torch(name, size):
    rng = np.random.default_rng(0)
    blocks = rng.integers(60, 140, (1, 8, size[0] // 6 + 1, size[1] // 9 + 1), np.uint8)
    stack = np.ascontiguousarray(blocks.repeat(6, 2).repeat(9, 3)[:, :, : size[0], : size[1]])
    in_torch = load_network(locate(name)).maps(torch.from_numpy(stack))
    in_onnx = fincount.load_model(name).backend(stack)
    for part in ("density", "centres", "variance"):
        assert in_onnx[part] == pytest.approx(in_torch[part].detach().numpy(), rel=0.05, abs=0.01)
    total = in_torch["density"].sum().item()
    assert in_onnx["density"].sum() == pytest.approx(total, rel=0.02, abs=0.01)


@given(st.integers(0, 999))
def test_labels_follow_their_pixels_through_a_warp(seed):
    rng = np.random.default_rng(seed)
    image = np.zeros((64, 64), np.uint8)
    image[28:34, 20:26] = 255
    linear = turning(rng, rng.uniform(0.7, 1.5), 1.2, 30)
    matrix = np.column_stack([linear, 32 - linear @ (30, 30)])
    ((x, y, _, _),) = moved_boxes(np.array([[23, 31, 6.0, 6]]), matrix, (64, 64))
    moved = warp(image, matrix, (64, 64)).astype(float)
    centres = np.arange(64) + 0.5
    assert (
        moved.sum(0) @ centres / moved.sum(),
        moved.sum(1) @ centres / moved.sum(),
    ) == pytest.approx((x, y), abs=0.15)


@given(st.integers(0, 999), st.integers(0, 60), st.sampled_from([4, 8]))
def test_a_density_target_sums_to_the_count(seed, count, stride):
    fish = np.random.default_rng(seed).uniform(0, (100, 60, 90, 90), (count, 4))
    fish[::2, 2:] = np.nan
    density, centres, *_ = target_maps(fish, (100, 60), stride)
    assert density.sum() == pytest.approx(count, rel=1e-4)
    assert (centres == 1).sum() == len({(x // stride, y // stride) for x, y, _, _ in fish})
