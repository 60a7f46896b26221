"""Time whole fincount processes beside their peers, and print ratios. Linux only; keep it quiet.

python -m venv work/peers && work/peers/bin/pip install ultralytics
python -m venv work/old && work/old/bin/pip install "git+file://$PWD@1b81809"
python benchmarks/speed.py --peer-python work/peers/bin/python --earlier-python work/old/bin/python
"""

import argparse
import compileall
import json
import re
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import inputs
import psutil

import fincount
from fincount.model.file import locate

PEERS = Path(__file__).with_name("peers.py")
CASES = "start gopro empty baited passage sonar stills chapter h264 hevc small".split()
SONAR_OPTIONS = {"sonar": ["--range", "8:16.5", "--width", "4"], "passage": ["--upstream", "right"]}


def timed(*command) -> tuple[float, float]:
    """Seconds, and the most memory in MB that any one of its processes held."""
    began, peaks_kb, finished = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )

    def watch() -> None:
        while not finished.wait(0.3):
            with suppress(psutil.Error, OSError):
                for each in (process, *process.children()):
                    status = Path(f"/proc/{each.pid}/status").read_text()
                    peaks_kb.extend(map(int, re.findall(r"VmHWM:\s+(\d+)", status)))

    threading.Thread(target=watch).start()
    errors = process.communicate()[1]
    finished.set()
    if process.returncode:
        sys.exit(errors.decode())
    return time.perf_counter() - began, max(peaks_kb) * 1024 / 1e6


def printed(*command) -> float:
    return float(subprocess.check_output(command).split()[-1])


def without_further_looks(path: Path) -> Path:
    with zipfile.ZipFile(locate("camera")) as old, zipfile.ZipFile(path, "w") as new:
        card = json.loads(old.read("card.json")) | {"closer_look": None}
        for name in old.namelist():
            new.writestr(name, json.dumps(card) if name == "card.json" else old.read(name))
    return path


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.frames, self.megabytes = args, 0, 0.0

    def run(self, case: str) -> None:
        self.name = "still" if case == "start" else case
        self.folder, self.megabytes = inputs.make(self.name, self.args.data, self.args.work), 0
        print(case)
        if case == "start":
            usage = partial(timed, sys.executable, "-m", "fincount", "--help")
            self.best({"ours": self.survey, "--help": lambda: usage()[0]})
        elif case in ("baited", "passage", "sonar", "stills"):
            self.against_network()
        else:
            self.video()
        print(f"  {self.frames} frames, and at most {self.megabytes:.0f} MB in a process")

    def best(self, contenders: dict[str, Callable[[], float]]) -> dict[str, float]:
        """They take turns, so that a busy spell slows them alike."""
        turns = [[each() for each in contenders.values()] for _ in range(self.args.turns)]
        seconds = dict(zip(contenders, map(min, zip(*turns, strict=True)), strict=True))
        print("  " + "; ".join(f"{name} {each:.2f} s" for name, each in seconds.items()))
        return seconds

    def survey(self, *options, python: str = sys.executable) -> float:
        results = self.args.work / "results"
        shutil.rmtree(results, ignore_errors=True)
        program = [python, "-m", "fincount", "survey", self.folder, "-o", results]
        if self.name in SONAR_OPTIONS:
            options = *SONAR_OPTIONS[self.name], "--model", self.args.sonar_model
        seconds, megabytes = timed(*program, *options)
        if python == sys.executable:
            self.frames = (results / "frames.csv").read_text().count("\n") - 1
            self.megabytes = max(self.megabytes, megabytes)
        return seconds

    def keyframes(self, python: str = sys.executable) -> float:
        return timed(python, PEERS, "floor", self.folder)[0]

    def video(self) -> None:
        ours, others = {"ours": self.survey}, {}
        if self.name == "gopro":
            plain = without_further_looks(self.args.work / "plain.fincount")
            ours["without further looks"] = partial(self.survey, "--model", plain)
        if self.name in ("gopro", "empty", "chapter"):
            others["keyframes"] = self.keyframes
        # The earlier release has a decoder of its own, so it is held against that one.
        if (python := self.args.earlier_python) and self.name in ("gopro", "empty"):
            others["earlier"] = partial(self.survey, python=python)
            others["its keyframes"] = partial(self.keyframes, python)
        seconds = self.best(ours | others)
        for name in ours if others else ():
            took, floor = seconds[name], seconds["keyframes"]
            print(f"  {name}: {took / floor:.2f} times the decoding of the keyframes")
            if "earlier" in seconds:
                share = (took - floor) / (seconds["earlier"] - seconds["its keyframes"])
                print(f"    beyond that, {share:.2f} of the earlier release's time")
        if self.args.peer_python and self.name != "chapter":
            peer = timed(self.args.peer_python, PEERS, "video", self.folder)[0]
            print(f"  {peer / seconds['ours']:.1f} times as fast as the video peer ({peer:.1f} s)")

    def against_network(self) -> None:
        """The peer's time is that of a frame once it has started, times the frames."""
        if self.name in ("sonar", "stills"):
            if not (graph := self.args.work / f"{self.name}.onnx").exists():
                timed(sys.executable, PEERS, "export", self.name, graph)
            peer = sys.executable, PEERS, "network", self.name, graph
        elif self.args.peer_python:
            drawn = inputs.some_frames(self.folder) if self.name == "passage" else self.folder
            peer = self.args.peer_python, PEERS, "detector", self.name, drawn
        else:
            self.best({"ours": self.survey})
            return
        seconds = self.best({"ours": self.survey, "peer": lambda: printed(*peer) * self.frames})
        print(f"  {seconds['peer'] / seconds['ours']:.1f} times as fast as the peer")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", choices=CASES)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work/speed"))
    parser.add_argument("--peer-python", help="a Python that has ultralytics")
    parser.add_argument("--earlier-python", help="a Python that has an earlier fincount")
    parser.add_argument("--sonar-model", default="sonar")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    # pip does this on installing, but not for a checkout.
    compileall.compile_dir(Path(fincount.__file__).parent, quiet=1)
    bench = Bench(args)
    for case in args.cases or CASES:
        bench.run(case)


if __name__ == "__main__":
    main()
