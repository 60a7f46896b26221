"""Drive the review page and the report as a person would."""

import socket
import threading

import uvicorn
from footage import HEIGHT, WIDTH
from playwright.sync_api import expect

from fincount.review.server import Review, make_app

expect.set_options(timeout=20_000)


class Served:
    """A review server on a thread, which starts far sooner than the command."""

    def __init__(self, folder, species=()):
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        self.review, self.address = Review(folder, species), f"http://127.0.0.1:{port}/?token=t"
        options = {"log_level": "critical", "lifespan": "off", "ws": "none"}
        config = uvicorn.Config(make_app(self.review, "t", port), **options)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()

    def stop(self):
        if self._thread.is_alive():
            self._server.should_exit = True
            self._thread.join()
            self.review.close()


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def settle(page):
    """Wait until the frame takes edits, and everything is saved."""
    page.wait_for_selector("[data-do=accept]:enabled")
    expect(page.locator("#saved")).not_to_have_text("Saving…")


def on_screen(page, x, y):
    box = page.locator("#picture").bounding_box()
    zoom = min(box["width"] / WIDTH, box["height"] / HEIGHT)
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return left + (x - WIDTH / 2) * zoom, top + (y - HEIGHT / 2) * zoom


def click(page, x, y):
    page.mouse.click(*on_screen(page, x, y))


def drag(page, start, end, key=None, release=True):
    if key:
        page.keyboard.down(key)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    if release:
        page.mouse.up()
    if key:
        page.keyboard.up(key)


def on_timeline(page, share, ruler=False):
    box = page.locator("#timeline").bounding_box()
    return box["x"] + box["width"] * share, box["y"] + (box["height"] - 8 if ruler else 20)


def go_to(page, mode):
    page.click(f"[data-mode={mode}]")
