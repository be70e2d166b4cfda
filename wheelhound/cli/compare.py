from typing import Annotated

from typer import Exit, Option

from wheelhound._core.errors import UsageError
from wheelhound.cli.options import Builds, Cluster, Command, Out, Suites, Tests


def command(
    builds: Builds,
    output: Out,
    base: Annotated[str, Option(metavar="REF", help="What the PR is against.")],
    head: Annotated[str, Option(metavar="REF", help="The PR. Also a wheel, or . for the working tree.")],
    argv: Command = None,
    suite: Suites = None,
    test: Tests = None,
    coverage: Annotated[bool, Option("--coverage", help="Add patch coverage.")] = False,
    upstream: Annotated[
        str | None,
        Option(metavar="PACKAGE", help="Bisect the shared failures over this dependency's releases."),
    ] = None,
    post: Annotated[bool, Option("--post", help="Write or update one comment on --pr.")] = False,
    pr: Annotated[int | None, Option(metavar="NUMBER", help="The PR, in the configured tracker.")] = None,
    cluster: Cluster = None,
) -> None:
    """Tell a PR's own failures from those of its base."""
    from wheelhound import trackers
    from wheelhound.cli import terminal
    from wheelhound.reports.output import Output
    from wheelhound.runners.suites.choose import choose
    from wheelhound.trackers.base import comment_once
    from wheelhound.workflows.compare.job import compare

    if post and not pr:
        raise UsageError("--post needs to know the PR. Add --pr NUMBER.")
    config = builds.load(lang=output.lang, cluster=cluster)
    suites = choose(config, suite or [], argv or [])
    with terminal.workspace(config, output) as workspace:
        result = compare(workspace, suites, base, head, tests=test, coverage=coverage, upstream=upstream)
    terminal.deliver(result, output, config.lang, workspace.home)
    if post and pr:
        comment_once(trackers.connect(config.tracker), pr, "compare", Output(result, config.lang).markdown())
    raise Exit(3 if result.incomplete else int(any(case.change == "new_failure" for case in result.cases)))
