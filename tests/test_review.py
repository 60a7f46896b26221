"""The review page and the report, in a real browser against the real command."""

import http.client
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pandas as pd
import pytest
from footage import HEIGHT, WIDTH, fish_centre, seconds, write_video
from labelling import Person
from playwright.sync_api import expect, sync_playwright

import fincount
from fincount.labels.acts import Mark

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    errors = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.on("weberror", lambda error: errors.append(error.error))

        def visit(address):
            page = context.new_page()
            page.goto(address)
            return page

        yield visit
    assert not errors


@pytest.fixture
def review():
    """Starts `fincount review`, after killing the last one without warning."""
    running = []

    def start(folder):
        for process in running:
            process.kill()
            process.communicate()
        running.clear()
        if folder:
            command = [sys.executable, "-m", "fincount", "review", str(folder), "--no-browser"]
            running.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            return running[0].stdout.readline().split()[-1]

    yield start
    start(None)


@pytest.fixture
def results(footage, survey):
    write_video(footage / "dive.mp4", seconds(0, 2, 3, 0, 0, 0, 0, 1))
    write_video(footage / "x&lt;y.mp4", seconds(1, 1))
    return survey(footage)


def on_screen(page, x, y):
    box = page.locator("#picture").bounding_box()
    zoom = min(box["width"] / WIDTH, box["height"] / HEIGHT)
    return box["x"] + box["width"] / 2 + (x - WIDTH / 2) * zoom, box["y"] + box["height"] / 2 + (
        y - HEIGHT / 2
    ) * zoom


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def test_edits_survive_a_kill_and_count_only_once_accepted(results, review, new_page):
    page = new_page(review(results.folder))
    shows(page, "#count", "2 fish")
    page.mouse.click(*on_screen(page, 200, 80))
    page.mouse.click(*on_screen(page, *fish_centre(0)))
    drag(page, on_screen(page, *fish_centre(1)), on_screen(page, 100, 60))
    page.mouse.click(*on_screen(page, 10, 100))
    page.keyboard.press("z")
    page.keyboard.down("Shift")
    drag(page, on_screen(page, 130, 10), on_screen(page, 170, 30))
    page.keyboard.up("Shift")
    shows(page, "#saved", "Saved")

    page = new_page(review(results.folder))
    shows(page, "#state", "not accepted")
    with pytest.raises(fincount.InputError, match="no labels"):
        fincount.read_labels(results.folder)
    page.keyboard.press("Enter")
    shows(page, "#where", "frame 40")
    page.keyboard.press("0")
    shows(page, "#where", "frame 50")
    labels = fincount.read_labels(results.folder)
    assert labels.frames[["frame", "count"]].to_numpy().tolist() == [[30, 2], [40, 0]]
    assert labels.marks_of(0)[:, :2].ravel() == pytest.approx([100, 60, 200, 80], abs=1)
    assert labels.marks_of(0, "noise").ravel() == pytest.approx([150, 20, 40, 20], abs=1)


def test_browsing_playing_and_marking_a_stretch(results, review, new_page):
    page = new_page(review(results.folder))
    shows(page, "#list", "x&lt;y.mp4")
    shows(page, "#where", "frame 30")
    page.keyboard.press("ArrowDown")
    shows(page, "#where", "frame 210")
    page.keyboard.press("Space")
    expect(page.locator("#picture")).to_have_attribute("data-playing", "true")
    box = page.locator("#timeline").bounding_box()
    drag(page, *((box["x"] + box["width"] * time_s / 8, box["y"] + 20) for time_s in (3.1, 5.9)))
    page.get_by_text("No fish throughout").click()
    shows(page, "#saved", "Saved")
    stretch = fincount.read_labels(results.folder).frames.iloc[0]
    assert stretch[["frame", "frame_end", "present"]].tolist() == [90, 170, False]


def test_a_stale_tab_is_refused_and_shown_the_newer_label(results, review, new_page):
    address = review(results.folder)
    first, second = new_page(address), new_page(address)
    shows(second, "#count", "2 fish")
    shows(first, "#count", "2 fish")
    first.mouse.click(*on_screen(first, 200, 80))
    shows(first, "#saved", "Saved")
    second.keyboard.press("0")
    shows(second, "#alert", "changed in another tab")
    shows(second, "#count", "3 fish")


