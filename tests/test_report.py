"""The report and the tables of sites."""

import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from footage import seconds, write_still, write_video
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

import fincount
from fincount.core.bins import bin_edges
from fincount.core.durations import clock_text, parse_duration

SHEET = """recording,site,date,time,time zone,{own}
a,North reef,2024-03-02,09:59:58,+09:30,{cells}
b,north  reef,2024-03-02,10:20:00,+09:30,{cells}
c,<b>South,2024-03-02,23:59:59,+09:30,{cells}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory, squares):
    footage = tmp_path_factory.mktemp("report") / "footage"
    for name, counts in {"a": (2, 2, 0, 0), "b": (4, 4), "c": (1, 1)}.items():
        write_video(footage / f"{name}.mp4", seconds(*counts))
    write_still(footage / "stills" / "few.png", 1)
    write_still(footage / "stills" / "many.png", 6)
    for number in range(12):
        (footage / f"broken{number}.mp4").touch()
    own = ",".join(f"a long title {n}" for n in range(5))
    sheet = footage.with_name("deployments.csv")
    sheet.write_text(SHEET.format(own=own, cells=",".join(["some_long_unbroken_value"] * 5)))
    with ThreadPoolExecutor(1) as pool:
        options = {"model": squares, "executor": pool, "deployments": sheet, "bin": "1h"}
        return fincount.survey(footage, footage.with_name("results"), **options)


def test_sites_are_pooled_whatever_their_spelling(results):
    sites = pd.read_csv(results.folder / "sites.csv", index_col="site")
    figures = ["recordings", "analysed_s", "mean_maxn", "mean_count"]
    assert sites.loc["North reef", figures].tolist() == pytest.approx([2, 6, 3, 2], abs=0.01)
    assert sites["failed"].sum() == 12


def test_bins_fall_on_the_clock_and_pool_by_site(results):
    bins = pd.read_csv(results.folder / "site_bins.csv")
    assert bins["timestamp"].str[8:16].tolist() == ["02T09:00", "02T10:00", "02T23:00", "03T00:00"]
    assert bins["analysed_s"].tolist() == pytest.approx([2, 4, 1, 1])
    assert bins["mean_count"].tolist() == pytest.approx([2, 2, 1, 1], abs=0.01)


def test_it_is_self_contained_names_every_file_and_sorts(results, visit):
    page = visit(results.report.as_uri())
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    expect(page.locator(".notice.bad li")).to_have_count(12)
    expect(page.locator("article", has_text="fullest stills")).to_contain_text("many.png: 6")
    expect(page.locator("#sites")).to_contain_text("<b>South")
    expect(page.locator("#methods")).to_contain_text("No count was checked by a person")
    names = page.locator("#recordings td.name a")
    for first in ("stills", "c.mp4"):
        page.locator("#recordings").get_by_role("button", name="MaxN").click()
        expect(names.first).to_have_text(first)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as SVG").first.click()
    saved = ET.parse(download.value.path()).getroot()
    assert saved.tag == "{http://www.w3.org/2000/svg}svg"
    assert "North reef: 3" in "".join(saved.itertext())


@pytest.mark.parametrize(("media", "width"), [("print", 688), ("screen", 390)])
def test_nothing_is_cut_off_on_a4_or_on_a_phone(results, visit, media, width):
    page = visit(results.report.as_uri())
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 900})
    edges = "[...document.querySelectorAll('main *')].map(e => e.getBoundingClientRect().right)"
    assert max(page.evaluate(edges)) <= width


def test_days_run_from_midnight_across_a_change_of_the_clocks():
    clock = datetime(2024, 3, 30, 12, tzinfo=ZoneInfo("Europe/Oslo"))
    edges = bin_edges(0, 48 * 3600, parse_duration("1d"), clock)
    assert (edges / 3600).tolist() == [-12, 12, 35, 59]


@given(st.floats(0, 1e6), st.floats(1, 1e5), st.sampled_from([420, 3600, 7200, 86_400]))
def test_bins_cover_their_span_and_no_more(first, length, bin_s):
    clock = datetime(2024, 10, 22, 7, 13, 5, tzinfo=ZoneInfo("Europe/Oslo"))
    edges = bin_edges(first, first + length, bin_s, clock)
    assert edges[0] - 1e-5 <= first < edges[1]
    assert edges[-2] < first + length <= edges[-1] + 0.1


def test_a_duration_is_not_shown_a_second_short():
    assert [clock_text(60 * 0.333333), clock_text(19.9)] == ["0:20", "0:19"]
