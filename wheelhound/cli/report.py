from typing import Annotated

from typer import Argument

from wheelhound.cli.options import ConfigFile, Out


def command(
    output: Out,
    number: Annotated[
        int | None, Argument(metavar="[RUN]", help="From `wheelhound runs`. Default: the newest.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Print a saved result as Markdown, ready to paste."""
    from wheelhound._core.config import load
    from wheelhound._core.home import Home
    from wheelhound._core.journal import Journal
    from wheelhound.reports.output import Output, reopen

    settings, home = load(config, {"lang": output.lang}), Home()
    forms = Output(reopen(Journal(home).result(number)), settings.lang)
    if output.out:
        forms.write(output.out, home.logs)
    print(
        forms.json()
        if output.json
        else f"Report: {output.out / 'report.md'}"
        if output.out
        else forms.markdown()
    )
