"""Konovalov et al. 2019: fish or no fish, from grey frames and weak outside labels."""

import numpy as np
from torch import Tensor

from fincount.core.errors import FincountError
from fincount.papers.xfish.augment import augmented, clahe
from fincount.training import losses
from fincount.training.augment.scene import Rng
from fincount.training.data import TrainingData
from fincount.training.methods.base import Arrays, Method, Tensors, draw, floats
from fincount.training.networks import Network
from fincount.training.recipes import Recipe
from fincount.training.store import Example


class XFishMethod(Method):
    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        super().__init__(recipe, data)
        self._outside = [[e for e in data.external if e.present == side] for side in (False, True)]
        if recipe.needs_external and not all(self._outside):
            raise FincountError(f"{recipe.name} needs outside pictures both with and without fish")

    def batch(self, rng: Rng) -> Arrays:
        images, present = [], []
        for _ in range(self.recipe.schedule.batch):
            # As many outside pictures as the project's own, half of them with fish.
            outside = self.recipe.needs_external and rng.random() < 0.5
            pool = self._outside[rng.integers(2)] if outside else self.data.labelled
            (example,) = draw(pool, 1, rng)
            image = self.data.pixels[example.image]
            if self.recipe.clahe and not outside:
                image = clahe(image)
            images.append(augmented(image, self.recipe.sizing.exact_wh or (0, 0), rng))
            present.append(example.present)
        return {"frames": np.stack(images)[:, None], "present": floats(present)}

    def loss(self, network: Network, batch: Tensors) -> Tensor:
        return losses.presence_loss(network(batch["frames"]), batch["present"])

    def validation_error(self, maps: Tensors, examples: list[Example]) -> Tensor:
        found = maps["centres"].amax((1, 2, 3)) >= 0.5
        return (found != found.new_tensor([example.present for example in examples])).float()
