"""Find the release behind a change of dependencies that a build came with, or that came to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement

from wheelhound._core import notes
from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Build
from wheelhound._core.results import Finding
from wheelhound._core.signatures import same
from wheelhound.bisect.dependencies.commits import Bisect
from wheelhound.bisect.dependencies.releases import version_in
from wheelhound.bisect.dependencies.search import Search
from wheelhound.bisect.dependencies.sets import Mixer, PinSet, name_in
from wheelhound.bisect.dependencies.trials import End, Trials
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.question import Question
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.dependencies import declared
from wheelhound.runners.workspace import Workspace


def _allows(line: str, pins: PinSet) -> bool:
    name = name_in(line)
    with suppress(InvalidRequirement):
        if version := version_in(pins, name):
            return Requirement(line).specifier.contains(version, prereleases=True)
    return name in pins.pins or not name or ";" in line


class Held:
    """`key` and `fresh` are as for `bisect_suite`."""

    def __init__(
        self, workspace: Workspace, runner: Runner, bisect: Bisect, key: object, fresh: bool = False
    ) -> None:
        self._workspace, self._runner, self._bisect, self._key, self._fresh = (
            workspace,
            runner,
            bisect,
            key,
            fresh,
        )

    def findings(
        self, build: Build, good: Sequence[str], bad: Sequence[str], question: Question
    ) -> list[Finding]:
        """Return the releases that make a build fail on the `bad` pins and not on the `good`."""
        runner, sets = self._runner, (PinSet.of(good), PinSet.of(bad))
        with suppress(NoBuild):
            wheel = runner.outline(build)
            needs = [*declared(wheel, runner.environment.package, runner.python), *runner.resolver.requested]
            # To follow a bumped pin, the build must get releases that it does not ask for.
            roots = tuple(line for line in needs if all(_allows(line, each) for each in sets))
            mixer = Mixer(runner.executor, roots, wheel.name)
            first, last = [
                End(f"{build.name} on the {side} dependencies", _annotated(mixer, pins))
                for side, pins in zip(("good", "bad"), sets, strict=True)
            ]
            trials = Trials(self._workspace, runner, build, (), question, self._key, self._fresh)
            search = Search(trials, mixer, self._bisect, wheel.name, with_remedies=len(roots) == len(needs))
            return (
                [each for each in search.findings(first, last) if each.dependency]
                if sets[0] != sets[1]
                else []
            )
        return []

    def followed(self, placed: Placed, question: Question) -> Finding:
        """Return a finding whose cause is a dependency with that one's release, if the runs show one."""
        finding = placed.finding
        passing, failing = (
            (placed.after, placed.before) if finding.kind == "fix" else (placed.before, placed.after)
        )
        sides = {
            c.test: (c.after, c.before) if finding.kind == "fix" else (c.before, c.after)
            for c in finding.cases
        }
        normal = {test: good.failure for test, (good, _) in sides.items() if good.failure}
        question = replace(question, tests=finding.tests, normal=normal)
        good, bad = [self._runner.dependencies(side).pins for side in (passing, failing)]
        for build in (passing.build, failing.build):
            found = [
                each
                for each in self.findings(build, good, bad, question)
                if any(
                    (a := c.after.failure) and (b := sides[c.test][1].failure) and same(a, b)
                    for c in each.cases
                )
            ]
            if found:
                for each in found:
                    finding = finding.noting(*(note for note in remarks(each) if note not in finding.notes))
                return finding.but(package=found[0].package, dependency=found[0].dependency)
        return finding


def _annotated(mixer: Mixer, pins: PinSet) -> PinSet:
    """Return the set with what requires each of its packages."""
    with suppress(NoBuild):
        return replace(pins, via=mixer.resolve([*pins.options, *pins.pins.values()]).via)
    return pins


def remarks(finding: Finding) -> list[notes.Note]:
    """Return what a finding among dependencies says, for a report that is about something else."""
    said, culprit = [*finding.notes, *finding.doubts], finding.culprit
    if culprit:
        by = f"#{culprit.leading_pr}" if culprit.leading_pr else culprit.commit[:10]
        said.insert(1, notes.in_dependency(finding.package or "", by, culprit.subject, culprit.url or ""))
    elif finding.suspects:
        first, last = finding.suspects[0].commit[:10], finding.suspects[-1].commit[:10]
        said.insert(1, notes.among_commits(finding.package or "", len(finding.suspects), first, last))
    return said
