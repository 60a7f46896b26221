"""The review page, in a real browser against a real server."""

import http.client
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pandas as pd
import pytest
from browsing import Served, click, drag, go_to, on_screen, on_timeline, settle, shows
from footage import WIDTH, fish_centre, seconds, write_video
from playwright.sync_api import expect
from test_learning import with_weed

import fincount
from fincount.results.results import Results
from fincount.results.view import SurveyView
from fincount.simulate.recordings import Scenario, write_scenarios


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory, squares):
    """`dive` opens at frame 30, with two fish. A sample is every tenth frame."""
    folder = tmp_path_factory.mktemp("review")
    write_video(folder / "footage/dive.mp4", seconds(0, 2, 2, 5, 0, 0, 3, 0, 0, 1))
    write_video(folder / "footage/x&lt;y.mp4", seconds(1, 1))
    with ThreadPoolExecutor(1) as pool:
        fincount.survey(folder / "footage", folder / "results", model=squares, executor=pool)
    SurveyView(folder / "results", writable=True).set_adapting(False)
    return folder


@pytest.fixture
def folder(surveyed, tmp_path):
    return shutil.copytree(surveyed, tmp_path / "trip") / "results"


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(folder):
            served = Served(folder, ["Gadus morhua", "Salmo trutta"])
            stack.callback(served.stop)
            return served

        yield start


@pytest.fixture
def server(folder, serve):
    return serve(folder)


@pytest.fixture
def page(server, visit):
    page = visit(server.address)
    shows(page, "#where", "frame 30 ")
    settle(page)
    return page


def accepted(folder):
    """{frame: count} of the first recording's accepted frames."""
    dive = Results(folder).view.recording(0)
    return {label.frame: len(label.fish) for _, label in dive.accepted}


def marks(folder, frame=30):
    return Results(folder).view.recording(0).labels[0].latest(frame).marks


def mark_stretch(page, first_s, last_s, button="No fish throughout"):
    drag(page, on_timeline(page, (first_s + 0.1) / 10), on_timeline(page, (last_s - 0.1) / 10))
    page.get_by_role("button", name=button, exact=True).click()


