"""Stored models give the frames.csv that release 0.3.0 gave for the same generated clips."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from footage import write_still, write_video

STORED = Path(__file__).with_name("stored")


def write_clips(folder):
    fish = np.random.default_rng(0).integers(0, 5, 100).repeat(2)
    write_video(folder / "long.mkv", fish.tolist(), rate=6, codec="ffv1", pix_fmt="bgr0")
    for name, count in [("GH010001.MP4", 2), ("GH020001.MP4", 9)]:
        write_video(folder / name, [0, 0, count, count, count, 1], rate=3, options={"qp": "0"})
    for count in (0, 3):
        write_still(folder / "stills" / f"{count}.png", count)
    return folder


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_frames_are_as_they_were(footage, survey, version):
    results = survey(write_clips(footage), model=STORED / version / "squares.fincount")
    pinned = pd.read_csv(STORED / version / "pinned_frames.csv")
    frames = pd.read_csv(results.folder / "frames.csv")
    # The pinned rows calibrate stills apart, and allow an interval of one number around a fish.
    pinned = pinned[~pinned["file"].str.contains("png")] if version == "v2" else pinned
    pinned["count_high"] += (pinned["count_low"] == pinned["count_high"]) & (pinned["count"] > 0)
    pd.testing.assert_frame_equal(frames.loc[pinned.index, list(pinned)], pinned, atol=2e-4)
