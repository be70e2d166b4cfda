from typing import Annotated

from typer import Argument, Exit

from wheelhound.cli.options import Builds, Command, Suites


def command(
    builds: Builds,
    ref: Annotated[
        str, Argument(metavar="REF", help="A version, revision, date or wheel, or . for the working tree.")
    ],
    argv: Command = None,
    suite: Suites = None,
) -> None:
    """Run a command on one build, and exit with its code."""
    from wheelhound.cli import terminal
    from wheelhound.runners.suites.choose import choose
    from wheelhound.workflows.run import run

    config = builds.load().on_this_machine()
    suites = choose(config, suite or [], argv or [])
    with terminal.workspace(config) as workspace:
        code = run(workspace, suites, ref)
    raise Exit(code)