def test_the_whole_loop(results, footage, tmp_path, review, new_page, survey):
    page = new_page(review(results.folder))
    page.get_by_role("button", name="Confirm MaxN").click()
    shows(page, "#count", "3 fish")
    page.fill("#taxon", "Gadus morhua")
    page.get_by_text("Name all").click()
    page.fill("#taxon", "=eel")
    page.mouse.click(*on_screen(page, 200, 80))
    page.keyboard.press("Enter")
    shows(page, "#list", "✓ 4 fish")

    page.get_by_role("button", name="Teach").click()
    expect(page.locator("#list .done")).to_have_count(0)
    page.wait_for_selector("[data-do=accept]:enabled")
    page.keyboard.press("Enter")
    expect(page.locator("#list .done")).to_have_count(1)

    page.get_by_role("button", name="Audit").click()
    page.fill("#audit-size", "20")
    page.get_by_role("button", name="Draw").click()
    shows(page, "#estimate", "0 of 20")
    shows(page, "#state", "not accepted")
    expect(page.locator("#model")).to_be_empty()
    page.keyboard.press("ArrowRight")
    shows(page, "#alert", "cannot skip")
    for checked in range(1, 21):
        page.wait_for_selector("[data-do=accept]:enabled")
        if page.locator("#count").inner_text() == "0 fish":
            page.mouse.click(*on_screen(page, 220, 60))
        page.keyboard.press("Enter")
        shows(page, "#estimate", f"{checked} of 20")
    with page.expect_popup() as popup:
        page.get_by_text("Open report").click()
    shows(popup.value, ".notice", "checked against 20 randomly drawn frames")
    audit = pd.read_csv(results.folder / "audit.csv").iloc[0]
    assert (audit["group"], audit["frames_checked"]) == ("all", 20)
    assert audit["low"] <= audit["mean_count"] <= audit["high"]
    taxa = pd.read_csv(results.folder / "taxa.csv")
    assert taxa[["taxon", "maxn_confirmed"]].to_numpy().tolist() == [
        ["'=eel", 1],
        ["Gadus morhua", 3],
    ]

    review(None)
    labels = fincount.read_labels(results.folder).frames
    model = fincount.train(results.folder, tmp_path / "site.fincount", start="camera", steps=1).path
    again = survey(footage, model=model)
    pd.testing.assert_frame_equal(fincount.read_labels(results.folder).frames, labels)
    assert again.recordings["maxn_confirmed"][0] == 4
    assert pd.read_csv(results.folder / "audit.csv").iloc[0].equals(audit)
    assert "has not been checked" in again.report.read_text(encoding="utf-8")


def test_moved_footage_is_named_and_can_be_pointed_to(results, footage, tmp_path, review, new_page):
    Person(results).accept("dive.mp4", 230, [Mark(1, 1)])
    footage.rename(tmp_path / "archive")
    page = new_page(review(results.folder))
    shows(page, "#moved", "dive.mp4")
    page.fill("#footage", str(tmp_path / "archive"))
    page.keyboard.press("Enter")
    shows(page, "#count", "2 fish")
    assert not fincount.read_labels(results.folder).missing_files


def test_labels_follow_their_files_and_keep_their_region(tmp_path, survey, squares):
    write_video(tmp_path / "old" / "season" / "day1" / "a.mp4", seconds(5))
    results = survey(tmp_path / "old/season/day1", tmp_path / "old/results", region=(0, 0, 72, 64))
    Person(results).accept("a.mp4", 0, 2)
    (tmp_path / "old").rename(tmp_path / "new")
    assert not fincount.read_labels(tmp_path / "new/results").missing_files
    survey(tmp_path / "new/season", tmp_path / "new/results")
    fincount.read_labels(tmp_path / "new/results").write(tmp_path / "labels.csv")
    assert fincount.evaluate(squares, tmp_path / "labels.csv").metrics["mae"] == 0


def test_the_server_answers_only_its_own_page(results, review):
    address = urlsplit(review(results.folder))
    token = {"X-Token": address.query.removeprefix("token=")}

    def status(path, headers, method="GET", body=None):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse().status

    assert address.hostname == "127.0.0.1"
    assert status("/api/survey", token) == 200
    assert [status(path, {}) for path in ("/", "/report", "/api/survey")] == [403] * 3
    assert status("/api/survey", {"X-Token": "guess"}) == 403
    assert status("/api/survey", token | {"Host": "fish.example"}) == 403
    assert status("/api/survey", token | {"Origin": "http://fish.example"}) == 403
    assert status("/static/../server.py", token) == 404
    assert status("/api/picture/9/0/alone", token) == 404
    assert status("/api/label/0/0", token, "PUT", '{"marks": 3}') == 400
    assert status("/api/label/0/0", token | {"X-Survey": "older"}, "PUT", '{"marks": []}') == 409


def test_the_report_is_self_contained_and_sorts(results, footage, survey, new_page):
    (footage / "broken.mp4").touch()
    page = new_page(survey(footage).report.as_uri())
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    expect(page.locator("figure img")).to_have_count(2)
    names = page.locator("#recordings td.name")
    page.get_by_role("button", name="MaxN").click()
    expect(names).to_have_text(["dive.mp4", "x&lt;y.mp4", "broken.mp4"])
    page.get_by_role("button", name="MaxN").click()
    expect(names).to_have_text(["x&lt;y.mp4", "dive.mp4", "broken.mp4"])
