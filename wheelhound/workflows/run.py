"""`run`: suites on one build, with the user's own terminal."""

from wheelhound.builds.timeline import Point
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.workspace import Workspace


def run(workspace: Workspace, suites: list[Suite], ref: str) -> int:
    """Run the suites on the first environment's build, and return the first exit code that is not 0."""
    name, environment = workspace.config.first
    point = Point.of(workspace.catalogue(environment).build(ref))
    jobs = [workspace.runner(name, environment, suite).job(point) for suite in suites]
    executor = workspace.local_executor(environment)
    workspace.progress.stop()
    return next(filter(None, [executor.attach(job) for job in jobs]), 0)
