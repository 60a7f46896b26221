"""Everything that one training run learns from."""

from collections import Counter
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.durations import DEFAULT_FPS
from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.progress import Progress
from fincount.core.types import Frame
from fincount.labels.read import read_labels
from fincount.media.context import Window, median, plan_windows, read_frames
from fincount.media.files import footage_under, open_source
from fincount.media.stills import read_still
from fincount.media.views import shared_views
from fincount.training.motion import with_motion
from fincount.training.plan import Plan
from fincount.training.store import Example, PixelStore, store_frames, store_labelled

_UNLABELLED_FRAMES = 3000
_UNLABELLED_PER_WINDOW = 6
_LOGGED_FRAMES = 24
_STILLS_COMPARED = 64


@dataclass(frozen=True)
class TrainingData:
    """`weights` are the odds of drawing each of `labelled`."""

    pixels: PixelStore
    labelled: list[Example]
    weights: Floats
    validation: list[Example]
    external: list[Example]
    unlabelled: list[Example]

    def checksums(self) -> list[int]:
        """They change with any pixel that is learned from."""
        return [
            slot.checksum
            for e in (*self.labelled, *self.validation, *self.external, *self.unlabelled)
            for slot in (e.image, e.background, e.previous, e.following)
            if slot
        ]


def prepare_data(store: PixelStore, plan: Plan, progress: Progress) -> TrainingData:
    recipe, external, unlabelled = plan.recipe, plan.external, plan.unlabelled
    view, context = View(recipe.sizing), recipe.architecture.uses_context
    store.close()  # A run that was killed leaves its frames behind.

    def stored(split: str, most: int | None = None) -> list[list[Example]]:
        sets = []
        for labels, chosen in plan.chosen(split):
            if most:
                chosen = chosen & chosen.index.isin(_spread(list(chosen.index[chosen]), most))
            if not context:  # The papers' losses cannot use a frame that may or may not have fish.
                chosen = chosen & (labels.frames["complete"] | labels.frames["present"])
            sets.append(store_labelled(store, labels, chosen, view, context, progress))
        return sets

    by_set = stored("train")
    shares = plan.shares or _shares(by_set)
    if plan.scenery:
        by_set.append(_store_scenery(store, plan.scenery, view))
    outside = []
    if external:
        labels = read_labels(external)
        # Small outside pictures keep their size.
        largest = int(np.prod(recipe.sizing.exact_wh or recipe.sizing.max_pixels))
        as_they_are, everything = View(Sizing(max_pixels=largest)), labels.frames["file"] != ""
        outside = store_labelled(store, labels, everything, as_they_are, False, progress)
    # The papers choose their best epoch on these. The default only logs its progress.
    validation = stored("val", _LOGGED_FRAMES if context else None)
    return TrainingData(
        store,
        with_motion(store, [example for examples in by_set for example in examples]),
        _draw_weights(by_set, shares),
        [example for examples in validation for example in examples],
        outside,
        _store_unlabelled(store, unlabelled, view, context) if unlabelled else [],
    )


def _shares(by_set: list[list[Example]]) -> tuple[float, ...]:
    """The first set gets half of the draws."""
    others = [len(examples) ** 0.5 for examples in by_set[1:]]
    return max(sum(others), 1), *others


def _draw_weights(by_set: list[list[Example]], shares: tuple[float, ...]) -> Floats:
    """Within a set, small sites count for more per frame."""
    weights = []
    for share, examples in zip(shares, by_set, strict=True):
        frames_at = Counter(example.site for example in examples)
        within = np.array([frames_at[example.site] ** -0.5 for example in examples])
        weights.append(share * within / (within.sum() or 1))
    odds = np.concatenate(weights)
    return np.asarray(odds / odds.sum())


def _store_scenery(store: PixelStore, folder: Path, view: View) -> list[Example]:
    """Empty scenes from unlabelled stills: the median of those that share a fixed camera."""
    examples = []
    for files in batched(footage_under(folder), _STILLS_COMPARED, strict=False):
        pictures = [read_still(file, view).pixels for file in files]
        for group in shared_views(pictures):
            scene = store.add(median([pictures[n] for n in group]))
            examples.append(Example(scene, count=0, located=True))
    if not examples:
        raise InputError(folder, "no three of its stills show the same view")
    return examples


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


def _spread[T](items: list[T], most: int) -> list[T]:
    return items[:: -(-len(items) // most) or 1]
