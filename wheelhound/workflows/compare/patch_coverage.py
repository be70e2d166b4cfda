"""How many of a change's lines the suites ran: coverage.py's reports, and diff-cover."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from wheelhound._core.errors import MachineError, UsageError
from wheelhound._core.model import Build
from wheelhound._core.results import Coverage, FileCoverage
from wheelhound._core.text import tail
from wheelhound.builds.commits import Commits


def patch_coverage(commits: Commits, base: Build, head: Build, reports: list[str]) -> Coverage:
    """Return the coverage of the lines that the head adds, from coverage.py's XML reports of it."""
    older, newer = commits.of_release(base), commits.of_release(head)
    if older is None:
        raise UsageError(f"--coverage cannot tell the commit of {base.name}. Give --base a git revision.")
    # A local wheel that records no commit was built from the working tree.
    diff = commits.repository.diff(older, newer)
    changed = re.findall(r"(?m)^\+\+\+ b/(.*?)\t?$", diff)
    with tempfile.TemporaryDirectory() as name:
        folder, files = Path(name), []
        for number, report in enumerate(filter(None, reports)):
            tree = ElementTree.fromstring(report)
            for element in tree.iter("class"):
                # The wheel's pkg/a.py may be the repository's src/pkg/a.py.
                installed = "/" + element.get("filename", "").rpartition("site-packages/")[2]
                element.set(
                    "filename",
                    min((p for p in changed if f"/{p}".endswith(installed)), key=len, default=installed),
                )
            for sources in tree.findall("sources"):
                tree.remove(sources)
            files.append(f"{number}.xml")
            ElementTree.ElementTree(tree).write(folder / files[-1])
        if not files:
            return Coverage()
        (folder / "change.diff").write_text(diff + "\n", encoding="utf-8")
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)  # diff-cover asks git for the root
        command = [sys.executable, "-m", "diff_cover.diff_cover_tool", *files, "--diff-file", "change.diff"]
        done = subprocess.run(
            [*command, "--format", "json:out.json"], cwd=folder, capture_output=True, text=True
        )
        if done.returncode:
            raise MachineError(f"diff-cover failed. Run again without --coverage.\n{tail(done.stderr, 5)}")
        found = json.loads((folder / "out.json").read_text(encoding="utf-8"))
    missed = [
        FileCoverage(path=path, percent=round(stats["percent_covered"], 1), missed=stats["violation_lines"])
        for path, stats in found["src_stats"].items()
        if stats["violation_lines"]
    ]
    lines, unrun = found["total_num_lines"], found["total_num_violations"]
    percent = round(100 * (lines - unrun) / lines, 1) if lines else None
    return Coverage(
        percent=percent, lines=lines, missed=unrun, files=sorted(missed, key=lambda file: -len(file.missed))
    )
