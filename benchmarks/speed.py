"""Time whole fincount processes beside their peers, and print ratios. Linux only; keep it quiet.

python -m venv work/peers && work/peers/bin/pip install ultralytics
python benchmarks/speed.py --peer-python work/peers/bin/python
"""

import argparse
import compileall
import cProfile
import pstats
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import inputs
import psutil

import fincount

PEERS = str(Path(__file__).with_name("peers.py"))
CASES = "start gopro chapter h264 hevc small sonar stills cores profile".split()
STAGES = {
    "decode": ("video.py", "_decode"),
    "scale": ("video.py", "_upright"),
    "background": ("context.py", "median"),
    "stack": ("inputs.py", "stack_frame"),
    "network": ("runtime.py", "__call__"),
    "points and heatmap": ("jobs.py", "_sample"),
}


def timed(*command) -> tuple[float, float]:
    """Seconds, and the most memory in MB that any one of its processes held."""
    began, peak, finished = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )

    def watch() -> None:
        while not finished.wait(0.5):
            with suppress(psutil.Error):
                peak.extend(
                    p.memory_info().rss for p in (process, *process.children(recursive=True))
                )

    threading.Thread(target=watch).start()
    errors = process.communicate()[1]
    finished.set()
    if process.returncode:
        sys.exit(errors.decode())
    return time.perf_counter() - began, max(peak) / 1e6


class Bench:
    def __init__(self, data: Path, work: Path, peer_python: str | None) -> None:
        self.data, self.work, self.peer_python = data, work, peer_python

    def survey(self, name: str, *options, cores: str | None = None) -> float:
        folder, results = inputs.make(name, self.data, self.work), self.work / "results"
        shutil.rmtree(results, ignore_errors=True)
        pinned = ["taskset", "-c", cores] if cores else []
        command = [sys.executable, "-m", "fincount", "survey", folder, "-o", results, *options]
        seconds, megabytes = timed(*pinned, *command)
        self.frames = (results / "frames.csv").read_text().count("\n") - 1
        print(
            f"{name}: {self.frames} frames in {seconds:.2f} s,",
            f"at most {megabytes:.0f} MB a process",
        )
        return seconds

    def start(self) -> None:
        best = min(timed(sys.executable, "-m", "fincount", "--help")[0] for _ in range(3))
        print(f"--help: {best:.2f} s")
        for _ in range(3):  # The first run may read the libraries from disk.
            self.survey("still")

    def video(self, name: str) -> None:
        folder = self.work / name
        if name in inputs.GOPRO_MINUTES:
            turns = [
                (self.survey(name), timed(sys.executable, PEERS, "floor", folder)[0])
                for _ in range(3 if name == "gopro" else 1)
            ]
            ours, floor = map(statistics.median, zip(*turns, strict=True))
            print(f"  {ours:.1f} s is {ours / floor:.2f} times the decode floor ({floor:.1f} s)")
        else:
            ours = self.survey(name)
        if self.peer_python and name != "chapter":
            peer, megabytes = timed(self.peer_python, PEERS, "video", folder)
            print(
                f"  {peer / ours:.1f} times as fast as YOLOv8n ({peer:.1f} s, {megabytes:.0f} MB)"
            )

    def network(self, name: str, *options) -> None:
        graph = self.work / f"{name}.onnx"
        ours = self.survey(name, *options) / self.frames
        if not graph.exists():
            timed(sys.executable, PEERS, "export", name, graph)
        peer = float(subprocess.check_output([sys.executable, PEERS, "network", name, graph]))
        print(
            f"  {peer / ours:.1f} times as fast as the paper's network alone",
            f"({1e3 * peer:.0f} ms a frame)",
        )

    def cores(self) -> None:
        for name in ("gopro", "chapter", "short"):
            one, two = (self.survey(name, cores=cores) for cores in ("0", "0,1"))
            print(f"  two cores are {one / two:.2f} times as fast as one")

    def profile(self) -> None:
        from fincount.core.geometry import View
        from fincount.media.context import plan_windows
        from fincount.media.files import open_source
        from fincount.surveying.devices import choose_model
        from fincount.surveying.jobs import count_windows, warm_up

        video, model = (
            open_source(inputs.make("gopro", self.data, self.work) / "a.mp4"),
            choose_model("camera", "cpu"),
        )
        warm_up("video", model)
        with cProfile.Profile() as profile:
            samples = count_windows(
                video, plan_windows(video.timeline, 3)[:1], View(model.card.sizing), model
            )
        totals = {
            (Path(file).name, name): row[3]
            for (file, _, name), row in pstats.Stats(profile).stats.items()
        }
        print(
            "gopro, ms a frame on one core:",
            {s: round(1e3 * totals[at] / len(samples), 1) for s, at in STAGES.items()},
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help=" ".join(CASES))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work/speed"))
    parser.add_argument("--peer-python", help="a Python that has ultralytics")
    args = parser.parse_args()
    bench = Bench(args.data, args.work, args.peer_python)
    # pip does this on installing, but not for a checkout.
    compileall.compile_dir(Path(fincount.__file__).parent, quiet=1)
    print(f"fincount {fincount.__version__}")
    for case in args.cases or CASES:
        if case in ("sonar", "stills"):
            bench.network(case, *(["--range", "8:16.5", "--width", "4"] if case == "sonar" else []))
        elif case in ("start", "cores", "profile"):
            getattr(bench, case)()
        else:
            bench.video(case)


if __name__ == "__main__":
    main()
