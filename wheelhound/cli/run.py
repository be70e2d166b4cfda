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
    from wheelhound.bisect.catalogue import Catalogue
    from wheelhound.cli import terminal
    from wheelhound.runners.lab import Job, LocalLab
    from wheelhound.runners.plan import choose
    from wheelhound.runners.runner import Runner

    config = builds.load().model_copy(update={"cluster": None, "jobs": 1})
    plans = choose(config, suite or [], argv or [])
    name = next(iter(config.environments))
    with terminal.workspace(config) as workspace:
        build = Catalogue(workspace, name).build(ref)
        jobs = [Job(build, Runner(workspace, name, plan).pins(build), plan) for plan in plans]
        lab = workspace.lab(name)
    assert isinstance(lab, LocalLab)
    # The progress display has closed, and the command has the terminal to itself.
    raise Exit(next(filter(None, [lab.attach(job) for job in jobs]), 0))
