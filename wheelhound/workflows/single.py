"""`run`: suites on one build, with the user's own terminal."""

from collections.abc import Callable

from wheelhound.bisect.catalogue import Catalogue
from wheelhound.runners.lab import Job, LocalLab
from wheelhound.runners.plan import Plan
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace


def prepare(workspace: Workspace, plans: list[Plan], ref: str) -> Callable[[], int]:
    """Fetch the build. What is returned runs it, and gives the first exit code that is not 0."""
    environment = next(iter(workspace.config.environments))
    build, lab = Catalogue(workspace, environment).build(ref), workspace.lab(environment)
    assert isinstance(lab, LocalLab)
    jobs = [Job(build, Runner(workspace, environment, plan).pins(build), plan) for plan in plans]
    return lambda: next(filter(None, [lab.attach(job) for job in jobs]), 0)
