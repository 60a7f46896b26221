import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import settings
from square_model import write_square_model

import fincount

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    folder = next(filter(Path.is_dir, (p / "shared/data" for p in Path(__file__).parents)), None)
    if folder is None:
        pytest.skip("the real data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    return write_square_model(tmp_path_factory.mktemp("model") / "squares.fincount")


@pytest.fixture
def footage(tmp_path):
    (tmp_path / "footage").mkdir()
    return tmp_path / "footage"


@pytest.fixture
def survey(tmp_path, squares):
    """A survey with the square model, on threads, which start faster than processes."""

    def run(inputs, output=tmp_path / "results", **options):
        with ThreadPoolExecutor(2) as pool:
            defaults = {"model": squares, "executor": pool, "workers": 2}
            return fincount.survey(inputs, output, **(defaults | options))

    return run


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, **options):
        command = [
            sys.executable,
            "-W",
            "error::DeprecationWarning",
            "-m",
            "fincount",
            *map(str, arguments),
        ]
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=600, **options
        )

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens an address in a new tab. A script error fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.on("weberror", lambda error: errors.append(error.error))

        def new_page(address):
            page = context.new_page()
            page.goto(address)
            return page

        yield new_page
    assert not errors
