"""The docs show commands and settings that work."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from wheelhound._core import config
from wheelhound.cli import app
from wheelhound.workflows import sample

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
COMMANDS = get_command(app).commands


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def test_the_recipes_and_the_python_example_run_on_the_sample(monkeypatch):
    sample.create(Path.cwd())
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for line in "".join(blocks(PAGES["recipes.md"], "bash")).splitlines():
        done = subprocess.run(shlex.split(line), capture_output=True, text=True)
        assert done.returncode == 0, line + done.stderr
        assert " bisect " not in line or "141" in done.stdout
    (example,) = blocks(PAGES["reference.md"], "python")
    assert subprocess.check_output([sys.executable, "-c", example], text=True) == "141\n"


@pytest.mark.parametrize("page", PAGES)
def test_every_command_flag_setting_and_link_exists(page):
    text = PAGES[page]
    for name, rest in re.findall(r"(?m)(?:^|`)wheelhound ([a-z]+)([^`\n]*)", text):
        flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
        assert set(re.findall(r" (--[a-z-]+)", rest.partition(" -- ")[0])) <= flags
    for block in blocks(text, "toml"):
        Path("wheelhound.toml").write_text(block)
        config.load()
    for target in re.findall(r"\]\(([\w./-]+)[)#]", text):
        assert (ROOT / ("" if page == "README.md" else "docs") / target).exists()


def test_the_reference_has_every_flag_and_key():
    names = [
        flag for command in COMMANDS.values() for p in command.params for flag in p.opts if flag[0] == "-"
    ]
    tables = (
        config.Config,
        config.SuiteSettings,
        config.TrackerSettings,
        config.WatchSettings,
        config.TriageSettings,
    )
    names += [field.alias for table in tables for field in table.model_fields.values()]
    assert [n for n in names if not re.search(rf"`(--|\[)?{n.lstrip('-')}\b", PAGES["reference.md"])] == []