def test_the_command_keeps_edits_through_a_kill_and_lists_species(folder, tmp_path, visit):
    (tmp_path / "species.csv").write_text("Family,Genus,Species\nGadidae,Gadus,morhua\n")
    command = [sys.executable, "-m", "fincount", "review", folder, "--no-browser"]
    command += ["--species", tmp_path / "species.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = visit(process.stdout.readline().split()[-1])
            settle(page)
            expect(page.locator("#taxa option")).to_have_text(["Gadus morhua"])
            click(page, 200, 80)
            click(page, *fish_centre(0))
            drag(page, on_screen(page, *fish_centre(1)), on_screen(page, 100, 60))
            settle(page)
        finally:
            process.kill()
    assert not accepted(folder)
    spots = [value for mark in marks(folder) for value in (mark.x, mark.y)]
    assert spots == pytest.approx([200, 80, 100, 60], abs=1)


def test_playing_scrubbing_and_labelling_a_frame_between_samples(page, folder):
    page.keyboard.press("ArrowDown")
    page.select_option("#speed", "8")
    page.keyboard.press("Space")
    expect(page.locator("#where")).to_contain_text("0:09.", use_inner_text=True)
    expect(page.locator("#picture")).to_have_attribute("data-playing", "false")
    drag(page, on_timeline(page, 0.9, ruler=True), on_timeline(page, 0.31, ruler=True))
    shows(page, "#where", "frame 90 ")
    for key in "...,":
        page.keyboard.press(key)
    shows(page, "#where", "frame 92 ")
    shows(page, "#count", "5 fish")
    page.keyboard.press("l")
    expect(page.locator("#count")).to_be_empty()
    page.keyboard.press("Enter")
    page.keyboard.press("l")
    settle(page)
    click(page, 200, 80)
    page.keyboard.press("Enter")
    shows(page, "#where", "frame 100 ")
    shows(page, "#list", "MaxN 6")
    assert accepted(folder) == {92: 6}
    page.locator("#brightness").fill("1")
    expect(page.locator("#footage-layer")).to_have_css("filter", "brightness(2) contrast(1)")


def test_a_double_press_accepts_one_frame(page, folder):
    page.evaluate("""async () => {
        const press = () => document.body.dispatchEvent(
            new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
        const { promise, resolve } = Promise.withResolvers();
        new MutationObserver(() => where.textContent.includes("frame 40") && resolve())
            .observe(where, { childList: true });
        press(), press();
        await promise;
        press();
    }""")
    settle(page)
    page.dblclick("[data-do=accept]")
    shows(page, "#where", "frame 50 ")
    settle(page)
    assert accepted(folder) == {30: 2, 40: 2}


def test_undo_and_redo_cross_frames_and_reloads_and_a_frame_can_be_reset(page, folder):
    page.keyboard.press("0")
    shows(page, "#where", "frame 40 ")
    page.reload()
    page.wait_for_selector("[data-do=undo]:enabled")
    page.keyboard.press("z")
    shows(page, "#notice", "Undone")
    shows(page, "#facts", "2 fishnot accepted")
    assert not accepted(folder)
    page.keyboard.press("Control+Shift+Z")
    shows(page, "#facts", "0 fishaccepted")
    assert accepted(folder) == {30: 0}
    settle(page)
    page.keyboard.press("r")
    shows(page, "#facts", "2 fishnot accepted")
    assert not accepted(folder)


def test_maxn_is_partly_checked_until_no_fuller_frame_is_left(page, folder, server):
    go_to(page, "maxn")
    shows(page, "#progress", "0 of 6 checked.")
    expect(page.locator("#progress")).not_to_contain_text("done")
    page.locator("#list button").nth(2).click()
    shows(page, "#count", "2 fish")
    page.keyboard.press("Enter")
    shows(page, "#list", "✓ 2 fish")
    page.locator("#list .done button").click()
    shows(page, "#facts", "2 fishaccepted")
    settle(page)
    click(page, 200, 80)
    shows(page, "#notice", "from 2 to 3 fish")
    shows(page, "#list", "✓ 3 fish")
    go_to(page, "browse")
    shows(page, "#list .partly", "MaxN 5 · partly checked: 3")
    server.review.updater.flush()
    row = pd.read_csv(folder / "recordings.csv").iloc[0]
    assert row[["maxn", "maxn_confirmed", "maxn_checked"]].tolist() == [5, 3, "partly"]
    assert "partly checked" in (folder / "report.html").read_text(encoding="utf-8")

    go_to(page, "maxn")
    page.reload()
    for done in (1, 2):
        shows(page, "#progress", f"{done} of 6")
        settle(page)
        page.keyboard.press("Enter")
    shows(page, "#progress", "3 of 6")
    go_to(page, "browse")
    shows(page, "#list .done", "MaxN 5 · confirmed 5")


def test_nothing_is_accepted_in_a_drag_or_with_the_points_hidden(page, folder):
    drag(page, on_screen(page, *fish_centre(1)), on_screen(page, 100, 60), release=False)
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    shows(page, "#where", "frame 40 ")
    page.mouse.up()
    page.keyboard.press("p")
    page.keyboard.press("Enter")
    shows(page, "#notice", "hidden")
    settle(page)
    assert not Results(folder).view.recording(0).labels


def test_a_stretch_is_saved_on_the_recording_that_is_shown(page, folder):
    held = []
    page.route("**/api/recording/1", lambda route: held.append(route))
    with page.expect_request("**/api/recording/1"):
        page.locator("#list button").nth(1).click()
    page.locator("#list button").first.click()
    settle(page)
    with page.expect_response("**/api/recording/1"):
        held[0].continue_()
    mark_stretch(page, 3, 4)
    shows(page, "#list", "MaxN 3")
    frames = Results(folder).frames.query("checked == 1")
    assert set(frames["recording"]) == {"dive.mp4"}
    assert frames["frame"].tolist() == [90, 100, 110]


def test_a_slow_answer_from_before_an_edit_does_not_take_the_place_of_a_newer_one(page):
    held = []
    page.route("**/api/frame/**", lambda route: held.append((route, route.fetch())))

    # The page also asks by itself while the results settle, so the answers cannot be counted.
    def wait_for_revisions(number):
        while len({response.json()["revision"] for _, response in list(held)}) < number:
            page.wait_for_timeout(20)

    page.evaluate("import('/static/navigation.js').then((go) => void go.refresh())")
    wait_for_revisions(1)
    mark_stretch(page, 0, 9)
    shows(page, "#list", "MaxN 1")
    wait_for_revisions(2)
    for route, response in list(held):
        route.fulfill(response=response)
        page.wait_for_timeout(100)
    shows(page, "#facts", "0 fishin a stretch marked as no fish")
    page.unroute_all(behavior="ignoreErrors")


def test_a_stale_tab_is_refused_and_shown_what_is_newer(page, server, visit):
    second = visit(server.address)
    settle(second)
    mark_stretch(page, 3, 4)
    shows(page, "#list", "MaxN 3")
    mark_stretch(second, 3, 4, "Fish throughout")
    shows(second, "#alert", "changed in another tab")
    shows(second, "#list", "MaxN 3")
    settle(second)
    click(page, 200, 80)
    settle(page)
    second.keyboard.press("0")
    shows(second, "#count", "3 fish")


def test_the_later_of_a_stretch_and_a_frame_wins_and_queues_skip_the_stretch(page, folder):
    mark_stretch(page, 0, 9)
    shows(page, "#facts", "0 fishin a stretch marked as no fish")
    settle(page)
    click(page, 200, 80)
    page.keyboard.press("Enter")
    shows(page, "#notice", "stands apart from the stretch")
    labels = fincount.read_labels(folder).frames
    assert sorted(labels["frame"]) == [0, 30, 31]
    go_to(page, "teach")
    shows(page, "#progress", "0 of 9 ")
    times = page.locator("#list li", has_text="dive").locator("small").all_inner_texts()
    assert sorted(times) == ["0:09.0", "0:09.3", "0:09.7"]


def test_slips_of_the_hand_and_many_points_at_once(page, folder):
    page.fill("#taxon", "gadus  MORHUA")
    x, y = on_screen(page, *fish_centre(0))
    drag(page, (x, y), (x + 5, y + 5), "Shift")
    page.fill("#taxon", "")
    page.click("[data-do=name]")
    shows(page, "#notice", "choose a taxon")
    drag(page, on_screen(page, 44, 10), on_screen(page, 70, 40), "Shift")
    shows(page, "#count", "1 fish")
    drag(page, on_screen(page, 70, 20), on_screen(page, WIDTH + 200, 20))
    settle(page)
    fish, box = marks(folder)
    assert fish.taxon == "Gadus morhua"
    assert (box.kind, box.x + box.width / 2) == ("noise", pytest.approx(WIDTH, abs=0.1))

    page.mouse.click(*on_timeline(page, 0.31))
    shows(page, "#count", "5 fish")
    drag(page, on_screen(page, 40, 5), on_screen(page, 130, 50), "Control")
    page.keyboard.press("Delete")
    shows(page, "#count", "2 fish")


def test_a_stopped_server_is_not_taken_for_a_slow_one(page, server):
    server.stop()
    mark_stretch(page, 3, 4)
    shows(page, "#saved", "Not saved")
    shows(page, "#alert", "no longer running")


def test_one_click_rejects_a_whole_track_and_undo_brings_it_back(page, folder):
    page.get_by_role("button", name="Reject track").first.click()
    shows(page, "#count", "1 fish")
    shows(page, "#list", "MaxN 4")
    shows(page, "#tracks", "rejected")
    page.keyboard.press("z")
    shows(page, "#list", "MaxN 5")
    shows(page, "#count", "2 fish")


def test_naming_in_the_gallery_and_confirming_maxn_by_taxon(page, folder):
    go_to(page, "species")
    shows(page, "#shelf", "Page 1 of 1")
    tracks = page.locator("#tiles li").count()
    page.wait_for_function("() => document.querySelector('#tiles img').naturalWidth")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("1")
    expect(page.locator("#tiles .suggested")).to_have_count(tracks - 1)
    taxa = Results(folder).taxa.query("recording == 'dive.mp4'").iloc[0]
    assert (taxa["taxon"], taxa["maxn"]) == ("Gadus morhua", 5)
    assert Results(folder).taxa["maxn_confirmed"].sum() == 1

    go_to(page, "maxn")
    page.locator("#list button", has_text="Gadus morhua").first.click()
    shows(page, "[data-do=accept]", "Gadus morhua")
    page.keyboard.press("Enter")
    shows(page, "#list", "Gadus morhua · ✓ 5 fish")
    assert Results(folder).taxa["maxn_confirmed"].max() == 5


def test_one_rejected_track_teaches_the_survey_until_that_is_switched_off(
    footage, survey, serve, visit
):
    for number, name in enumerate("ab"):
        fish = [3] * 24
        write_video(footage / f"{name}.mp4", fish, 6, change=with_weed, first_number=99 * number)
    page = visit(serve(survey(footage).folder).address)
    other = page.locator("#list li").last
    expect(other).to_contain_text("MaxN 3")
    settle(page)
    page.mouse.move(*on_screen(page, *fish_centre(0)))
    page.keyboard.press("x")
    expect(other).to_contain_text("MaxN 2")
    shows(page, "#lesson", "The count changed in")
    page.click("#adapting")
    expect(other).to_contain_text("MaxN 3")


def test_the_audit_is_blind_everywhere_and_gives_a_number(page, folder, server):
    page.fill("#taxon", "=eel")
    page.click("[data-do=name]")
    page.keyboard.press("Enter")
    shows(page, "#where", "frame 40 ")
    go_to(page, "audit")
    shows(page, "#forecast", "At least 10 frames")
    page.fill("#audit-size", "36")
    page.get_by_role("button", name="Draw").click()
    shows(page, "#progress", "0 of 36")
    shows(page, "#facts", "0 fishnot accepted")
    page.keyboard.press("ArrowRight")
    shows(page, "#alert", "cannot skip")

    browsing = page.context.new_page()
    browsing.goto(f"{server.address}#browse/0/0/30")
    shows(browsing, "#model", "hidden")
    shows(browsing, "#count", "0 fish")
    for fish in range(2):
        click(browsing, *fish_centre(fish))
    browsing.keyboard.press("Enter")
    shows(browsing, "[data-mode=audit]", "1/36")
    assert Results(folder).taxa["maxn_confirmed"].max() == 2

    page.fill("#audit-size", "10")
    page.get_by_role("button", name="Draw").click()
    shows(page, "#progress", "1 of")
    assert accepted(folder) == {30: 2}


def test_sonar_has_an_echogram_and_a_fish_is_measured_with_two_clicks(
    footage, survey, serve, visit
):
    scene = Scenario(fish=5, frames=12, window_m=(3, 8), beams=48, fps=3)
    write_scenarios(footage, [scene], seed=0)
    folder = survey(footage, model="sonar").folder
    page = visit(serve(folder).address)
    settle(page)
    page.wait_for_function("() => echogram.getContext('2d').getImageData(300, 40, 1, 1).data[3]")
    page.keyboard.press("m")
    box = page.locator("#picture").bounding_box()
    for share in (0.4, 0.6):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] * share)
    shows(page, "#notice", "Measured a fish")
    ((_, _, length),) = Results(folder).view.recording(0).labels[0].others
    assert abs(length.y_end - length.y) == pytest.approx(1, rel=0.1)


