"""Time the review page in Chromium, on 1080p video. It makes its inputs as `speed.py` does.

python benchmarks/page.py
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from inputs import make
from playwright.sync_api import sync_playwright

import fincount

# Milliseconds from the next key or click to any picture, and to the frame itself.
WATCH = """() => void (window.timed = new Promise((resolve) => {
    const where = document.querySelector("#where");
    let began, first;
    for (const type of ["keydown", "pointerup"]) {
        addEventListener(type, () => (began ??= performance.now()), { once: true, capture: true });
    }
    const before = where.textContent;
    new MutationObserver((_, observer) => {
        if (where.textContent === before) return;
        first ??= performance.now() - began;
        if (!where.textContent.includes("frame")) return;
        observer.disconnect();
        resolve([first, performance.now() - began]);
    }).observe(where, { childList: true });
}))"""
LOOK_MS = 500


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


def timed(page, act, times: int):
    waits = []
    for number in range(times):
        page.wait_for_timeout(LOOK_MS)
        page.evaluate(WATCH)
        act(number)
        waits.append(page.evaluate("window.timed"))
    spread = np.quantile(waits, [0.5, 0.95], axis=0).T
    return [f"median {median:.0f} ms, 95th percentile {high:.0f} ms" for median, high in spread]


def measure(page, name: str) -> None:
    box = page.locator("#timeline").bounding_box()

    def seek(number: int) -> None:
        page.mouse.click(box["x"] + box["width"] * ((0.3 + 0.618 * number) % 1), box["y"] + 20)

    print("{}, seeking: a picture {}; the frame {}".format(name, *timed(page, seek, 20)))
    page.mouse.click(box["x"] + 2, box["y"] + 20)
    print(f"{name}, stepping:", timed(page, lambda _: page.keyboard.press("ArrowRight"), 20)[1])
    page.click("[data-mode=teach]")
    page.wait_for_selector("#progress:visible")
    page.wait_for_selector("[data-do=accept]:enabled")
    print(f"{name}, teaching:", timed(page, lambda _: page.keyboard.press("Enter"), 10)[1])


def gallery(page, name: str) -> None:
    began = time.perf_counter()
    page.click("[data-mode=species]")
    page.wait_for_function("() => document.querySelector('#tiles img')?.naturalWidth", timeout=0)
    first = time.perf_counter() - began
    page.wait_for_selector("#shelf:has-text('Page')", timeout=0)
    print(f"{name}, gallery: a tile in {first:.1f} s;", end=" ")
    print(f"all in order in {time.perf_counter() - began:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("work/speed"))
    args = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in ("h264", "gopro"):
            shutil.rmtree(args.work / "page", ignore_errors=True)
            footage = make(name, args.data, args.work)
            results = fincount.survey(footage, args.work / "page", end="40s")
            with reviewing(browser, results.folder) as page:
                measure(page, name)
                gallery(page, name)
        clips = sorted(args.data.glob("reef/*.flv"))
        for footage in (clips[:1], clips[:10]):
            shutil.rmtree(args.work / "page")
            with reviewing(browser, fincount.survey(footage, args.work / "page").folder) as page:
                gallery(page, f"{len(footage)} reef clips")


if __name__ == "__main__":
    main()
