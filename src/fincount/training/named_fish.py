"""The examples of each taxon that a label set gives to a model file."""

import pandas as pd

from fincount.analysis.taxa import TaxonExamples
from fincount.core.detections import Detections
from fincount.labels.footage import clips_of
from fincount.labels.labelset import LabelSet
from fincount.model.crops import CROP_VIEW, load_crop_model

_MOST_OF_A_TAXON = 200


def named_fish(labels: LabelSet, chosen: pd.Series) -> TaxonExamples:
    """The look of the named fish in the `chosen` frames. A common taxon is thinned evenly."""
    marks = labels.marks[labels.marks["item"].map(chosen)]
    named = marks[(marks["kind"] == "fish") & (marks["taxon"] != "")]
    by_taxon = named.groupby("taxon")
    step = -(-by_taxon["item"].transform("size") // _MOST_OF_A_TAXON)
    named = named[by_taxon.cumcount() % step == 0]
    rows_of, parts = named.groupby("item").indices, [TaxonExamples.none()]
    for clip in clips_of(labels, chosen & chosen.index.isin(named["item"])):
        for item, frame in clip.frames(CROP_VIEW, context=False):
            own = named.iloc[rows_of[item]]
            fish = Detections.of(own[["x", "y"]], wh=own[["width", "height"]])
            embeddings = load_crop_model().embed(frame.picture, fish)
            parts.append(TaxonExamples(own["taxon"].to_numpy(object), embeddings))
    return TaxonExamples.concatenate(parts)
