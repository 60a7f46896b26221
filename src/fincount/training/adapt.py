"""Write a model file that has learned from a few labels. It needs no torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.adapt import NO_FEATURES, Adapted, learn, spread_of
from fincount.analysis.marks import Marks
from fincount.analysis.taxa import TaxonExamples
from fincount.core.errors import InputError
from fincount.core.geometry import View
from fincount.core.observations import Observations
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName, usable_cores
from fincount.core.types import Frame, Unread
from fincount.core.version import __version__
from fincount.labels.footage import Clip, clips_of
from fincount.labels.labelset import LabelSet
from fincount.labels.splits import kept_apart
from fincount.media.fingerprint import fingerprint
from fincount.model import file
from fincount.model.candidates import candidates_at, observation_of
from fincount.model.card import Card
from fincount.model.crops import pack_examples
from fincount.model.inference import look
from fincount.model.model import Model, load_model
from fincount.training.named_fish import named_fish


@dataclass(frozen=True)
class AdaptedModel:
    """The file that was written, and how the lesson did on frames that were held back from it."""

    path: Path
    card: Card
    adapted: Adapted


@dataclass(frozen=True)
class _Seen:
    observations: Observations
    marks: list[Marks]
    keys: set[str]


def adapt_model(
    sets: Sequence[LabelSet],
    output: PathName,
    start: PathName = "camera",
    progress: Progress = no_progress,
) -> AdaptedModel:
    """Teach the model `start` every labelled frame that is not marked `test`, and save it.

    The file also keeps the look of the fish that have a taxon, so that it can suggest names.
    """
    path, source = file.writable_model(Path(output)), file.locate(start)
    model = load_model(source, threads=1)
    if not model.has_features:
        raise InputError(source, NO_FEATURES)
    splits = kept_apart(list(sets), [each.frames["split"].replace("", "train") for each in sets])
    usable = [split.isin(["train", "val"]) for split in splits]
    seen = _observe_all(model, sets, usable, progress)
    marks = [each for part in seen for each in part.marks]
    observations = Observations.concatenate([part.observations for part in seen])
    adapted = learn(observations, marks, model.card.calibration)
    described = (f"{labels.path.name} (adapted to)" for labels in sets)
    provenance = replace(
        model.card.provenance,
        data=(*model.card.provenance.data, *described),
        started_from=model.card.name,
    )
    card = replace(
        model.card,
        name=path.stem,
        calibration=adapted.calibration,
        provenance=provenance,
        program_version=__version__,
    )
    graph, weights = (file.read_part(source, part) for part in (file.GRAPH, file.WEIGHTS))
    learned = file.learned_frames(source).union(*(part.keys for part in seen))
    named = TaxonExamples.concatenate([model.examples, *map(named_fish, sets, usable, strict=True)])
    parts = file.optional_parts(source) | ({file.TAXA: pack_examples(named)} if len(named) else {})
    path.parent.mkdir(parents=True, exist_ok=True)
    file.write_model(path, card, graph, weights, learned, parts)
    return AdaptedModel(path, card, adapted)


def _observe_all(
    model: Model, sets: Sequence[LabelSet], usable: list[pd.Series], progress: Progress
) -> list[_Seen]:
    jobs = [
        (labels, clip)
        for labels, chosen in zip(sets, usable, strict=True)
        for clip in clips_of(labels, chosen & _teaches(labels))
    ]
    if not jobs:
        raise InputError(
            sets[0].path,
            "none of its frames can teach: one needs a marked fish, a noise box, a count or "
            '"no fish", and must not be marked test',
        )
    seen = []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for part in pool.map(lambda job: _observe(model, *job), jobs):
            seen.append(part)
            progress(len(seen) / len(jobs), "Looking at labelled frames")
    return seen


def _teaches(labels: LabelSet) -> pd.Series:
    marked = labels.marks.loc[labels.marks["kind"] != "crowd", "item"]
    return labels.frames["count"].notna() | labels.frames.index.isin(marked)


def _observe(model: Model, labels: LabelSet, clip: Clip) -> _Seen:
    card = model.card
    source, windows, view, wanted = clip.plan(View(card.sizing), card.architecture.uses_context)
    by_item: dict[int, list[int]] = {}
    for number, item in sorted(wanted.items()):
        by_item.setdefault(item, []).append(number)
    chosen = {number for numbers in by_item.values() for number in spread_of(numbers)}
    thinned = (replace(w, shots=tuple(s for s in w.shots if s.frame in chosen)) for w in windows)

    def readable(frame: Frame | Unread) -> bool:
        if isinstance(frame, Unread) and not frame.blinded:
            raise clip.unreadable(frame.number, frame.cause)
        return isinstance(frame, Frame)

    frames = model.read(source, [window for window in thinned if window.shots], view)
    shown = (frame for frame in frames if readable(frame) and isinstance(frame, Frame))
    parts, marks, keys = [], [], set()
    content = "" if clip.stills else fingerprint(Path(clip.files[0]))
    for frame, maps in look(card, model.backend, shown):
        number = frame.picture.number
        item, boxes = wanted[number], labels.marks_of(wanted[number])
        fish = candidates_at(boxes[:, :2], maps, frame.picture, card.architecture.stride)
        count, located = labels.frames.loc[item, ["count", "located"]]
        parts.append(Observations.of([observation_of(frame, maps, card)]))
        marks.append(
            Marks(
                replace(fish, wh=np.abs(boxes[:, 2:])),
                labels.marks_of(item, "noise"),
                complete=not np.isnan(count),
                total=None if located or np.isnan(count) else int(count),
                group=(labels.path, item),
            )
        )
        own = (fingerprint(Path(clip.files[number])), 0) if clip.stills else (content, number)
        keys.add(file.frame_key(*own))
    return _Seen(Observations.concatenate(parts), marks, keys)
