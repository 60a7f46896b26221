"""Which frames train and which validate. Neighbouring frames never fall on both sides."""

import numpy as np
import pandas as pd

from fincount.labels.footage import clip_names
from fincount.labels.labelset import LabelSet
from fincount.media.files import natural_order

HELD_OUT_SHARE = 0.2
_ENOUGH_HELD_OUT = 800


def assign_splits(sets: list[LabelSet], seed: int) -> tuple[list[pd.Series], str]:
    """Each set's split by frame, and what the validation frames were chosen by."""
    splits = [labels.frames["split"].replace("", "train") for labels in sets]
    if any((split == "val").any() for split in splits):
        return splits, "the rows marked val"
    units = []
    for labels, split in zip(sets, splits, strict=True):
        if len(training := labels.frames[split == "train"]) > 1:
            split[training.index], unit = _hold_out(training, np.random.default_rng(seed))
            units.append(unit)
    return splits, " and ".join(dict.fromkeys(units))


def _hold_out(frames: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.Series, str]:
    wanted = min(HELD_OUT_SHARE * len(frames), _ENOUGH_HELD_OUT)
    for unit, groups in [("whole sites", frames["site"]), ("whole clips", clip_names(frames))]:
        sizes = groups[groups != ""].value_counts().sort_index()
        candidates = []
        for _ in range(50 if len(sizes) else 0):
            shuffled = sizes.iloc[rng.permutation(len(sizes))]
            held = groups.isin(shuffled.index[shuffled.cumsum() - shuffled < wanted])
            if wanted <= held.sum() <= 0.5 * len(frames) + 1 and not held.all():
                # Both sides should hold fish, and empty water, in like measure.
                fish_gap = frames["present"][held].mean() - frames["present"][~held].mean()
                candidates.append((abs(fish_gap) + held.mean(), held))
        if candidates:
            held = min(candidates, key=lambda candidate: candidate[0])[1]
            return held.map({True: "val", False: "train"}), unit

    # The end of each folder or recording, with a gap that neither side uses.
    in_order = frames.assign(order=frames["file"].map(natural_order)).sort_values(
        ["order", "frame"]
    )
    clips = clip_names(in_order)
    runs = in_order.groupby(in_order["file"].str.replace(r"[^/\\]*$", "", regex=True))
    from_end, size = runs.cumcount(ascending=False), runs["file"].transform("size")
    if size.max() < 1 / HELD_OUT_SHARE:
        from_end, size = pd.Series(np.arange(len(frames))[::-1], in_order.index), len(frames)
    held = np.round(size * wanted / len(frames))
    gap = np.ceil(held / 4) * (clips != "")
    split = np.select([from_end < held, from_end < held + gap], ["val", "gap"], "train")
    unit = "a block of time" if (clips != "").any() else "the last files"
    return pd.Series(split, in_order.index), unit


def stratified_splits(sets: list[LabelSet], seed: int) -> list[pd.Series]:
    """XFish's own split: a random fifth of the fish and of the empty frames, neighbours or not."""
    splits = []
    for labels in sets:
        split = labels.frames["split"].where(labels.frames["split"] != "", "train")
        by_label = labels.frames[split == "train"].groupby("present")
        split[split == "val"] = "gap"
        split[by_label.sample(frac=HELD_OUT_SHARE, random_state=seed).index] = "val"
        splits.append(split)
    return splits
