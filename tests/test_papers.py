"""The two papers' losses, pairs, augmentation, schedules and tables."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from footage import fish_centre, scene, seconds, write_still, write_video
from hypothesis import given
from hypothesis import strategies as st

import fincount
from fincount.model.card import Architecture
from fincount.papers.figures import paper_density
from fincount.papers.reproduce import reproduce
from fincount.papers.study import Scale
from fincount.papers.tarling.augment import augmented
from fincount.papers.tarling.losses import aleatoric_loss, balance_loss, count_loss
from fincount.papers.tarling.recipes import TARLING
from fincount.papers.xfish.recipes import XFISH
from fincount.papers.xfish.tables import every_tenth
from fincount.training import losses
from fincount.training.augment.pairs import ranked_pair
from fincount.training.catalogue import RECIPES, build_network
from fincount.training.export import load_network
from fincount.training.schedules import TrainingState
from fincount.training.store import Example, PixelStore

TINY = Scale(steps=2, backbone="mobilenetv3_small_050.random", size=(96, 96))
COUNTS, PREDICTED = torch.tensor([10.0, 20, 50, 200]), torch.tensor([12.0, 19, 47, 210])


def test_count_loss():
    assert count_loss(COUNTS, PREDICTED) == 2 + 1 + 3 + 10


def test_aleatoric_loss():
    log_variance = torch.tensor([1.0, 1, 3, 5]).log()
    expected = 2 + 1 + 3 / 3 + 10 / 5 + math.log(15)
    assert aleatoric_loss(COUNTS, PREDICTED, log_variance).item() == pytest.approx(expected)


def test_balance_loss():
    # Two of the four frames are under 50, and 50 itself belongs to the middle class.
    expected = math.log(2) * (2 + 1) + math.log(4) * (3 + 10)
    assert balance_loss(COUNTS, PREDICTED, (50, 150)).item() == pytest.approx(expected)


def test_ranking_loss():
    more = torch.tensor([[[4.0, 2]], [[1, 0]]])
    fewer = torch.tensor([[[1.0, 1]], [[3, 2]]])
    assert losses.ranking_loss(more, fewer) == 0 + (2.5 - 0.5)


def test_presence_loss():
    logits = torch.tensor([[[0.0, -5]], [[-9, math.log(3)]]])
    expected = (math.log(2) + math.log(4)) / 2
    assert losses.presence_loss(logits, torch.tensor([1.0, 0])).item() == pytest.approx(expected)


def test_the_defaults_losses():
    poisson = losses.poisson_loss(torch.tensor([[[2.0, 0.5]]]), torch.tensor([[[1.0, 0]]]))
    assert poisson.sum().item() == pytest.approx(1 - math.log(2) + 0.5)
    focal = losses.focal_loss(torch.zeros(1, 1, 3), torch.tensor([[[1, 0.5, 0]]]))
    assert focal.sum().item() == pytest.approx(math.log(2) / 4 * (1 + 1 / 16 + 1))


def test_the_true_density_map_keeps_its_mass_at_the_edge():
    assert paper_density(np.array([[0, 0], [9.9, 5], [4, 4]]), (10, 8)).sum() == pytest.approx(3)


def test_algorithm_one_gives_six_nested_pairs():
    stack = np.arange(1, 65, dtype=np.uint8).reshape(1, 8, 8)
    areas = set()
    for seed in range(80):
        more, fewer = (set(s[s > 0]) for s in ranked_pair(stack, np.random.default_rng(seed)))
        assert stack[0, -1, 0] in fewer < more
        areas.add((len(more), len(fewer)))
    assert areas == {(64, 36), (64, 16), (64, 4), (36, 16), (36, 4), (16, 4)}


@given(st.integers(0, 9999))
def test_tarlings_augmentation_keeps_the_count_right(tmp_path_factory, seed):
    store, rng = (
        PixelStore(tmp_path_factory.mktemp("store") / "pixels"),
        np.random.default_rng(seed),
    )

    def example():
        image, xy = np.zeros((200, 200), np.uint8), rng.integers(200, size=(6, 2))
        image[xy[:, 1], xy[:, 0]] = 255
        fish, noise = (
            np.hstack([xy + 0.5, np.full((6, 2), np.nan)]),
            np.array([[100, 100, 90, 90.0]]),
        )
        return Example(store.add(image), fish=fish, noise=noise, count=6, located=True)

    image, count = augmented(store, example(), example(), rng)
    assert image[..., 0].sum() / 255 == pytest.approx(count, abs=0.6)


def test_xfish_halves_on_a_plateau_and_restarts_twice():
    schedule, state, rates = RECIPES["xfish-hm"].schedule, TrainingState(), []
    while state.done < 1:
        rates.append(state.learning_rate(schedule))
        state.record(0.5)
        state.restart_if_stalled(schedule)
    assert len(rates) == 1 + 3 * 32
    assert [rates[i] for i in (10, 11, 32, 33, 65)] == pytest.approx(
        [1e-4, 5e-5, 1.25e-5, 9e-5, 8.1e-5]
    )


def test_xfish_slows_down_before_a_short_run_ends():
    schedule = RECIPES["xfish-hm"].schedule
    rates = [TrainingState(done=done).learning_rate(schedule) for done in (0.5, 0.65, 0.95)]
    assert rates == pytest.approx([1e-4, 5e-5, 1e-4 / 16])


def test_every_tenth_frame_of_a_clip_trains(tmp_path):
    write_video(tmp_path / "valid" / "a.mp4", [1] * 25)
    frames = every_tenth(fincount.read_labels(tmp_path)).frames
    assert frames.query("split == 'train'")["frame"].tolist() == [0, 10, 20]
    assert (frames["split"] == "test").sum() == 22


@pytest.fixture(scope="module")
def study_data(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("study"), []
    for number in range(16):
        row = {"file": f"{number}.png", "split": ["train", "train", "val", "test"][number // 4]}
        write_still(folder / row["file"], number % 4)
        rows += [row | {"x": x, "y": y} for x, y in map(fish_centre, range(number % 4))] or [row]
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    write_video(folder / "raw" / "a.mp4", seconds(3))
    write_still(folder / "external" / "fish" / "a.png", 1)
    write_still(folder / "external" / "no_fish" / "a.png", 0)
    return folder


def assert_runs_like_any_model(path):
    stack = np.repeat(scene(3)[None, None, :96, :96, 0], 8, axis=1)
    in_torch = load_network(path).maps(torch.from_numpy(stack))
    for name, maps in fincount.load_model(path).backend(stack).items():
        assert maps == pytest.approx(in_torch[name].detach().numpy(), rel=0.05, abs=0.01)


def test_reproduce_tarling_runs_the_nine_ablations_and_resumes(study_data, tmp_path):
    options = {"unlabelled": study_data / "raw", "device": "cpu"}
    reproduce("tarling", study_data, tmp_path, TINY, rows=["tarling-viii"], **options)
    first_stage = tmp_path / "runs" / "tarling-iii_1.fincount"
    trained_at = first_stage.stat().st_mtime_ns
    table = reproduce("tarling", study_data, tmp_path, TINY, **options).set_index("row")
    assert first_stage.stat().st_mtime_ns == trained_at
    assert list(table.index) == [*(recipe.name for recipe in TARLING), "default", "default-stills"]
    assert table["mae"].notna().all()
    assert table.loc["tarling-viii", "published_mae"] == 6.48
    assert len(list(tmp_path.glob("fig5*.png"))) == 3
    assert_runs_like_any_model(first_stage)
    with pytest.raises(fincount.InputError, match="other data or settings"):
        reproduce("tarling", study_data, tmp_path, Scale(steps=3), **options)

    rows = ["tarling-deepfish", "tarling-deepfish-transfer"]
    table = reproduce("tarling", study_data, tmp_path / "3", TINY, rows=rows, start=first_stage)
    assert table["published_mae"].tolist() == [0.34, 0.30]


def test_reproduce_xfish_runs_the_eight_configurations(study_data, tmp_path):
    rows = [recipe.name for recipe in XFISH]
    table = reproduce("xfish", study_data, tmp_path, TINY, rows=rows, device="cpu")
    assert table["row"].tolist() == rows
    assert (table["true_positives"] + table["false_negatives"]).eq(3).all()
    assert (tmp_path / "fig4_heatmaps.png").exists()
    for name in ("xfish-mp", "xfish-hm"):
        assert_runs_like_any_model(tmp_path / "runs" / f"{name}_1.fincount")
    assert (
        fincount.load_model(tmp_path / "runs" / "xfish-hm_1.fincount").predict(scene(1)).count
        is None
    )


def test_frozen_stages_and_statistics_stay_as_they_started(study_data, tmp_path):
    rows, scale = ["xfish-hm", "xfish-hm-external"], replace(TINY, freeze=4, learning_rate=0.1)
    reproduce("xfish", study_data, tmp_path, scale, rows=rows, device="cpu")
    before, after = (load_network(tmp_path / f"runs/{row}_1.fincount").state_dict() for row in rows)
    changed = [name for name in before if not before[name].equal(after[name])]
    trained = ("backbone.blocks.4", "backbone.blocks.5", "head")
    assert any(name.startswith("backbone") for name in changed)
    assert all(name.startswith(trained) and "running" not in name for name in changed)
    with pytest.raises(fincount.FincountError, match="only 5 stages"):
        reproduce("xfish", study_data, tmp_path / "9", replace(TINY, freeze=9), rows=rows)


@pytest.mark.parametrize(
    ("family", "stem"), [("resnet18", "act1"), ("mobilenetv3_small_050", "bn1")]
)
def test_a_backbone_sees_the_papers_input_as_it_saw_its_pretraining(family, stem):
    torch.manual_seed(0)
    original = timm.create_model(family, num_classes=0).eval()
    torch.manual_seed(0)
    ours = build_network(Architecture("tarling", family, 32), pretrained=False).backbone.eval()
    pictures, seen = torch.rand(1, 3, 64, 64), []
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    for backbone, given_as in [(original, (pictures - mean) / spread), (ours, pictures)]:
        getattr(backbone, stem).register_forward_hook(lambda *call: seen.append(call[2].clone()))
        backbone(given_as)
    torch.testing.assert_close(*(each[..., 3:-3, 3:-3] for each in seen), atol=1e-4, rtol=0)


def test_a_two_stage_recipe_runs_from_one_command(study_data, tmp_path, cli):
    labels = study_data / "labels.csv"
    options = [
        "--steps",
        1,
        "--backbone",
        TINY.backbone,
        "--size",
        "96x96",
        "-o",
        tmp_path / "m.fincount",
    ]
    assert "--unlabelled" in cli("train", labels, "--recipe", "tarling", *options).stderr
    done = cli("train", labels, "--recipe", "tarling", "--unlabelled", study_data / "raw", *options)
    assert done.returncode == 0, done.stderr
    assert fincount.load_model(tmp_path / "m.fincount").card.provenance.recipe == "tarling-viii"
