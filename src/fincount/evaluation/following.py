"""Tracks and suggested names for a labelled clip, made as a survey makes them."""

from dataclasses import replace

import numpy as np

from fincount.analysis.counts import estimate
from fincount.analysis.taxa import by_track, suggest
from fincount.analysis.tracks import best_views, link
from fincount.core.arrays import Ints
from fincount.core.observations import Observations
from fincount.media.source import Source
from fincount.model.crops import load_crop_model
from fincount.model.model import Model


def followed(
    seen: Observations, model: Model, source: Source, numbers: Ints, stills: bool
) -> Observations:
    """`seen`, which is of the frames `numbers`, with a track and any name for each candidate."""
    alone = stills or source.timeline.independent
    track = link(seen, None if alone else source.timeline.times_s[numbers])
    found = replace(seen.candidates, track=track)
    if len(model.examples):
        counted = np.flatnonzero(estimate(seen, model.card.calibration).is_fish)
        views = counted[best_views(found[counted])]
        looks = load_crop_model().describe(source, numbers[seen.frame_of[views]], found[views])
        named, looks = by_track(looks, track[views])
        taxon, score = found.taxon.copy(), found.taxon_score.copy()
        place = np.searchsorted(named, track[counted])
        taxon[counted], score[counted] = (each[place] for each in suggest(looks, model.examples))
        found = replace(found, taxon=taxon, taxon_score=score)
    return replace(seen, candidates=found)
