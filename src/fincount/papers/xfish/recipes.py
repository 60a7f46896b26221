"""The settings of the eight rows of the paper's Table I."""

from dataclasses import replace
from typing import Literal

from fincount.core.geometry import Sizing
from fincount.model.card import Architecture
from fincount.training.recipes import Recipe, Schedule


def _xfish(head: Literal["xfish-mp", "xfish-hm"], clahe: bool, external: bool) -> Recipe:
    rate = 1e-5 if head == "xfish-mp" else 1e-4
    base = Recipe(
        head + ("-clahe" if clahe else ""),
        Architecture(head, "legacy_xception.tf_in1k", stride=8),
        # The network adds the paper's 5% border, which makes this 512 by 512.
        Sizing(exact_wh=(464, 464)),
        Schedule("plateau", rate, epochs=1000, batch=4, restarts=2),
        "xfish",
        clahe=clahe,
    )
    if not external:
        return base
    tuning = replace(base.schedule, learning_rate=rate / 10, epoch_factor=2, restarts=0)
    return replace(
        base, name=f"{base.name}-external", after=base.name, schedule=tuning, needs_external=True
    )


XFISH = tuple(
    _xfish(head, clahe, external)
    for head in ("xfish-mp", "xfish-hm")
    for clahe in (True, False)
    for external in (False, True)
)
