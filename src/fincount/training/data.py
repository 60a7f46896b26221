"""Everything that one training run learns from."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.durations import DEFAULT_FPS
from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.progress import Progress
from fincount.core.types import Frame
from fincount.labels.read import read_labels
from fincount.media.context import Window, plan_windows, read_frames
from fincount.media.files import footage_under, open_source
from fincount.training.plan import Plan
from fincount.training.store import Example, PixelStore, store_frames, store_labelled

T = TypeVar("T")

_UNLABELLED_FRAMES = 3000
_UNLABELLED_PER_WINDOW = 6


@dataclass(frozen=True)
class TrainingData:
    """`weights` are the odds of drawing each of `labelled`. Only the papers use `validation`."""

    pixels: PixelStore
    labelled: list[Example]
    weights: Floats
    validation: list[Example]
    external: list[Example]
    unlabelled: list[Example]


def prepare_data(store: PixelStore, plan: Plan, progress: Progress) -> TrainingData:
    recipe, external, unlabelled = plan.recipe, plan.external, plan.unlabelled
    view, context = View(recipe.sizing), recipe.architecture.uses_context
    store.delete()  # A run that was killed leaves its frames behind.

    def stored(split: str) -> list[list[Example]]:
        return [
            store_labelled(store, labels, chosen, view, context, progress)
            for labels, chosen in plan.chosen(split)
        ]

    by_set = [examples for examples in stored("train") if examples]
    outside = []
    if external:
        labels = read_labels(external)
        # Small outside pictures keep their size.
        largest = int(np.prod(recipe.sizing.exact_wh or recipe.sizing.max_pixels))
        as_they_are, everything = View(Sizing(max_pixels=largest)), labels.frames["file"] != ""
        outside = store_labelled(store, labels, everything, as_they_are, False, progress)
    return TrainingData(
        store,
        [example for examples in by_set for example in examples],
        _draw_weights(by_set),
        [] if context else [example for examples in stored("val") for example in examples],
        outside,
        _store_unlabelled(store, unlabelled, view, context) if unlabelled else [],
    )


def _draw_weights(by_set: list[list[Example]]) -> Floats:
    """The first set gets half of the draws. Within a set, small sites count for more per frame."""
    shares = np.sqrt([len(examples) for examples in by_set])
    shares[0] = max(shares[1:].sum(), 1)
    weights = []
    for share, examples in zip(shares / shares.sum(), by_set, strict=True):
        frames_at = Counter(example.site for example in examples)
        within = np.array([frames_at[example.site] ** -0.5 for example in examples])
        weights.append(share * within / within.sum())
    return np.concatenate(weights)


def _store_unlabelled(store: PixelStore, path: Path, view: View, context: bool) -> list[Example]:
    """A few thousand frames, spread over the files and over the length of each."""
    files = list(footage_under(path)) if path.is_dir() else [path]
    examples = []
    for file in _spread(files, _UNLABELLED_FRAMES):
        source, quota = open_source(file), max(1, _UNLABELLED_FRAMES // len(files))
        windows = plan_windows(source.timeline, DEFAULT_FPS, context=context)
        windows = _spread(windows, -(-quota // _UNLABELLED_PER_WINDOW) if context else quota)
        each = max(1, quota // len(windows))
        windows = [Window(tuple(_spread(list(w.shots), each)), w.background) for w in windows]
        frames = read_frames(source, windows, view)
        examples += store_frames(store, (frame for frame in frames if isinstance(frame, Frame)))
    if not examples:
        raise InputError(path, "it holds no footage that can be read")
    return examples


def _spread(items: list[T], most: int) -> list[T]:
    return items[:: -(-len(items) // most) or 1]
