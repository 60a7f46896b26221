"""Tarling et al. 2022: counts from whole frames, with uncertainty, balance and ranking."""

import numpy as np
import torch
from torch import Tensor

from fincount.core.arrays import Pixels
from fincount.core.errors import FincountError
from fincount.media.source import as_rgb
from fincount.papers.tarling.augment import augmented
from fincount.papers.tarling.losses import aleatoric_loss, balance_loss, count_loss
from fincount.training import losses
from fincount.training.augment.pairs import ranked_pair
from fincount.training.augment.scene import Rng
from fincount.training.data import TrainingData
from fincount.training.methods.base import Arrays, Method, Tensors, draw, floats
from fincount.training.networks import Network
from fincount.training.recipes import Recipe


class TarlingMethod(Method):
    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        super().__init__(recipe, data)
        self._counted = [example for example in data.labelled if np.isfinite(example.count)]
        self._fish = [example for example in data.labelled if example.present]
        self._empty = [example for example in data.labelled if not example.present]
        if not any(example.present for example in self._counted):
            raise FincountError(f"{recipe.name} needs frames with counts or points")
        if recipe.ranking == "presence" and not self._empty:
            raise FincountError(f"{recipe.name} needs frames without fish as well")

    def batch(self, rng: Rng) -> Arrays:
        pixels, size = self.data.pixels, self.recipe.schedule.batch
        examples = draw(self._counted, size, rng)
        if self.recipe.augmentation == "tarling":
            others = zip(examples, draw(self._counted, size, rng), strict=True)
            frames = [augmented(pixels, example, other, rng) for example, other in others]
        else:
            frames = [(pixels[example.image], example.count) for example in examples]
        arrays = {
            "frames": np.stack([_planes(image) for image, _ in frames]),
            "counts": floats([count for _, count in frames]),
        }
        if self.recipe.ranking == "crops":
            stacks = (_planes(pixels[e.image]) for e in draw(self.data.unlabelled, size, rng))
            arrays["more"], arrays["fewer"] = np.stack([ranked_pair(s, rng) for s in stacks], 1)
        elif self.recipe.ranking == "presence":
            for name, pool in (("more", self._fish), ("fewer", self._empty)):
                arrays[name] = np.stack([_planes(pixels[e.image]) for e in draw(pool, size, rng)])
        return arrays

    def loss(self, network: Network, batch: Tensors) -> Tensor:
        recipe, counts = self.recipe, batch["counts"]
        stacks = [batch[name] for name in ("frames", "more", "fewer") if name in batch]
        # One pass. Apart, batch normalisation would hide which side of a pair holds more.
        labelled, *pairs = network(torch.cat(stacks)).chunk(len(stacks))
        predicted, log_variance = labelled.sum((2, 3)).unbind(1)
        if recipe.aleatoric:
            loss = aleatoric_loss(counts, predicted, log_variance)
        else:
            loss = count_loss(counts, predicted)
        if recipe.balance:
            loss = loss + recipe.balance * balance_loss(counts, predicted, recipe.balance_edges)
        if pairs:
            loss = loss + losses.ranking_loss(pairs[0][:, 0], pairs[1][:, 0])
        return loss


def _planes(image: Pixels) -> Pixels:
    return as_rgb(image).transpose(2, 0, 1)
