"""The settings of the paper's nine ablations, and of its run on DeepFish."""

from dataclasses import replace

from fincount.core.geometry import Sizing
from fincount.model.card import Architecture
from fincount.training.recipes import Recipe, Schedule

_UNI_TASK = Recipe(
    "tarling-i",
    Architecture("tarling", "resnet50.tv_in1k", stride=32),
    Sizing(exact_wh=(320, 576)),
    Schedule("drop", 1e-4, epochs=300, batch=10),
    "none",
)
_AUGMENTED = replace(
    _UNI_TASK,
    schedule=Schedule("constant", 1e-4, epochs=200, batch=10, epoch_factor=5672 / 350),
    augmentation="tarling",
)
_MULTI_TASK = replace(_AUGMENTED, ranking="crops")
TARLING = (
    _UNI_TASK,
    replace(_UNI_TASK, name="tarling-ii", balance=0.1),
    replace(_UNI_TASK, name="tarling-iii", aleatoric=True),
    replace(_UNI_TASK, name="tarling-iv", balance=0.1, aleatoric=True),
    replace(_AUGMENTED, name="tarling-v", after="tarling-i"),
    replace(_MULTI_TASK, name="tarling-vi", after="tarling-i"),
    replace(_MULTI_TASK, name="tarling-vii", after="tarling-ii", balance=0.1),
    replace(_MULTI_TASK, name="tarling-viii", after="tarling-iii", aleatoric=True),
    replace(_MULTI_TASK, name="tarling-ix", after="tarling-iii", aleatoric=True, balance=0.1),
)
TARLING_DEEPFISH = replace(
    _UNI_TASK,
    name="tarling-deepfish",
    sizing=Sizing(exact_wh=(576, 320)),
    augmentation="tarling",
    aleatoric=True,
    ranking="presence",
)
