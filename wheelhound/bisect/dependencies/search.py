"""From two sets of dependencies to findings, each with its package, its releases and its remedy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from wheelhound._core import notes
from wheelhound._core.model import Build
from wheelhound._core.results import Dependency, Finding
from wheelhound._core.secrets import without_login
from wheelhound.bisect.dependencies.commits import Bisect, with_commits
from wheelhound.bisect.dependencies.packages import Packages, Unit, units
from wheelhound.bisect.dependencies.releases import Named, Releases
from wheelhound.bisect.dependencies.remedies import Remedies
from wheelhound.bisect.dependencies.sets import Mixer, allows, name_in
from wheelhound.bisect.dependencies.trials import Edge, End, Trials
from wheelhound.bisect.run_log import Answer
from wheelhound.bisect.search.decision import PASS
from wheelhound.runners.venvs.dependencies import pin_changes


@dataclass(frozen=True)
class Search:
    """`asker` is what has the `stated` requirements. Releases from after `until` do not count."""

    trials: Trials
    mixer: Mixer
    bisect: Bisect
    asker: str
    until: datetime | None = None
    stated: Sequence[str] = ()
    with_remedies: bool = True

    def findings(self, good: End, bad: End, known: Mapping[str, Answer] = {}) -> list[Finding]:
        """Return what makes the tests fail on the bad set. Each finding's two builds are a package's releases."""
        trials = self.trials
        trials.ends = [good, bad]
        trials.workspace.progress.say(f"packages that differ: {len(good.pins.differing(bad.pins))}")
        edges = trials.search(self.mixer.chain(good.pins, bad.pins), trials.question.tests, known)
        groups: dict[tuple[Unit, ...], list[str]] = {}
        for test in dict.fromkeys(test for edge in edges for test in edge.finding.tests):
            groups.setdefault(tuple(units(e for e in edges if test in e.finding.tests)), []).append(test)
        found, everything = [], []
        for suspected, tests in groups.items():
            named = list(
                self._named(Packages(trials, self.mixer, good.pins, bad.pins, tests), list(suspected))
            )
            everything += [with_commits(trials, each, self.bisect) for each in named]
            left = {test for test in tests if not any(test in each.edge.finding.tests for each in named)}
            found += [_unnamed(edge, left) for edge in edges if left.intersection(edge.finding.tests)]
        return [*self._with_joint_remedy(everything, bad), *found]

    def _with_joint_remedy(self, found: list[Named], bad: End) -> Iterator[Finding]:
        """Hold all the constraints together to every test that passes at the good end."""
        lines = list(dict.fromkeys(line for each in found for line in each.dependency.constraints))
        tests = [
            test
            for test, verdict in self.trials.bisections[0].verdicts.items()
            if {seen.label for seen in verdict.sightings if seen.position == 0} == {PASS}
        ]
        is_shown = all(set(each.edge.finding.tests) >= set(tests) for each in found)
        if not lines or is_shown:
            yield from map(self._finding, found)
        elif Remedies(self.trials, self.mixer, bad.pins, tests).mend(lines):
            yield from (
                self._finding(Named(each.edge, each.dependency.but(constraints=lines))) for each in found
            )
        else:
            yield from (self._finding(each).noting(notes.OTHERS_FAIL) for each in found)

    def _named(self, packages: Packages, suspected: list[Unit]) -> Iterator[Named]:
        releases = Releases(self.trials, self.mixer, packages.tests, self.until)
        remedies = Remedies(self.trials, self.mixer, packages.bad, packages.tests)
        found = [
            (cause, named) for cause in packages.causes(suspected) if (named := list(releases.of(cause)))
        ]
        constraints = []
        if found and self.with_remedies:
            constraints = remedies.constraints([named[0] for _, named in found], found[0][0].passing)
        for cause, named in found:
            partners = [
                each for partner in packages.partners(cause) for each in list(releases.of(partner))[:1]
            ]
            together = [
                each.edge.passing.move(each.dependency.package, each.edge.failing) for each in partners
            ]
            for each in named:
                dependency = each.dependency.but(together=together, constraints=constraints)
                if self.with_remedies:
                    dependency = remedies.with_newest(dependency, cause)
                yield Named(each.edge, dependency)

    def _finding(self, named: Named) -> Finding:
        dependency, edge = named.dependency, named.edge
        own = [line for line in self.stated if name_in(line) == dependency.package]
        if own and self.asker not in dependency.required_by:
            dependency = dependency.but(required_by=[self.asker, *dependency.required_by])
        advised = [dependency.last_good if dependency.constraints else None]
        advised.append(dependency.newest if dependency.is_mended else None)
        obstacles = [
            notes.ruled_out(line, version)
            for line in own
            for version in advised
            if version and not allows(line, version) and "==" not in line  # a pin is meant to be moved
        ]
        is_changed = all(case.before.failure for case in edge.finding.cases)
        return edge.finding.but(
            cause="dependency",
            package=dependency.package,
            dependency=dependency,
            before=Build(ref=dependency.last_good or "none"),
            after=Build(ref=dependency.first_bad or "none"),
            suspects=dependency.suspects,
            changed_dependencies=_changes(edge),
            notes=[*described(dependency, is_changed), *obstacles, *edge.finding.notes],
        )


def _changes(edge: Edge) -> list[str]:
    sides = ([without_login(pin) for pin in side.pins.values()] for side in (edge.passing, edge.failing))
    return list(pin_changes(*sides).values())


def _unnamed(edge: Edge, tests: set[str]) -> Finding:
    """Return a change between two sets that no package is seen to be the cause of."""
    finding = edge.finding.only([case for case in edge.finding.cases if case.test in tests])
    return finding.but(cause="dependency", changed_dependencies=_changes(edge)).doubting(notes.NO_PACKAGE)


def described(dependency: Dependency, is_changed: bool) -> list[notes.Note]:
    """Return the sentences that say what is known of a dependency. If the failure `is_changed`, both sides have one."""
    name, good, bad = dependency.package, dependency.last_good, dependency.first_bad
    said = [
        notes.failure_moved(name, good, bad)
        if is_changed
        else notes.moved(name, good, bad, dependency.untested)
    ]
    said += [notes.held_back(name, each.package, each.first_bad) for each in dependency.held_back_by]
    said += [notes.only_with(each.package, each.last_good, each.first_bad) for each in dependency.together]
    said += [notes.moves_with(each.package, each.last_good, each.first_bad) for each in dependency.moves_with]
    said += [notes.yanked(dependency.yanked)] if dependency.yanked else []
    said += [notes.required_by(name, dependency.required_by)] if dependency.required_by else []
    said += [notes.constraints(dependency.constraints)] if dependency.constraints else []
    return said + ([notes.newest(name, dependency.newest, dependency.is_mended)] if dependency.newest else [])
