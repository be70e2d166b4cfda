import dataclasses

from typer import Exit

from wheelhound.cli.options import Builds, Cluster, DryRun, Explain, Jobs, Out, Suites


def command(
    builds: Builds,
    output: Out,
    suite: Suites = None,
    dry_run: DryRun = False,
    explain: Explain = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """One tick, for cron: test the newest build, bisect what newly fails, and file it."""
    from wheelhound.cli import terminal
    from wheelhound.runners.suites.choose import choose
    from wheelhound.workflows.watch.tick import tick

    # Every environment is loaded, because together they say which watch this is.
    config = dataclasses.replace(builds, environment=None).load(
        lang=output.lang, jobs=jobs, cluster=cluster, explain=explain or None
    )
    suites = choose(config, suite or [], [])
    with terminal.workspace(
        config, output, quiet=True, budget=config.watch.budget, dry_run=dry_run
    ) as workspace:
        result = tick(workspace, suites, list(config.chosen(builds.environment)))
    terminal.deliver(result, output, config.lang, workspace.home)
    raise Exit(result.exit_code)
