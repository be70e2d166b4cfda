"""Find the release behind a change of dependencies that a build came with, or that came to it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from wheelhound._core import notes
from wheelhound._core.errors import NoBuild
from wheelhound._core.model import Build, Failure
from wheelhound._core.results import Finding
from wheelhound._core.run_results import RunResults
from wheelhound._core.signatures import same
from wheelhound.bisect.dependencies.commits import Bisect
from wheelhound.bisect.dependencies.releases import between
from wheelhound.bisect.dependencies.search import Search
from wheelhound.bisect.dependencies.sets import Mixer, PinSet, allows, name_in
from wheelhound.bisect.dependencies.trials import End, Trials
from wheelhound.bisect.explaining.lines import bridge
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.question import Question
from wheelhound.builds.timeline import Point
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.dependencies import declared
from wheelhound.runners.workspace import Workspace

_MOST_BUMPS = 3


def _allows(line: str, pins: PinSet) -> bool:
    name = name_in(line)
    version = pins.version(name)
    return allows(line, version) if version else not name or ";" in line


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
            search = Search(trials, mixer, self._bisect, wheel.name, None, roots, len(roots) == len(needs))
            return (
                [each for each in search.findings(first, last) if each.dependency]
                if sets[0] != sets[1]
                else []
            )
        return []

    def followed(self, placed: Placed, question: Question) -> Finding:
        """Return a finding whose cause is a dependency, or may be, with that one's release if the runs show one."""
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
        failures = {test: failure for test, (_, outcome) in sides.items() if (failure := outcome.failure)}
        builds = [passing.build, failing.build]
        if finding.cause == "code":  # neither build runs on the other's pins
            if nearer := self._passing_on_the_way(failing, good, bad, failures):
                good, builds = nearer, [failing.build]
            else:
                mix = bridge(Subject(self._workspace, self._runner, placed, self._key, self._fresh))
                builds = [mix] if mix else []
        for build in builds:
            found = [
                each
                for each in self.findings(build, good, bad, question)
                if any(_is_like(case.after.failure, failures.get(case.test)) for case in each.cases)
            ]
            if found:
                finding = finding.but(notes=[note for note in finding.notes if note != notes.NOT_CROSSED])
                finding = finding.noting(*([notes.bridged(list(build.mix.parts))] if build.mix else []))
                finding = finding.but(patch=found[0].patch, explanation=found[0].explanation)
                for each in found:
                    finding = finding.noting(*(note for note in remarks(each) if note not in finding.notes))
                return finding.but(
                    cause="dependency", package=found[0].package, dependency=found[0].dependency
                )
        return finding

    def _passing_on_the_way(
        self, failing: Point, good: Sequence[str], bad: tuple[str, ...], failures: Mapping[str, Failure]
    ) -> tuple[str, ...] | None:
        """Return pins on which the failing build passes, with one package partly put back."""
        passing_set, failing_set = PinSet.of(good), PinSet.of(bad)
        for name in passing_set.differing(failing_set)[:_MOST_BUMPS]:
            versions = [
                each.version
                for each in between(self._runner, name, passing_set, failing_set)
                if not each.yanked
            ]
            while versions:
                middle = len(versions) // 2
                pins = tuple(
                    f"{name}=={versions[middle]}" if pin == failing_set.pins[name] else pin for pin in bad
                )
                try:
                    results = RunResults(self._runner.run(replace(failing, pins=pins), list(failures)))
                except NoBuild:
                    del versions[middle]
                    continue
                outcomes = {test: results.outcome(test) for test in failures}
                if all(outcome.status == "pass" for outcome in outcomes.values()):
                    return pins
                # Any other failure means that the release is too old for this build.
                is_too_new = any(_is_like(outcomes[test].failure, failures[test]) for test in failures)
                versions = versions[:middle] if is_too_new else versions[middle + 1 :]
        return None


def _is_like(one: Failure | None, other: Failure | None) -> bool:
    return bool(one and other and same(one, other))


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
