"""Fixtures for running `triage` on generated releases."""

import json
import sys
from pathlib import Path

import pytest
from world import need, wheelhound

from wheelhound.builds import interpreter


@pytest.fixture
def triage(project, server):
    need("bwrap")

    def run(text, *sources, options=(), code=0):
        for minor, source in enumerate(sources):
            project.release(f"1.{minor}", source)
        Path("report.md").write_text(text)
        done = wheelhound("triage", "report.md", "--json", *server.index, *options, code=code)
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


@pytest.fixture
def oldest():
    """The minor version of the oldest installed Python."""
    minor = min(interpreter.installed())
    if minor == sys.version_info[1]:
        pytest.skip("there is no older Python")
    return minor


@pytest.fixture
def newest():
    """The minor version of the newest installed Python."""
    minor = max(interpreter.installed())
    if minor == sys.version_info[1]:
        pytest.skip("there is no newer Python")
    return minor
