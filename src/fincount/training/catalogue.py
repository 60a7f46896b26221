"""Recipes, networks and methods by name. It is the one place where training knows the papers."""

from collections.abc import Callable

import numpy as np

from fincount.core.errors import FincountError
from fincount.model.card import Architecture
from fincount.papers.tarling.method import TarlingMethod
from fincount.papers.tarling.network import Tarling
from fincount.papers.tarling.recipes import TARLING, TARLING_DEEPFISH
from fincount.papers.xfish.method import XFishMethod
from fincount.papers.xfish.network import XFish
from fincount.papers.xfish.recipes import XFISH
from fincount.training.data import TrainingData
from fincount.training.methods.base import Method
from fincount.training.methods.default import DefaultMethod
from fincount.training.networks import Network, Pyramid
from fincount.training.plan import Plan
from fincount.training.recipes import CAMERA, DENSE, SONAR, Recipe

RECIPES = {r.name: r for r in (CAMERA, DENSE, SONAR, *TARLING, TARLING_DEEPFISH, *XFISH)}
_BEST_OF_PAPER = {"tarling": "tarling-viii", "xfish": "xfish-hm-external"}
_HEADS: dict[str, Callable[[Architecture, bool], Network]] = {
    "pyramid": Pyramid,
    "tarling": Tarling,
    "xfish-mp": XFish,
    "xfish-hm": XFish,
}


def build_network(architecture: Architecture, pretrained: bool) -> Network:
    return _HEADS[architecture.head](architecture, pretrained)


def recipe_named(name: str) -> Recipe:
    try:
        return RECIPES[_BEST_OF_PAPER.get(name, name)]
    except KeyError:
        names = ", ".join(["default", *_BEST_OF_PAPER, *RECIPES])
        raise FincountError(f"there is no recipe {name!r}; choose from {names}") from None


def method_for(plan: Plan, data: TrainingData) -> Method:
    match plan.recipe.architecture.head:
        case "pyramid":
            return DefaultMethod(plan.recipe, data, np.random.default_rng(plan.seed))
        case "tarling":
            return TarlingMethod(plan.recipe, data)
        case _:
            return XFishMethod(plan.recipe, data)
