"""The guides' commands, run in order as they are printed, on simulated footage."""

import json
import re
import shlex
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from browsing import Served
from footage import seconds, write_video
from typer.testing import CliRunner

import fincount
from fincount.cli.app import app
from fincount.review import server
from fincount.simulate.recordings import write_scenarios
from fincount.simulate.scenarios import Scenario

DOCS = Path(__file__).parents[1] / "docs"
FRAMES_A_QUEUE = 10


def act_as_reviewer(folder, queues):
    """Accept the first frames of each queue, each with a fish added."""
    served = Served(folder)
    address = urlsplit(served.address)

    def ask(method, path, body=None):
        connection = HTTPConnection(address.netloc)
        connection.request(method, path, body and json.dumps(body), {"X-Token": "t"})
        answer = connection.getresponse()
        assert answer.status == 200
        return answer.read()

    try:
        if queues:
            ask("POST", "/api/audit", FRAMES_A_QUEUE)
        for queue in queues:
            for item in json.loads(ask("GET", f"/api/queue/{queue}"))["items"][:FRAMES_A_QUEUE]:
                place = "{recording}/{file}/{frame}".format(**item["place"])
                label = json.loads(ask("GET", f"/api/frame/{place}/seen"))
                label["marks"].append({"x": 1, "y": 10})
                label |= {"accepted": True, "queue": queue, "revisions": []}
                ask("POST", f"/api/label/{place}", label)
        ask("GET", "/report")
    finally:
        served.stop()


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """In this process, so that no command spends seconds on its imports."""

    def run(guide, *reviews):
        reviews = iter(reviews)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(
            server, "serve", lambda folder, *_: act_as_reviewer(folder, next(reviews))
        )
        blocks = re.findall(r"```sh\n(.*?)```", (DOCS / guide).read_text("utf-8"), re.DOTALL)
        for line in "".join(blocks).splitlines():
            short = re.sub(
                r"--frames \d+", "--frames 4", re.sub(r"--minutes \d+", "--steps 2", line)
            )
            _, *arguments = shlex.split(short)
            if arguments[0] != "build":  # The bundled recipes need outside data.
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert done.exit_code == 0, (line, done.output)

    return run


def model_used(results):
    (model,) = json.loads((results / "run.json").read_bytes())["models"].values()
    return model["card"]["name"], model["card"]["provenance"]["started_from"]


def test_the_camera_guide(tmp_path, follow):
    # Two copies of one file would share their labels.
    for name, fish in {"a": seconds(0, 2, 3, 1), "b": seconds(1, 3, 2, 0)}.items():
        write_video(tmp_path / "footage" / f"{name}.mp4", fish)
    follow("camera.md", ["maxn", "teach"], ["audit"])
    assert fincount.load_model(tmp_path / "site.fincount").card.calibration.lesson.frames > 0
    assert pd.read_csv(tmp_path / "results/recordings.csv")["maxn_confirmed"].min() >= 1
    assert pd.read_csv(tmp_path / "results/audit.csv")["frames_checked"][0] == FRAMES_A_QUEUE
    assert len(list(tmp_path.glob("clips/*.mp4"))) == 2
    assert len(fincount.read_labels(tmp_path / "labels.csv").frames) >= FRAMES_A_QUEUE


def test_the_sonar_guide(tmp_path, follow):
    scene = Scenario(fish=30, frames=6, window_m=(7, 17), beams=128, fps=3)
    write_scenarios(tmp_path / "river", [scene, scene], seed=0)
    write_video(
        tmp_path / "exported.avi",
        seconds(1, rate=3),
        rate=3,
        change=lambda image: image.repeat(5, 0).repeat(3, 1),
    )
    follow("sonar.md", ["teach"])
    assert model_used(tmp_path / "results") == ("river", "sonar")
    frames = pd.read_csv(tmp_path / "results/frames.csv")
    assert frames["area_m2"].tolist() == pytest.approx([34] * 12, rel=0.02)
    assert len(fincount.read_labels(tmp_path / "simulated").frames) == 4


def test_the_river_guide(tmp_path, follow):
    follow("river.md", [])
    hours = pd.read_csv(tmp_path / "results/passage_hours.csv")
    assert hours["hour"].tolist() == [8, 9, 10]
    assert (hours["expanded_low"] < hours["expanded_high"]).all()
    assert pd.read_csv(tmp_path / "results/passage_days.csv")["hours_sampled"].tolist() == [3]
    # No fish has time to cross, and a script must still find the table.
    crossings = pd.read_csv(tmp_path / "results/crossings.csv")
    assert crossings[["timestamp", "direction", "range_m", "length_m"]].empty
    results = fincount.open_results(tmp_path / "results")
    same = results.passage_hours.drop(columns=["site", "recording"])
    pd.testing.assert_frame_equal(same, hours[list(same)], check_dtype=False)
    assert len(list(tmp_path.glob("marks/FCe_*_ID_.xml"))) == 3


def test_the_training_guide(tmp_path, follow):
    example = re.search(r"```csv\n(.*?)```", (DOCS / "labels.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "labels.csv").write_text(example[1], encoding="utf-8")
    write_video(
        tmp_path / "dive1.mp4",
        seconds(*[1] * 16),
        change=lambda image: image.repeat(2, 0).repeat(2, 1),
    )
    follow("training.md")
    assert fincount.load_model(tmp_path / "site.fincount").card.provenance.started_from == "camera"
    assert len(list(tmp_path.glob("worst/*.jpg"))) == 2
