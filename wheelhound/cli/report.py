import sys
from typing import Annotated

from typer import Argument, Option

from wheelhound.cli.options import ConfigFile, DryRun, Out


def command(
    output: Out,
    number: Annotated[
        int | None, Argument(metavar="[RUN]", help="From `wheelhound runs`. Default: the newest.")
    ] = None,
    post: Annotated[bool, Option("--post", help="File its regressions in the configured tracker.")] = False,
    dry_run: DryRun = False,
    config: ConfigFile = None,
) -> None:
    """Print a saved result as Markdown, ready to paste."""
    from wheelhound._core.config import load
    from wheelhound._core.home import Home
    from wheelhound._core.journal import Journal
    from wheelhound.reports.output import Output

    settings, home = load(config, {"lang": output.lang}), Home()
    forms = Output(Journal(home).result(number), settings.lang)
    if post or dry_run:
        from wheelhound.reports.output import describe_events
        from wheelhound.reports.words import Words
        from wheelhound.runners.workspace import Workspace
        from wheelhound.workflows.watch import corrections

        with Workspace(settings.on_this_machine(), dry_run=dry_run) as workspace:
            events = corrections.post(workspace, forms.result)
        said = describe_events(events, dry_run, Words(settings.lang)) or "Nothing new to file."
        print(said, file=sys.stderr if output.json else sys.stdout)
        if not (output.json or output.out):
            return
    if output.out:
        forms.write(output.out, home.logs)
    if output.json:
        print(forms.json())
    else:
        print(f"Report: {output.out / 'report.md'}" if output.out else forms.markdown())
