"""The guide to baited cameras, followed as it is printed."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from footage import fish_centre, seconds, write_video
from labelling import Person
from typer.testing import CliRunner

import fincount
from fincount.cli.app import app
from fincount.review import server

GUIDE = Path(__file__).parents[1] / "docs/baited.md"
BREAM, WRASSE = "Pentapodus porosus", "Choerodon cauteroma"
DROPS = {"NCB1455": [BREAM, BREAM, WRASSE], "NCB1471": [BREAM], "NCB1544": []}
SHEET = """Sample,Latitude,Date,Time,Status,Site,Successful.count,start,duration
NCB1455,-20.3333,20150910,12:56:00,Fished,North,Yes,0:00:01,2s
NCB1471,-20.1822,20150911,8:19:00,Fished,North,Yes,0:00:01,2s
NCB1544,-20.4311,20150913,9:23:00,No-take,South,Yes,0:00:01,2s
"""
SPECIES = "family,genus,species\nNemipteridae,Pentapodus,porosus\nLabridae,Choerodon,cauteroma\n"


def name_the_fish(results, port, announce, offered):
    """Stands in for the page."""
    assert offered == [BREAM, WRASSE]
    person = Person(results)
    for drop, names in DROPS.items():
        for i, name in enumerate(names):
            person.judge(f"{drop}/L/GH020007.MP4", 0, fish_centre(i), "fish", name)
    person.close()


def test_from_drops_to_maxn_by_species_site_means_and_checkem(tmp_path, squares, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for drop, names in DROPS.items():
        for side in "LR":
            folder = tmp_path / "drops" / drop / side
            write_video(folder / "GH010007.MP4", seconds(9, len(names), rate=6), rate=6)
            write_video(folder / "GH020007.MP4", seconds(len(names), 9, rate=6), rate=6)
    (tmp_path / "2015-09_Dampier_Metadata.csv").write_text(SHEET)
    (tmp_path / "species.csv").write_text(SPECIES)
    monkeypatch.setattr(server, "serve", name_the_fish)
    for line in re.findall(r"^fincount (.*)", GUIDE.read_text("utf-8"), re.MULTILINE):
        model = ["--model", str(squares), "--workers", "1"] * line.startswith("survey")
        done = CliRunner().invoke(app, [*shlex.split(line), *model], catch_exceptions=False)
        assert done.exit_code == 0, done.output

    maxn = pd.read_csv(tmp_path / "maxn.csv")
    table = maxn.pivot(index="Sample", columns="taxon", values="maxn")
    assert table.to_dict("list") == {WRASSE: [1, 0, 0], BREAM: [2, 1, 0]}
    assert maxn["analysed_s"].tolist() == [2] * 6
    assert maxn.query("maxn > 0")["confirmed"].all()
    for sites in (
        pd.read_csv(tmp_path / "results/sites.csv"),
        fincount.open_results(tmp_path / "results").sites,
    ):
        bream = sites.query("site == 'North' and taxon == @BREAM").iloc[0]
        assert bream[["mean_maxn", "mean_maxn_se", "recordings"]].tolist() == pytest.approx(
            [1.5, 0.5, 2]
        )
        # Nobody has looked at the southern drop, so its zeros are not confirmed.
        confirmed = sites.query("taxon == @WRASSE").set_index("site")["mean_maxn_confirmed"]
        assert confirmed.dropna().to_dict() == {"North": 0.5}
        assert sites["richness"].dropna().tolist() == [2, 0]
    report = (tmp_path / "results/report.html").read_text("utf-8")
    assert re.findall(r'data-title="Taxa" data-value="(\d+)"', report) == ["2", "0"]
    assert (tmp_path / "checkem/2015-09_Dampier_count.csv").read_text().splitlines()[1:] == [
        "2015-09_Dampier,NCB1455,Labridae,Choerodon,cauteroma,1",
        "2015-09_Dampier,NCB1455,Nemipteridae,Pentapodus,porosus,2",
        "2015-09_Dampier,NCB1471,Nemipteridae,Pentapodus,porosus,1",
    ]
