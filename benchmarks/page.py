"""Time the review page and the report in Chromium. Run `speed.py gopro h264` first, for the inputs.

The large surveys are one real recording's results, repeated under other names.
"""

import argparse
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import fincount
from fincount.results.output import publish
from fincount.results.results import Results

# Milliseconds from a key to the next frame on screen.
PRESS = """key => new Promise(resolve => {
    const began = performance.now();
    new MutationObserver(() => resolve(performance.now() - began))
        .observe(document.querySelector("#where"), { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""
LOOK_MS = 400


@contextmanager
def reviewing(browser, folder: Path):
    command = [sys.executable, "-m", "fincount", "review", str(folder), "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        closing(browser.new_page()) as page,
    ):
        try:
            page.goto(server.stdout.readline().split()[-1])
            page.wait_for_selector("#where:has-text('frame')")
            yield page
        finally:
            server.kill()


def presses(page, key: str, count: int) -> str:
    waits = [page.wait_for_timeout(LOOK_MS) or page.evaluate(PRESS, key) for _ in range(count)]
    return f"median {np.median(waits):.0f} ms, 95th percentile {np.quantile(waits, 0.95):.0f} ms"


def multiplied(results: Results, folder: Path, recordings: int, rows_each: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(results.folder, folder, ignore=shutil.ignore_patterns("review.sqlite"))
    names = ["a.mp4", *(f"copy{n}.mp4" for n in range(1, recordings))]
    with closing(sqlite3.connect(folder / "details.sqlite")) as database, database:
        (samples,) = database.execute("SELECT samples FROM tracks").fetchone()
        longer = samples * -(-rows_each // len(results.frames))
        for name in names[1:]:
            database.execute("INSERT INTO tracks VALUES (?, ?, ?)", (name, f'["{name}"]', longer))
            copy = (
                "INSERT INTO exhibits SELECT ?, chart, strip, jpeg, caption FROM exhibits LIMIT 1"
            )
            database.execute(copy, [name])
    for table in ("recordings", "events"):
        copies = pd.concat(results.table(table).assign(recording=name) for name in names)
        copies.to_csv(folder / f"{table}.csv", index=False)
    (folder / "run.json").write_bytes(
        replace(results.run, kinds=dict.fromkeys(names, "video")).as_json()
    )
    publish(Results(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work/speed"))
    work = parser.parse_args().work
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ("h264", "gopro"):
            shutil.rmtree(work / "page", ignore_errors=True)
            results = fincount.survey(work / name, work / "page", end="40s")
            with reviewing(browser, results.folder) as page:
                print(f"{name}, stepping: {presses(page, 'ArrowRight', 30)}")
                page.get_by_role("button", name="Teach").click()
                page.wait_for_timeout(2000)
                print(f"{name}, accepting in a queue: {presses(page, 'Enter', 20)}")

        multiplied(results, work / "large", recordings=1000, rows_each=2000)
        began = time.perf_counter()
        with reviewing(browser, work / "large"):
            print(
                "2 million rows, from the command to the first frame:",
                f"{time.perf_counter() - began:.2f} s",
            )
        began, report = time.perf_counter(), work.absolute() / "large/report.html"
        browser.new_page().goto(report.as_uri())
        print(
            f"report of 1,000 recordings ({report.stat().st_size / 1e6:.0f} MB):",
            f"{time.perf_counter() - began:.2f} s",
        )


if __name__ == "__main__":
    main()
