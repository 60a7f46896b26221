"""What the training loop needs from a method."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from fincount.training.augment.scene import Rng
from fincount.training.data import TrainingData
from fincount.training.networks import Network
from fincount.training.recipes import Recipe
from fincount.training.store import Example

Arrays = dict[str, NDArray[Any]]
Tensors = dict[str, Tensor]


class Method(ABC):
    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        self.recipe, self.data = recipe, data

    @abstractmethod
    def batch(self, rng: Rng) -> Arrays: ...

    @abstractmethod
    def loss(self, network: Network, batch: Tensors) -> Tensor: ...

    def validation_error(self, maps: Tensors, examples: list[Example]) -> Tensor:
        """Each frame's error in fish, or NaN where its count is unknown."""
        counts = maps["density"].sum((1, 2, 3))
        return (counts - counts.new_tensor([example.count for example in examples])).abs()


def draw(examples: list[Example], count: int, rng: Rng) -> list[Example]:
    return [examples[i] for i in rng.integers(len(examples), size=count)]


def floats(values: list[Any]) -> NDArray[np.float32]:
    return np.array(values, np.float32)
