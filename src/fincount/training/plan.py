"""What a training run is to do, settled before any frame is read."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.labels.labelset import LabelSet
from fincount.media.fingerprint import fingerprint
from fincount.model.card import Card
from fincount.model.file import WEIGHTS, frame_key, learned_frames, read_part
from fincount.training.recipes import Recipe

_FEW_FRAMES = 1000


@dataclass(frozen=True)
class Origin:
    """The model that training starts from."""

    path: Path
    card: Card


@dataclass(frozen=True)
class Plan:
    """`splits` has train, val, test or gap for each frame of each set. `shares` are the odds of
    drawing from each set, and then from `scenery`."""

    recipe: Recipe
    sets: list[LabelSet]
    splits: list[pd.Series]
    held_out_by: str
    origin: Origin | None
    unlabelled: Path | None
    external: Path | None
    seed: int
    shares: tuple[float, ...] = ()
    scenery: Path | None = None
    name: str = ""

    def __post_init__(self) -> None:
        recipe = self.recipe
        if not self.frames("train")["present"].any():
            raise InputError(self.sets[0].path, "no training frame has a fish")
        ranks = recipe.architecture.head == "tarling" and recipe.ranking == "crops"
        if ranks and not self.unlabelled:
            raise FincountError(f"{recipe.name} ranks unlabelled footage: give --unlabelled")
        if recipe.needs_external and not self.external:
            raise FincountError(f"{recipe.name} learns from outside pictures: give --external")

    def chosen(self, split: str) -> list[tuple[LabelSet, pd.Series]]:
        """Each set, and which of its frames are in the split."""
        return [(s, each == split) for s, each in zip(self.sets, self.splits, strict=True)]

    def frames(self, split: str) -> pd.DataFrame:
        return pd.concat([labels.frames[chosen] for labels, chosen in self.chosen(split)])

    @property
    def adapting(self) -> bool:
        """The default recipes treat a starting model gently. The papers' do as published."""
        return self.origin is not None and self.recipe.architecture.uses_context

    @property
    def few_labels(self) -> bool:
        return len(self.frames("train")) < _FEW_FRAMES

    @property
    def holds_out_sites(self) -> bool:
        trained, held = (set(self.frames(split)["site"]) - {""} for split in ("train", "val"))
        return bool(held) and held.isdisjoint(trained)

    def describe_data(self) -> tuple[str, ...]:
        def name(path: Path) -> str:
            return "/".join(path.absolute().parts[-1 if path.is_dir() else -2 :])

        described = [
            f"{name(labels.path)} ({trains.sum():,} frames, {(split == 'val').sum():,} held out)"
            for (labels, trains), split in zip(self.chosen("train"), self.splits, strict=True)
        ]
        others = [(self.external, "outside pictures"), (self.unlabelled, "unlabelled")]
        others.append((self.scenery, "empty scenery"))
        return (*described, *(f"{name(path)} ({role})" for path, role in others if path))

    def learned_frames(self) -> set[str]:
        used = pd.concat([self.frames("train"), self.frames("val")])
        contents = used["file"].map({f: fingerprint(Path(f)) for f in used["file"].unique()})
        own = set(map(frame_key, contents, used["frame"].fillna(0).astype(int), strict=True))
        return own | (learned_frames(self.origin.path) if self.origin else set())

    def fingerprint(self, *facts: object) -> str:
        """Stands for all that decides the weights, but for the pixels, which go in `facts`."""
        digest = hashlib.sha256(repr((self.recipe, self.seed, self.shares, facts)).encode())
        if self.origin:
            digest.update(read_part(self.origin.path, WEIGHTS))
        for labels, split in zip(self.sets, self.splits, strict=True):
            for table in (labels.frames.drop(columns="file"), labels.marks, split):
                digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
        return digest.hexdigest()
