"""Which frames train and which validate. Neighbouring frames never fall on both sides."""

from pathlib import Path

import numpy as np
import pandas as pd

from fincount.labels.footage import clip_names
from fincount.labels.labelset import LabelSet
from fincount.media.files import natural_order
from fincount.media.fingerprint import fingerprint

HELD_OUT_SHARE = 0.2
_ENOUGH_HELD_OUT = 800
_CLAIMS = {"train": 0, "val": 1, "test": 2}


def assign_splits(sets: list[LabelSet], seed: int) -> tuple[list[pd.Series], str]:
    """Each set's split by frame, and what the validation frames were chosen by."""
    splits = kept_apart(sets, [labels.frames["split"].replace("", "train") for labels in sets])
    if any((split == "val").any() for split in splits):
        return splits, "the rows marked val"
    units = []
    for labels, split in zip(sets, splits, strict=True):
        if len(training := labels.frames[split == "train"]) > 1:
            split[training.index], unit = hold_out(training, np.random.default_rng(seed))
            units.append(unit)
    return kept_apart(sets, splits), " and ".join(dict.fromkeys(units))


def kept_apart(sets: list[LabelSet], splits: list[pd.Series]) -> list[pd.Series]:
    """The splits, with a frame left out as "gap" if another set tests or validates on it.

    Frames are compared by the content of their files, so a copy under another name is found too.
    """
    if len(sets) < 2:
        return splits
    frames = pd.concat([labels.frames for labels in sets], keys=range(len(sets)))
    files = {file: Path(file) for file in frames["file"].unique()}
    contents = {file: fingerprint(path) if path.is_file() else file for file, path in files.items()}
    spans = pd.DataFrame(
        {
            "content": frames["file"].map(contents),
            "first": frames["frame"].fillna(0),
            "last": frames["frame_end"].fillna(frames["frame"]).fillna(np.inf),
            "rank": pd.concat(splits, keys=range(len(sets))).map(_CLAIMS),
        }
    )
    taken = pd.Series(False, spans.index)
    owners = spans.index.get_level_values(0).to_series(index=spans.index)
    shared = spans[owners.groupby(spans["content"]).transform("nunique") > 1]
    for _, same in shared.groupby("content"):
        first, last, rank = same[["first", "last", "rank"]].to_numpy().T
        owner = owners[same.index].to_numpy()
        for n, item in enumerate(same.index):
            claims = (owner != owner[n]) & (rank > rank[n])
            taken[item] = (claims & (first <= last[n]) & (last >= first[n])).any()
    return [split.mask(taken[number], "gap") for number, split in enumerate(splits)]


def hold_out(frames: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.Series, str]:
    """Each frame as "train", "val" or an unused "gap", and what the "val" frames were chosen by."""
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
    return kept_apart(sets, splits)
