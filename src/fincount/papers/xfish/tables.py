"""Konovalov et al. 2019: Table I and Fig. 4."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.metrics import auc
from fincount.formats.sheets import write_csv
from fincount.labels.footage import clip_names
from fincount.labels.labelset import LabelSet
from fincount.media.files import kind_of, natural_order, open_source
from fincount.papers import figures
from fincount.papers.study import DEFAULT, Row, Study
from fincount.papers.xfish.recipes import XFISH

# row: (false positives of 20,104, false negatives of 15,601, AUC). The paper misprints the second
# total as 16,601, so its miss rates are a little lower than these.
_PUBLISHED = {
    "xfish-mp-clahe": (481, 876, 0.9924),
    "xfish-mp-clahe-external": (255, 884, 0.9931),
    "xfish-mp": (51, 162, 0.9992),
    "xfish-mp-external": (99, 117, 0.9996),
    "xfish-hm-clahe": (1726, 1713, 0.9648),
    "xfish-hm-clahe-external": (1466, 1564, 0.9690),
    "xfish-hm": (106, 139, 0.9992),
    "xfish-hm-external": (34, 101, 0.9994),
}


def rows(labels: LabelSet, external: Path | None) -> list[Row]:
    has_split = (labels.frames["split"] == "test").any()
    by_clip = [clip_labels(labels if has_split else every_tenth(labels))]
    table = [
        Row(recipe.name, recipe.name, by_clip, external=external if recipe.needs_external else None)
        for recipe in XFISH
        if external or not recipe.needs_external
    ]
    table.append(Row(f"{DEFAULT}-clip-labels", DEFAULT, by_clip))
    if has_split and len(labels.marks):
        table.append(Row(DEFAULT, DEFAULT, [labels]))
    return table


def clip_labels(labels: LabelSet) -> LabelSet:
    """Forget the counts. A training frame has fish if any training frame of its clip has."""
    frames, clips = labels.frames, clip_names(labels.frames)
    training = frames["split"].isin(["train", ""]) & (clips != "")
    present = frames["present"].copy()
    present[training] = present[training].groupby(clips[training]).transform("any")
    frames = frames.assign(present=present, count=np.where(present, np.nan, 0), located=~present)
    return replace(labels, frames=frames, marks=labels.marks.iloc[:0])


def every_tenth(labels: LabelSet) -> LabelSet:
    """The paper's split: the first, 11th, 21st... frame of each clip trains, and the rest test."""

    def numbers(file: str, frame: float) -> list[float]:
        if kind_of(Path(file)) == "still" or not np.isnan(frame):
            return [frame]
        return list(range(len(open_source(Path(file)).timeline.times_s)))

    frames = labels.frames.sort_values(
        "file", key=lambda files: files.map(natural_order), kind="stable"
    )
    frames["frame"] = list(map(numbers, frames["file"], frames["frame"], strict=True))
    frames = frames.explode("frame", ignore_index=True).astype({"frame": float})
    place = frames.groupby([clip_names(frames), "present"]).cumcount()
    frames["split"] = np.where(place % 10 == 0, "train", "test")
    return replace(labels, frames=frames, marks=labels.marks.iloc[:0])


def write_up(study: Study) -> pd.DataFrame:
    frames = study.predictions()
    trials = frames.groupby(["row", "trial"], sort=False).apply(_figures).reset_index()
    by_row = trials.groupby("row", sort=False)
    published = pd.DataFrame(
        {row: (fp / 20_104, fn / 15_601, area) for row, (fp, fn, area) in _PUBLISHED.items()},
        ["published_false_positive_rate", "published_false_negative_rate", "published_auc"],
    ).T
    table = (
        by_row.mean()
        .drop(columns="trial")
        .assign(trials=by_row.size(), auc_least=by_row["auc"].min(), auc_most=by_row["auc"].max())
        .join(published)
        .reset_index()
    )
    write_csv(table.round(4), study.folder / "table1.csv")
    write_csv(trials.round(4), study.folder / "trials.csv")
    if len(heatmaps := trials[trials["row"].str.startswith("xfish-hm")]):
        best = heatmaps.loc[heatmaps["auc"].fillna(0).idxmax()]
        fish, empty = (
            frames.loc[frames["present"] == side, "item"].unique() for side in (True, False)
        )
        items = [*fish[:: max(1, len(fish) // 4)][:4], *empty[:1]]
        model = study.model(best["row"], best["trial"])
        figures.map_pictures(
            model, study.rows[0].labels[0], items, study.folder / "fig4_heatmaps.png"
        )
    return table


def _figures(frames: pd.DataFrame) -> pd.Series:
    present, found = frames["present"].astype(bool), frames["p_fish"] >= frames["threshold"]
    values = {
        "true_negatives": (~present & ~found).sum(),
        "false_positives": (~present & found).sum(),
        "false_negatives": (present & ~found).sum(),
        "true_positives": (present & found).sum(),
        "false_positive_rate": found[~present].mean(),
        "false_negative_rate": (~found[present]).mean(),
        "auc": auc(present.to_numpy(), frames["p_fish"].to_numpy()),
        "steps": frames["steps"].iloc[0],
    }
    return pd.Series(values, dtype=float)
