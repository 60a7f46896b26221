"""A fincount model's predictions for labelled frames."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.counts import estimate
from fincount.core.observations import rows_of_frames
from fincount.core.progress import Progress
from fincount.core.system import usable_cores
from fincount.evaluation.observe import observe
from fincount.evaluation.predicted import GEOMETRY, Predicted
from fincount.labels.footage import are_stills
from fincount.labels.labelset import LabelSet
from fincount.media.fingerprint import fingerprint
from fincount.model.file import frame_key, learned_frames
from fincount.model.model import Model

_MATCH_WITHIN_CELLS = 2


def model_predictions(
    model: Model, labels: LabelSet, chosen: pd.Series, *, stills: bool, progress: Progress
) -> Predicted:
    threads, calibration = usable_cores(), model.card.calibration
    seen = observe(
        model,
        labels,
        chosen,
        threads=threads,
        stills=stills,
        progress=progress,
        keep_unread=True,
        follow=True,
    )
    raw, labelled = seen.observations, labels.frames.loc[seen.items]
    estimates, outputs = estimate(raw, calibration), raw.frames[seen.rows]
    fish = replace(raw.candidates, score=estimates.score)[estimates.is_fish]
    kept, frame_of = rows_of_frames(raw.frame_of[estimates.is_fish], seen.rows)
    numbers = np.where(are_stills(labelled["file"]), 0, seen.numbers)
    # At the usual working size, so that a closer look is not held to a stricter match.
    cell = model.card.architecture.stride * np.abs(outputs.scale_xy[:, 0]) * outputs.zoom
    area = outputs.origin_xy, outputs.size_wh * outputs.scale_xy
    frames = pd.DataFrame(
        {"item": seen.items, "number": numbers, **estimates.counts[seen.rows].columns()}
        | {"located": calibration.counts, "cause": outputs.cause}
    )
    frames[GEOMETRY] = np.column_stack([*area, _MATCH_WITHIN_CELLS * cell])
    return Predicted(
        model.card.name,
        frames,
        fish[kept],
        frame_of,
        calibration.fish_threshold,
        smooths_maxn=True,
        learned_frames=_learned(model, labelled.assign(number=numbers)),
        heat=dict(zip(zip(seen.items, numbers, strict=True), outputs.heat, strict=True)),
    )


def _learned(model: Model, frames: pd.DataFrame) -> int | None:
    """How many of the frames trained or calibrated the model, under whatever name."""
    if model.path is None:
        return None
    learned = learned_frames(model.path)
    contents = {file: fingerprint(Path(file)) for file in frames["file"].unique()}
    # A labelled stretch is recorded under its first frame.
    places = frames["file"].map(contents), frames["number"], frames["frame"].fillna(0).astype(int)
    return sum(
        frame_key(content, number) in learned or frame_key(content, first) in learned
        for content, number, first in zip(*places, strict=True)
    )
