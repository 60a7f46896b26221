"""The manual's links lead somewhere, and its commands exist as written."""

import re
import shlex
from pathlib import Path
from string import Template

import pytest
import typer
from footage import write_still

from fincount.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    commands = typer.main.get_command(app).commands
    variables = dict(re.findall(r'^(\w+)="?([^"\n]*)"?$', text, re.MULTILINE))
    for line in re.findall(
        r"^fincount [a-z]+ (?![A-Z]|.*\[).*-.*|^fincount (?:review|labels) \S+$", text, re.MULTILINE
    ):
        _, name, *arguments = shlex.split(Template(line).substitute(variables), comments=True)
        assert commands[name].make_context(name, arguments).params


def test_the_command_reference_has_every_option_and_no_other():
    text = (ROOT / "docs/commands.md").read_text(encoding="utf-8").split("```")[1]
    listed = {
        part.split()[0]: set(re.findall(r"--[a-z-]+", part))
        for part in text.split("\nfincount ")[1:]
    }
    assert listed == {
        name: {
            (p.secondary_opts or p.opts)[0] for p in command.params if p.opts[0].startswith("--")
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_still(tmp_path / "footage" / "reef.jpg")
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)[
            1
        ]
    )
    assert "ok" in capsys.readouterr().out


def test_the_demo_counts_its_simulated_fish(tmp_path, cli):
    done = cli("demo", cwd=tmp_path)
    error, mean = map(float, re.search(r"([\d.]+) fish, at a mean of (\d+)", done.stdout).groups())
    assert error < 0.2 * mean
    assert (tmp_path / "fincount-demo/results/report.html").exists()