def test_moved_footage_is_named_and_can_be_pointed_to(footage, survey, tmp_path, serve, visit):
    write_video(footage / "dive.mp4", seconds(2))
    folder = survey(footage).folder
    footage.rename(tmp_path / "archive")
    page = visit(serve(folder).address)
    shows(page, "#moved", "dive.mp4")
    page.fill("#footage", str(tmp_path / "archive"))
    page.keyboard.press("Enter")
    shows(page, "#count", "2 fish")


def test_the_server_answers_only_its_own_page(server):
    address, token = urlsplit(server.address), {"X-Token": "t"}

    def status(path, headers, body=None):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("POST" if body else "GET", path, body, headers)
        return connection.getresponse().status

    assert status("/api/survey", token) == 200
    assert [status(path, {}) for path in ("/", "/report", "/api/survey")] == [403] * 3
    assert status("/api/survey", {"X-Token": "guess"}) == 403
    assert status("/api/survey", token | {"Host": "fish.example"}) == 403
    assert status("/api/survey", token | {"Origin": "http://fish.example"}) == 403
    assert status("/static/../server.py", token) == 404
    assert status("/api/picture/9/0/0/none", token) == 404
    assert status("/api/queue/other", token) == 400
    assert status("/api/label/0/0/0", token, '{"marks": 3}') == 400
    assert status("/api/withdraw", token | {"X-Survey": "older"}, "1") == 409
