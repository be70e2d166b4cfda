from typing import Annotated

from typer import Exit, Option

from wheelhound.cli.options import Builds, Cluster, Command, Explain, Jobs, Out, Suites, Tests


def command(
    builds: Builds,
    output: Out,
    argv: Command = None,
    good: Annotated[
        str | None, Option(metavar="REF", help="Passes. Default: step back until one does.")
    ] = None,
    bad: Annotated[str | None, Option(metavar="REF", help="Fails. Default: the newest.")] = None,
    suite: Suites = None,
    test: Tests = None,
    scan: Annotated[bool, Option("--scan", help="Look inside the range, even if its ends agree.")] = False,
    dependencies: Annotated[
        bool, Option("--dependencies", help="Hold the project still. A REF is a date or a file of pins.")
    ] = False,
    explain: Explain = False,
    match: Annotated[
        str | None, Option(metavar="REGEX", help="Only output that matches is the failure.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="REGEX|time", help="Bisect a printed number, or the wall time.")
    ] = None,
    confidence: Annotated[
        float | None, Option(metavar="P", help="Stop when this sure. Default: 0.99.")
    ] = None,
    max_runs: Annotated[int | None, Option(metavar="N", help="The run budget. Default: 400.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Reuse no outcome of an earlier search.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Find the PR that broke or fixed a test.

    A REF is a version, tag, branch, hash or date. When --good is the newer one, the search finds the fix.
    """
    from wheelhound.cli import terminal
    from wheelhound.runners.suites.choose import choose
    from wheelhound.workflows.bisect import bisect

    config = builds.load(
        lang=output.lang,
        confidence=confidence,
        max_runs=max_runs,
        jobs=jobs,
        cluster=cluster,
        dependencies=dependencies or None,
        explain=explain or None,
    )
    suites = choose(config, suite or [], argv or [], match=match, metric=metric)
    with terminal.workspace(config, output) as workspace:
        result = bisect(workspace, suites, good, bad, tests=test, scan=scan, fresh=fresh)
    terminal.deliver(result, output, config.lang, workspace.home)
    raise Exit(3 if result.incomplete else 0 if result.findings else 1)
