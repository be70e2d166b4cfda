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
    from wheelhound.runners.plan import choose
    from wheelhound.workflows import single

    config = builds.load().on_this_machine()
    plans = choose(config, suite or [], argv or [])
    with terminal.workspace(config) as workspace:
        attach = single.prepare(workspace, plans, ref)
    # The progress display has closed, and the command has the terminal to itself.
    raise Exit(attach())
