"""Our default. It learns from points and boxes, totals, fish / no-fish labels and raw footage."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fincount.core.arrays import Floats
from fincount.training import losses
from fincount.training.augment.augmenter import Augmenter
from fincount.training.augment.pairs import ranked_pair
from fincount.training.augment.scene import Rng, Scene
from fincount.training.data import TrainingData
from fincount.training.methods.base import Arrays, Method, Tensors, draw, floats
from fincount.training.networks import Network
from fincount.training.recipes import DENSE, Recipe
from fincount.training.store import Example
from fincount.training.targets import KNOWN, UNKNOWN, knowledge_map, target_maps

_OUTSIDE_SHARE = 0.05
_MAY_BE_A_FISH = 0.2
_USUAL_SIZE_CELLS = 3
_WHOLE_FRAME_COST = 2.5


class DefaultMethod(Method):
    """Frames with positions are learned from crops. Totals need the whole frame, and so does
    "fish somewhere", unless motion shows where to look."""

    def __init__(self, recipe: Recipe, data: TrainingData, rng: Rng) -> None:
        super().__init__(recipe, data)
        self._augmenter = Augmenter(recipe, data, rng)
        located = np.array([example.placed for example in data.labelled])
        present = np.array([example.present for example in data.labelled])
        empty = np.array([example.empty for example in data.labelled])
        self._outside = [example for example in data.external if not example.present]
        weak_share = data.weights[~located].sum() / max(float(data.weights[present].sum()), 1e-9)
        self._crops = round(recipe.schedule.batch * (1 - weak_share))
        self._weak = recipe.schedule.batch * weak_share
        unlocated = [example for example in data.labelled if not example.placed]
        hinted = sum(e.motion is not None and math.isnan(e.count) for e in unlocated)
        self._by_motion = hinted > 0.9 * len(unlocated)
        # Crowds, and things that pass for fish, hold most of the error.
        crowding = np.array([1 + len(e.fish) / 15 + len(e.noise) for e in data.labelled])
        dense = recipe.architecture.stride == DENSE.architecture.stride
        self._crop_odds = _odds(data.weights * located * (crowding if dense else 1))
        # A guessed box may be wrong, but its frame's label still holds.
        weak = ~located | (present & [example.motion is not None for example in data.labelled])
        # Frames with fish somewhere teach nothing without empty ones to tell them from.
        self._weak_odds = _odds(_odds(data.weights * weak) + _odds(data.weights * empty))
        shapes = [example.image.shape[1::-1] for example in unlocated]
        width, height = np.median(shapes or [(0, 0)], axis=0).astype(int).tolist()
        self._whole_wh = (width, height)

    def batch(self, rng: Rng) -> Arrays:
        arrays: Arrays = {}
        side = int(rng.choice(self.recipe.crops))
        fewer, stride = (self.recipe.crops[0] / side) ** 2, self.recipe.architecture.stride
        crops = max(2, round(self._crops * fewer))
        if self._crops:
            scenes = [
                self._augmenter.crop(e, side, rng) for e in self._draw(self._crop_odds, crops, rng)
            ]
            arrays["crops"] = np.stack([scene.stack() for scene in scenes])
            arrays["targets"] = np.stack([_targets(scene, stride) for scene in scenes])
        if self._weak:
            # Motion that is too faint for a box is often not the fish, so many are seen whole.
            cropped = self._by_motion and rng.random() > 0.5
            count = self._weak * (fewer if cropped else 1 / _WHOLE_FRAME_COST)
            examples = self._draw(self._weak_odds, max(2, math.ceil(count)), rng)
            hinted = [
                self._augmenter.liveliest(example, side, rng)
                if cropped
                else self._augmenter.whole(example, self._whole_wh, rng)
                for example in examples
            ]
            arrays["weak"] = np.stack([scene.stack() for scene, _ in hinted])
            arrays["hints"] = np.stack([hints[None] for _, hints in hinted])
            arrays["counts"] = floats([np.nan if cropped else e.count for e in examples])
            arrays["present"] = floats([example.present for example in examples])
        if self.recipe.ranking == "crops" and self.data.unlabelled:
            examples = draw(self.data.unlabelled, max(1, self.recipe.schedule.batch // 8), rng)
            pairs = [ranked_pair(self._augmenter.crop(e, side, rng).stack(), rng) for e in examples]
            arrays["pairs"] = np.concatenate(np.stack(pairs, axis=1))
        return arrays

    def _draw(self, odds: Floats, count: int, rng: Rng) -> list[Example]:
        outside = int(rng.binomial(count, _OUTSIDE_SHARE)) if self._outside else 0
        own = [self.data.labelled[i] for i in rng.choice(len(odds), count - outside, p=odds)]
        return own + (draw(self._outside, outside, rng) if outside else [])

    def loss(self, network: Network, batch: Tensors) -> Tensor:
        terms = []
        if "crops" in batch:
            # One pass for both, so that half-blank pairs do not skew the batch statistics alone.
            stacks = torch.cat([batch[name] for name in ("crops", "pairs") if name in batch])
            raw, ranked = network(stacks).tensor_split([len(batch["crops"])])
            terms.append(_located_loss(raw, batch["targets"], self.recipe.size_weight))
            if len(ranked):
                more, fewer = F.softplus(ranked[:, 0]).chunk(2)
                terms.append(0.1 * losses.ranking_loss(more, fewer) * more[0].numel() / len(more))
        if "weak" in batch:
            raw, counts, present = network(batch["weak"]), batch["counts"], batch["present"]
            logits = raw[:, 1] + present[:, None, None] * batch["hints"][:, 0]
            terms.append(losses.presence_loss(logits, present))
            known = counts.isfinite()
            terms.append((_total_loss(raw, counts.nan_to_num()) * known).mean())
        return torch.stack(terms).sum()


def _targets(scene: Scene, stride: int) -> Floats:
    marked, size_wh = np.vstack([scene.fish, scene.noise]), scene.size_wh
    known = knowledge_map(marked, scene.crowds, scene.complete, size_wh, stride)
    return np.concatenate([target_maps(scene.fish, size_wh, stride), known[None]])


def _located_loss(raw: Tensor, targets: Tensor, size_weight: float) -> Tensor:
    density, centres, _, _, size_weights, knowledge = targets.unbind(1)
    counts = density.sum((1, 2))
    # Where the labels are silent, whatever the network takes for a fish is left alone.
    suspected = F.max_pool2d(raw[:, 1].detach(), 5, 1, 2).sigmoid() > _MAY_BE_A_FISH
    judged = (knowledge == KNOWN) | ((knowledge == UNKNOWN) & ~suspected)
    # Large fish are few beside the schools of specks, but a person never overlooks one.
    bulk = (targets[:, 2:4].mean(1).exp() / _USUAL_SIZE_CELLS).pow(0.7).clamp(0.7, 3)
    stress = torch.where((centres == 1) & (size_weights > 0), bulk, 1)
    per_cell = (
        0.3 * losses.poisson_loss(F.softplus(raw[:, 0]), density) * judged
        + losses.focal_loss(raw[:, 1], centres) * judged * stress
        + size_weight * (raw[:, 3:] - targets[:, 2:4]).abs().sum(1) * size_weights
    )
    per_frame, countable = per_cell.sum((1, 2)), (knowledge == KNOWN).flatten(1).all(1)
    # Crowds weigh more than lone fish, but not so much more that they drown them.
    weights = (1 + counts / 4).rsqrt()
    located = (weights * per_frame).sum() / (weights * (counts + 0.5)).sum()
    return located + 0.3 * (_total_loss(raw, counts) * countable).mean()


def _total_loss(raw: Tensor, counts: Tensor) -> Tensor:
    """The count's error, and how well the uncertainty foretold it (Tarling Eq. 4)."""
    error = (F.softplus(raw[:, 0]).sum((1, 2)) - counts).abs()
    scale = (F.softplus(raw[:, 2]).sum((1, 2)) + 1e-3).sqrt()
    # Detached, so that the network cannot excuse an error by doubting it.
    return error / (counts + 1).sqrt() + 0.1 * (
        (error.detach() / scale).clamp(max=20) + scale.log()
    )


def _odds(weights: Floats) -> Floats:
    return np.asarray(weights / (weights.sum() or 1))
