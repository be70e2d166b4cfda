from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wheelhound._core.errors import UsageError
from wheelhound.cli.options import Builds, Explain, Out


def command(
    builds: Builds,
    output: Out,
    location: Annotated[str, Argument(metavar="FILE|URL", help="A bug report, or a GitHub or Gitea issue.")],
    repro: Annotated[
        Path | None, Option(metavar="FILE", help="Run this script in place of the report's own code.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Read the report; run and post nothing.")] = False,
    post: Annotated[bool, Option("--post", help="Post the reply on the issue.")] = False,
    no_sandbox: Annotated[
        bool, Option("--no-sandbox", help="Run the stranger's code with your own rights.")
    ] = False,
    explain: Explain = False,
) -> None:
    """Reproduce a bug report, find its regression or fix, and write the reply."""
    from wheelhound._core.home import Home
    from wheelhound.cli import terminal
    from wheelhound.workflows.triage import job as triage

    config = builds.load(lang=output.lang, explain=explain or None).on_this_machine()
    source = triage.load(location, config)
    if repro:
        source = replace(source, reproducer=triage.supplied(repro))
    if post and not source.tracker:
        raise UsageError("--post needs an issue to reply to. Give its URL in place of the file.")
    if dry_run:
        result = triage.read(source, config)[1]
    else:
        with terminal.workspace(config, output) as workspace:
            result = triage.triage(workspace, source, confined=not no_sandbox)
    terminal.deliver(result, output, config.lang, Home())
    if post and source.tracker and not dry_run and not result.incomplete:
        triage.post(source.tracker, source.number, result)
    raise Exit(3 if result.incomplete else 0)
