import dataclasses
import shutil
import sys
from pathlib import Path

from wheelhound._core.errors import UsageError
from wheelhound.cli.options import Out


def command(output: Out) -> None:
    """Bisect a generated sample project. Needs no network."""
    from wheelhound._core.config import FILE_NAME, load
    from wheelhound.cli import terminal
    from wheelhound.runners.suites.choose import choose
    from wheelhound.workflows import sample
    from wheelhound.workflows.bisect import bisect

    if not shutil.which("git"):
        raise UsageError("The demo needs git on PATH. Install it.")
    folder = output.out or Path("wheelhound-demo")
    print(
        f"This is a sample, not a real project: {folder / 'sample'} gets {sample.COMMITS} invented commits with a "
        "wheel each, and one of them loses accuracy.",
        file=sys.stderr,
    )
    commits = sample.create(folder / "sample")
    config = load(folder / "sample" / FILE_NAME, {"lang": output.lang})
    with terminal.workspace(config) as workspace:
        result = bisect(workspace, choose(config, [], []), commits[0], commits[-1], fresh=True)
    terminal.deliver(result, dataclasses.replace(output, out=folder), config.lang, workspace.home)
