"""The audit's estimator, and an audit's life in a results folder."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from footage import seconds, write_video

from fincount.analysis import audit
from fincount.labels.acts import AUDIT_QUEUE, FrameLabel, Mark
from fincount.model.file import frame_key
from fincount.results.audit import Audit
from fincount.results.output import write_outputs
from fincount.results.view import SurveyView


def audited(truth, expected, size, rng, site=0):
    site = np.broadcast_to(site, len(truth))
    frames, sample = audit.draw(expected, site, size, rng)
    totals = {number: audit.Totals.of(expected[site == number]) for number in np.unique(site)}
    columns = sample.site, sample.expected, sample.probabilities()
    return audit.estimate_mean(truth[frames], *columns, totals)[:3]


@pytest.mark.parametrize(("empty", "size"), [(0.5, 30), (0.95, 30), (0.5, 200), (0.95, 200)])
def test_it_is_right_about_a_model_that_runs_low_and_misses_fish(empty, size):
    rng = np.random.default_rng(2)
    truth = rng.geometric(0.35, 2000) * (rng.random(2000) > empty).astype(float)
    expected = 0.7 * truth * rng.lognormal(0, 0.2, 2000) * (rng.random(2000) > 0.1) + 0.01
    site = rng.integers(3, size=2000)
    mean, low, high = np.array([audited(truth, expected, size, rng, site) for _ in range(300)]).T
    assert ((low <= truth.mean()) & (truth.mean() <= high)).mean() >= 0.93
    assert mean.mean() == pytest.approx(truth.mean(), rel=0.05)


def test_an_audit_that_meets_no_fish_does_not_claim_there_are_none():
    mean, low, high = audited(np.zeros(5000), np.zeros(5000), 200, np.random.default_rng(0))
    assert (mean, low) == (0, 0)
    assert high == pytest.approx(3.69 / 200, rel=0.1)


def test_an_audit_of_every_frame_is_exact():
    truth, rng = np.arange(30.0) % 4, np.random.default_rng(0)
    assert audited(truth, truth / 2, 99, rng) == pytest.approx([truth.mean()] * 3)


def count(folder, frames=None):
    """Count the audit's frames as the model did, and return audit.csv."""
    view = SurveyView(folder, writable=True)
    for frame in Audit(view).frames[:frames]:
        if frame.count is None:
            recording = view.recording(frame.recording)
            row = recording.row(frame.file, frame.frame)
            fish = [Mark(1, n) for n in range(int(recording.frames.count[row]))]
            view.record([FrameLabel(*recording.key(row), fish, True, (AUDIT_QUEUE,), blind=True)])
    write_outputs(view)
    return pd.read_csv(folder / "audit.csv", index_col="group")


def draw(folder, size):
    view = SurveyView(folder, writable=True)
    Audit(view).draw(size)
    return Audit(view)


def is_green(folder):
    return 'class="notice good"' in (folder / "report.html").read_text(encoding="utf-8")


def test_an_audit_keeps_its_frames_and_its_mean(footage, tmp_path, survey):
    write_video(footage / "a.mp4", seconds(0, 2, 3, 3, 0, 1, 4, 4))
    write_video(footage / "b.mp4", seconds(1, 1, 0, 0, 0, 2))
    (footage / "broken.mp4").write_bytes(b"nothing")
    (tmp_path / "sites.csv").write_text("recording,site\na,North\nb,South\nbroken,South\nc,East\n")
    folder = survey(footage, deployments=tmp_path / "sites.csv").folder
    assert len(draw(folder, 20).frames) == 20
    assert count(folder, 12).loc["all", ["frames_checked", "frames_drawn"]].tolist() == [12, 20]
    assert not is_green(folder)
    table = count(folder)
    assert is_green(folder)
    assert table.loc[["all", "site: North", "site: South"], "mean_count"].notna().all()
    frames = pd.read_csv(folder / "audit_frames.csv")
    mean = frames["weight"] @ frames["count"] / table.loc["all", "frames"]
    assert mean == pytest.approx(table.loc["all", "mean_count"], abs=1e-3)

    view = SurveyView(folder)
    first = view.recording(frames["recording"].eq("b.mp4").astype(int)[0])
    learned = {frame_key(first.info.files[0].content, frames["frame"][0])}
    with patch.object(SurveyView, "learned", return_value=learned):
        count(folder)
        assert not is_green(folder)

    assert len(draw(folder, 10).frames) == 20
    (footage / "broken.mp4").unlink()
    (footage / "b.mp4").rename(footage / "b.mov")
    survey(footage, model="camera")
    assert count(folder).loc["all"].equals(table.loc["all"])
    assert [frame.count is None for frame in draw(folder, 22).frames] == [False] * 20 + [True] * 2

    write_video(footage / "c.mp4", seconds(2, 0), first_number=500)
    survey(footage)
    assert "leaves out 1 of 3" in count(folder).loc["all", "note"]
    assert not is_green(folder)
    draw(folder, 10)
    assert count(folder).loc["site: East", "frames_checked"] > 0
    assert is_green(folder)
