"""What a large survey costs to store, open, correct and score again, in CPU time.

The large surveys are one real clip's raw output, repeated in time and under other names.

    python benchmarks/scale.py rows CLIP    2 million rows, in 1,000 recordings
    python benchmarks/scale.py hours CLIP   100 recordings of an hour each
"""

import argparse
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

import fincount
from fincount.analysis.tracks import link
from fincount.core.observations import Observations
from fincount.labels.acts import FrameLabel, Mark
from fincount.results.csv_files import CsvFile
from fincount.results.records import FileInfo, Frames
from fincount.results.store import writing_store
from fincount.results.tables import TABLES
from fincount.results.view import SurveyView


def multiply(small: SurveyView, folder: Path, recordings: int, rows: int) -> None:
    clip, fps = small.recording(0), small.run.settings.fps
    copies = -(-rows // len(clip.frames))
    seen = Observations.concatenate([clip.observations] * copies)[:rows]
    found, times = seen.candidates, np.arange(rows) / fps
    seen = replace(seen, candidates=replace(found, track=link(seen, times)))
    frames = Frames.concatenate([clip.frames] * copies)[:rows]
    frames = replace(
        frames, frame=np.arange(rows, dtype="i4"), time_s=times, sample=np.arange(rows)
    )
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    names = [f"{n}.mp4" for n in range(recordings)]
    run = replace(small.run, kinds=dict.fromkeys(names, "video"))
    info = replace(clip.info, duration_s=rows / fps)
    with writing_store(folder / "results.sqlite", run) as store:
        store.add(info, frames, seen)
    with closing(sqlite3.connect(folder / "results.sqlite")) as database, database:
        (id,) = database.execute("SELECT id FROM outputs").fetchone()
        database.execute("DELETE FROM recordings")
        for name in names:
            own = replace(info, name=name, id=name, files=[FileInfo(name, name, frames=rows)])
            database.execute("INSERT INTO recordings (info) VALUES (?)", [msgspec.json.encode(own)])
            copy = "INSERT INTO outputs SELECT ?, part, piece, data FROM outputs WHERE id = ?"
            database.execute(copy, (name, id))


@contextmanager
def timed(what: str):
    began = time.process_time()
    yield
    print(f"{what}: {time.process_time() - began:.2f} s", flush=True)


def click(view: SurveyView, number: int, row: int) -> float:
    """Accept a frame less one fish, and get the recording's new counts and fish."""
    before = view.recording(number)
    marks = [Mark(x, y) for x, y in before.fish_at(row).xy[1:].tolist()]
    began = time.process_time()
    view.record([FrameLabel(*before.key(row), marks, accepted=True)])
    after = view.recording(number)
    assert after.summary and len(after.fish_at(row)) == len(marks)
    return time.process_time() - began


def measure(folder: Path) -> None:
    with timed("Opening it, with every recording's summary"):
        view = SurveyView(folder, writable=True)
        assert all(each.summary for each in view.recordings())
    print(f"{sum(len(each.frames) for each in view.recordings()):,} rows")
    view.defers = True
    clicks = [click(view, 0, row) for row in range(5, 100, 10)]
    print(
        f"From a click to new counts: median {np.median(clicks):.2f} s, at most {max(clicks):.2f} s"
    )
    if folder.name == "rows":
        return
    with timed("Scoring the whole survey again"):
        view.catch_up()
    recordings = view.recordings()
    with timed("Writing one recording's rows of every table"):
        for name, table in TABLES.items():
            with CsvFile(folder / f"{name}.csv", table.columns(recordings[:1])) as file:
                file.add(table.block(recordings[0]))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["rows", "hours", "measure"])
    parser.add_argument("clip", type=Path)
    parser.add_argument("--model", default="camera")
    parser.add_argument("--work", type=Path, default=Path("work/scale"))
    parser.add_argument("--keep", action="store_true", help="Leave the large survey in --work.")
    options = parser.parse_args()
    if options.job == "measure":
        return measure(options.clip)
    small = fincount.survey(
        options.clip, options.work / options.clip.stem, model=options.model
    ).view
    clip = small.recording(0)
    seen, per_hour = clip.observations, 3600 / clip.info.duration_s / 1e6
    candidates, fish = len(seen.candidates) / len(seen), clip.summary["mean_count"]
    print(f"{candidates:.0f} candidates and {fish:.0f} fish a frame")
    print(f"An hour's candidates and features: {len(seen.candidates.pack()) * per_hour:.1f} MB")
    print(f"All its raw output, with heatmaps: {len(seen.pack()) * per_hour:.1f} MB", flush=True)
    large = options.work / options.job
    multiply(small, large, *((1000, 2000) if options.job == "rows" else (100, 10_800)))
    subprocess.run([sys.executable, __file__, "measure", large], check=True)
    if not options.keep:
        shutil.rmtree(large)


if __name__ == "__main__":
    main()
