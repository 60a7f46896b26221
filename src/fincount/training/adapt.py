"""Write a model file that has learned from a few labels. It needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fincount.analysis.adapt import NO_FEATURES, Adapted, learn
from fincount.analysis.taxa import TaxonExamples
from fincount.core.errors import InputError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName
from fincount.core.version import __version__
from fincount.labels.labelset import LabelSet
from fincount.labels.splits import kept_apart
from fincount.model import file
from fincount.model.card import Card
from fincount.model.crops import pack_examples
from fincount.model.model import load_model
from fincount.training.marked import Marked, observe_marked
from fincount.training.named_fish import named_fish


@dataclass(frozen=True)
class AdaptedModel:
    """The file that was written, and how the lesson did on frames that were held back from it."""

    path: Path
    card: Card
    adapted: Adapted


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
    seen = Marked.concatenate(
        [observe_marked(model, *pair, progress) for pair in zip(sets, usable, strict=True)]
    )
    if not seen.marks:
        raise InputError(
            sets[0].path,
            "none of its frames can teach: one needs a marked fish, a noise box, a count or "
            '"no fish", and must not be marked test',
        )
    adapted = learn(seen.observations, seen.marks, model.card.calibration)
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
    learned = file.learned_frames(source).union(seen.keys)
    named = TaxonExamples.concatenate([model.examples, *map(named_fish, sets, usable, strict=True)])
    parts = file.optional_parts(source) | ({file.TAXA: pack_examples(named)} if len(named) else {})
    path.parent.mkdir(parents=True, exist_ok=True)
    file.write_model(path, card, graph, weights, learned, parts)
    return AdaptedModel(path, card, adapted)
