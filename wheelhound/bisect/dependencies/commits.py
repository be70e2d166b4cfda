"""From a dependency's first bad release to its PR, in a repository that the user has named."""

from collections.abc import Callable
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelhound._core import notes
from wheelhound._core.config import Environment, RepositorySettings, is_url
from wheelhound._core.errors import UsageError
from wheelhound._core.results import Finding, Result
from wheelhound.bisect.dependencies.releases import Named, version_in
from wheelhound.bisect.dependencies.trials import Trials
from wheelhound.bisect.question import Question
from wheelhound.runners.runner import Runner

Bisect = Callable[[Runner, tuple[str, str], Question], Result]


def _source(trials: Trials, name: str) -> RepositorySettings | None:
    """With no package under test, --repo and its like can only be about a dependency."""
    config, runner = trials.workspace.config, trials.runner
    own = config.environments.get(runner.name, runner.environment)
    is_about_it = not own.package or canonicalize_name(own.package.partition("[")[0]) == name
    if name not in config.repositories and own.repo and trials.build.is_empty and is_about_it:
        return RepositorySettings(**own.model_dump(include=set(RepositorySettings.model_fields)))
    return config.repositories.get(name)


def _held(trials: Trials) -> list[str]:
    """Return the build that is held still, as a requirement."""
    build, environment = trials.build, trials.runner.environment
    if build.is_empty:
        return []
    build = build.mix.base if build.mix else build
    wheel, repo = trials.runner.outline(build), environment.repo or ""
    folder = f"#subdirectory={environment.subdirectory}" if environment.subdirectory else ""
    place = wheel.url or f"git+{'' if is_url(repo) else 'file://'}{repo}@{build.commit}{folder}"
    return [f"{wheel.name} @ {'file://' if place.startswith('/') else ''}{place}"]


def _environment(trials: Trials, named: Named, source: RepositorySettings | None) -> Environment:
    """Return the one in which the dependency is the package under test, and the rest of its set stands still."""
    passing, failing = named.edge.passing, named.edge.failing
    both = {**passing.pins, **failing.pins}
    shared = [pin for name, pin in both.items() if passing.pins.get(name, pin) == pin]
    return trials.runner.environment.but(
        **(
            source.model_dump()
            if source
            else Environment().model_dump(include=set(RepositorySettings.model_fields))
        ),
        package=named.dependency.package,
        branch=None,
        with_=[*failing.options, *trials.fixed, *_held(trials), *shared],
        requirements=[],
    )


def _as_ref(version: Version) -> str:
    """Without a dot, a number may be a commit's hash."""
    return f"{version}.0" if str(version).isdigit() else str(version)


def with_commits(trials: Trials, named: Named, bisect: Bisect) -> Named:
    """Return it with the commits of the dependency's repository that the runs leave, and explained if that is asked."""
    name, edge, runner = named.dependency.package, named.edge, trials.runner
    good, bad = version_in(edge.passing, name), version_in(edge.failing, name)
    source, parts = _source(trials, name), trials.question.explains - {"newest"}  # the remedies cover that
    if not (good and bad and (source or parts)):
        return named
    inner = trials.workspace.runner(
        runner.name, _environment(trials, named, source), runner.suite, runner.sandbox
    )
    question = replace(
        trials.question, tests=edge.finding.tests, scan=False, follows_pins=False, explains=parts
    )
    try:
        found: list[Finding] = bisect(inner, (_as_ref(good), _as_ref(bad)), question).findings
    except UsageError as error:
        finding = edge.finding.noting(notes.no_commit_builds(str(error))) if source else edge.finding
        return replace(named, edge=replace(edge, finding=finding))
    finding = edge.finding
    if len(found) == 1:
        finding = finding.but(patch=found[0].patch, explanation=found[0].explanation)
    if not source:
        return replace(named, edge=replace(edge, finding=finding))
    remarks = [note for each in found for note in each.notes if note.code not in ("releases", "flaky")]
    finding = finding.noting(*remarks or [] if found else [notes.NOT_IN_COMMITS])
    finding = finding.but(
        doubts=[
            *finding.doubts,
            *(doubt for each in found for doubt in each.doubts if doubt not in finding.doubts),
        ],
        confidence=min(each.confidence for each in [finding, *found]),
    )
    suspects = list({commit.commit: commit for each in found for commit in each.suspects}.values())
    return Named(replace(edge, finding=finding), named.dependency.but(suspects=suspects))
