"""Passage and lengths from footage to tables, with white squares for fish."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsing import Served, settle, shows
from footage import scene, write_still, write_video
from test_river_scenes import fan_video
from test_sonar import aris_frame, write_aris

import fincount
from fincount.analysis.lengths import length_of
from fincount.core.errors import FincountError
from fincount.labels.acts import Crossing, Length
from fincount.results.output import write_outputs
from fincount.results.passage_audit import PassageAudit
from fincount.results.view import SurveyView


def river_video(path, frames, *swims, first=0):
    """A swim is (the frame at which it is in the middle, y, pixels a frame)."""
    numbers = iter(range(first - 1, first + frames))

    def draw(_):
        number = next(numbers)
        image = scene(0, max(number, 0))
        for middle, y, speed in swims:
            if 8 <= (x := 128 + speed * (number - middle)) <= 248:
                image[y - 8 : y + 8, x - 8 : x + 8] = 255
        return image

    return write_video(path, [0] * frames, rate=10, change=draw)


THREE_FISH = (20, 24, 6), (50, 56, 6), (70, 88, -6)


def table(results, name):
    return pd.read_csv(results.folder / f"{name}.csv")


def test_passage_lengths_and_expanded_hours(footage, survey):
    for hour, swims in (6, THREE_FISH), (7, THREE_FISH[:1]):
        river_video(footage / f"2024-07-01_0{hour}0000.mp4", 120, *swims)
    results = survey(footage, upstream="right", scale=0.02, bin=6)
    passage = table(results, "passage")
    assert len(results.frames) == 240
    assert passage[["upstream", "downstream", "net"]].to_numpy().tolist() == [
        [2, 0, 2],
        [0, 1, -1],
        [1, 0, 1],
        [0, 0, 0],
    ]
    assert set(passage["method"]) == {"tracks"} and set(passage["analysed_s"]) == {6}
    hours = table(results, "passage_hours")
    assert hours[["date", "hour", "minutes_sampled", "net"]].to_numpy().tolist() == [
        ["2024-07-01", 6, 0.2, 1],
        ["2024-07-01", 7, 0.2, 1],
    ]
    assert hours["expanded_net"].tolist() == [300, 300] and (hours["expanded_low"] < 0).all()
    assert table(results, "passage_days")[["hours_sampled", "expanded_net"]].iloc[0].tolist() == [
        2,
        600,
    ]
    crossings = table(results, "crossings")
    assert crossings["direction"].tolist() == ["upstream", "upstream", "downstream", "upstream"]
    assert crossings["time_s"].to_numpy() == pytest.approx([2, 5, 7, 2], abs=0.11)
    assert crossings["length_m"].to_numpy() == pytest.approx(
        length_of(np.full((1, 2), 0.32))[0], abs=0.01
    )
    assert table(results, "tracks")["direction"].tolist() == crossings["direction"].tolist()
    assert results.frames["area_m2"][0] == pytest.approx(256 * 128 * 0.02**2, abs=0.01)
    report = results.report.read_text(encoding="utf-8")
    assert "Expanded net" in report and "fish by length" in report
    # The chart's axis reaches down to the interval's negative end.
    assert re.search(r">-\d+</text>", report)


def test_a_fish_that_crosses_between_two_files_counts_once(footage, survey):
    for chapter in 0, 1:
        river_video(footage / f"GH0{chapter + 1}0001.mp4", 20, (20, 24, 6), first=20 * chapter)
    assert table(survey(footage, upstream="left"), "passage")["net"].tolist() == [-1]


def test_a_line_counts_only_what_passes_between_its_ends(footage, survey):
    river_video(footage / "a.mp4", 90, *THREE_FISH)
    results = survey(footage, upstream="right", line=(60, 40, 60, 128))
    assert table(results, "crossings")["direction"].tolist() == ["upstream", "downstream"]


def test_bad_passage_options_stop_the_survey_before_it_starts(footage, survey, tmp_path):
    river_video(footage / "a.mp4", 5)
    write_still(tmp_path / "stills/a.jpg")
    for inputs, options, cause in [
        (footage, {"upstream": "left", "line": (300, 0, 300, 99)}, "outside.*0 to 256"),
        (footage, {"line": (9, 0, 9, 99)}, "needs --upstream"),
        (footage, {"scale": 0}, "above 0"),
        (tmp_path / "stills", {"upstream": "left"}, "independent stills"),
    ]:
        with pytest.raises(FincountError, match=cause):
            survey(inputs, **options)
        assert not (tmp_path / "results").exists()


def test_unread_time_is_never_zero(footage, survey):
    frames = [aris_frame(n) for n in range(30)]
    write_aris(footage / "a.aris", frames[:10] + [bytes(len(frames[0]))] * 10 + frames[20:])
    passage = table(survey(footage, upstream="left", bin=1), "passage")
    np.testing.assert_array_equal(passage["net"], [0, np.nan, 0])
    assert passage["analysed_s"].tolist() == [1, 0, 1]


def test_a_person_reverses_removes_adds_and_measures(footage, survey):
    river_video(footage / "a.mp4", 90, *THREE_FISH)
    results = survey(footage, upstream="right", scale=0.02)
    view = SurveyView(results.folder, writable=True)
    content = view.infos[0].files[0].content
    view.record(
        [
            Crossing(content, 10, 68, 24, -1),
            Crossing(content, 50, 128, 56, 0),
            Crossing(content, 85, 128, 100, 1),
            Length(content, 70, 113, 88, 143, 88),
        ]
    )
    write_outputs(view)
    crossings = table(results, "crossings")
    assert crossings["direction"].tolist() == ["downstream", "downstream", "upstream"]
    assert crossings["checked"].tolist() == [1, 0, 1]
    assert crossings["length_m"][1] == pytest.approx(0.6)
    assert table(results, "passage")["net"].tolist() == [-1]


def test_the_passage_audit_corrects_the_total_as_it_was_drawn(footage, survey):
    river_video(footage / "a.mp4", 300, *THREE_FISH)
    results = survey(footage, upstream="right")
    view = SurveyView(results.folder, writable=True)
    audit = PassageAudit(view)
    audit.draw_anew(10)
    assert sorted((each.frame, each.upstream) for each in audit.draw.stretches) == [
        (0, 2),
        (150, 0),
    ]
    assert audit.estimates()[0]["total"] is None
    view.record(view.recording(0).stretch(0, 299, present=False))
    for number, stretch in enumerate(audit.draw.stretches):
        audit.count(number, int(stretch.upstream) + 1, 0)
    write_outputs(view)
    totals = table(results, "passage_audit").set_index("direction")[["model", "total"]]
    assert totals.to_numpy().tolist() == [[2, 4], [1, 0], [1, 4]]
    assert "Audited passage" in results.report.read_text(encoding="utf-8")


def test_rendered_sonar_gets_the_sonar_model_and_an_area(footage, survey):
    fan_video(footage / "fan.mp4", frames=4)
    write_video(footage / "reef.mp4", [1] * 3)
    results = survey(footage, model=None, scale=0.01)
    used = {each.name: each.model.name for each in SurveyView(results.folder).recordings()}
    assert used == {"fan.mp4": "sonar", "reef.mp4": "camera"}
    assert results.frames["area_m2"][0] == pytest.approx(np.radians(14) * 4.1**2, rel=0.06)


def test_marks_are_exported_for_arisfish(footage, survey, tmp_path):
    def frame(number):
        samples = np.full((400, 96), 20, np.uint8)
        samples[290:310, 84 - 3 * number : 90 - 3 * number] = 255
        return aris_frame(number, samples)

    write_aris(footage / "dawn.aris", map(frame, range(26)))
    results = survey(footage, upstream="right")
    (crossing,) = table(results, "crossings").itertuples()
    assert (crossing.direction, crossing.range_m) == ("upstream", pytest.approx(6, abs=0.1))
    fincount.export(results, "arisfish", tmp_path / "marks")
    (fish,) = ElementTree.parse(tmp_path / "marks/FCe_dawn_ID_.xml").getroot()
    head, tail = (
        [float(node.get(n)) for n in ("WorldPointX", "WorldPointY", "Length")] for node in fish
    )
    assert int(fish.get("FrameIndex")) == crossing.frame
    assert head[0] > tail[0] and head[1] == pytest.approx(6, abs=0.2)
    assert (head[2], tail[2]) == (0, pytest.approx(100 * crossing.length_m, abs=0.2))


def test_the_page_reverses_a_crossing_and_audits_passage(footage, survey, browser):
    river_video(footage / "a.mp4", 40, THREE_FISH[0])
    results = survey(footage, upstream="right")
    served, page = Served(results.folder), browser.new_page()
    try:
        page.goto(served.address)
        settle(page)
        shows(page, "#tracks", "upstream")
        page.hover("#tracks li")
        page.keyboard.press("d")
        shows(page, "#tracks", "downstream")
        page.click("#passage")
        page.click("#draw button")
        page.wait_for_selector("#accept:enabled")
        for key in "u", "u", "Enter":
            page.keyboard.press(key)
        shows(page, "#totals", "net: 2 (2 to 2); the model had -1")
    finally:
        page.close()
        served.stop()
    assert table(results, "passage_audit")["total"].tolist() == [2, 0, 2]
