"""From a package that matters to its first bad release."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from packaging.version import InvalidVersion, Version

from wheelhound._core.errors import NoBuild
from wheelhound._core.results import Dependency, Move
from wheelhound.bisect.dependencies.packages import Cause, units
from wheelhound.bisect.dependencies.sets import Mixer, PinSet
from wheelhound.bisect.dependencies.trials import Edge, Trials
from wheelhound.builds import index
from wheelhound.runners.runner import Runner

_MOST_AT_ONCE = 32  # each takes a resolution, and some packages have a release a day
_RESOLVERS = 4


def version_in(pins: PinSet, name: str) -> Version | None:
    """Return a package's version, unless it is absent or comes from a URL."""
    with suppress(InvalidVersion):
        return Version(pins.version(name) or "")
    return None


def between(
    runner: Runner, name: str, passing: PinSet, failing: PinSet, until: datetime | None = None
) -> list[index.Published]:
    """Return a package's releases between two sets' own, from the passing side."""
    good, bad = version_in(passing, name), version_in(failing, name)
    if not (good and bad):
        return []
    with_previews = runner.environment.pre or good.is_prerelease or bad.is_prerelease
    found = [
        each
        for each in index.published(name, runner.environment.index_url, runner.python)
        if min(good, bad) < each.version < max(good, bad)
        and (with_previews or not each.version.is_prerelease)
        and not (until and each.uploaded and each.uploaded > until)
    ]
    return found if good < bad else found[::-1]


@dataclass(frozen=True)
class Named:
    """A change in the tests, and the release that makes it."""

    edge: Edge
    dependency: Dependency


@dataclass(frozen=True)
class Releases:
    """For some tests. Releases from after `until` do not count."""

    trials: Trials
    mixer: Mixer
    tests: list[str]
    until: datetime | None

    def of(self, cause: Cause) -> Iterator[Named]:
        """Yield each release on the way at which the tests change."""
        name = _leader(cause)
        for edge in self._edges(name, cause.passing, cause.failing):
            if other := self._carried(name, edge):
                yield from self.of(other)
            else:
                named = self._named(name, edge)
                yield Named(edge, named.dependency.but(held_back_by=_holding_back(name, cause)))

    def _edges(self, name: str, passing: PinSet, failing: PinSet) -> Iterator[Edge]:
        def with_version(version: Version) -> PinSet | None:
            with suppress(NoBuild):
                return self.mixer.moved(failing, {name: f"{name}=={version}"}, passing)
            return None

        versions = [
            each.version
            for each in between(self.trials.runner, name, passing, failing, self.until)
            if not each.yanked
        ]
        stride = len(versions) // _MOST_AT_ONCE + 1
        with ThreadPoolExecutor(_RESOLVERS) as pool:
            sets = [passing, *filter(None, pool.map(with_version, versions[stride - 1 :: stride])), failing]
        # A failure may come, go and come again, and it is the last time that the bad end suffers from.
        is_last = len(sets) > 2 and self.trials.check(sets[-2], self.tests) == "pass"
        edges = self.trials.search(sets[-2:] if is_last else sets, self.tests)
        fixes = [at for at, edge in enumerate(edges) if edge.finding.kind == "fix"]
        for edge in edges[fixes[-1] + 1 :] if fixes else edges:
            closer = (
                list(self._edges(name, edge.passing, edge.failing))
                if stride > 1 and _is_narrower(edge, sets)
                else []
            )
            yield from closer or [
                _with_versions(edge, name, {self.trials.point(each).build.name: each for each in sets})
            ]

    def _carried(self, name: str, edge: Edge) -> Cause | None:
        """Return another package that moves at this release, if that can be told from it and is the cause."""
        if not _companions(name, edge) or len(chain := self.mixer.chain(edge.passing, edge.failing)) <= 2:
            return None
        edges = self.trials.search(chain, self.tests)
        found = units(edges)
        return (
            Cause(found[0], edges[0].passing, edges[0].failing)
            if len(found) == 1 and name not in found[0]
            else None
        )

    def _named(self, name: str, edge: Edge) -> Named:
        passing, failing = edge.passing, edge.failing
        skipped = between(self.trials.runner, name, passing, failing, self.until)
        dependency = Dependency(
            **passing.move(name, failing).model_dump(),
            required_by=list(failing.via.get(name) or passing.via.get(name) or ()),
            untested=[str(each.version) for each in skipped if not each.yanked],
            yanked=[str(each.version) for each in skipped if each.yanked],
            moves_with=[passing.move(other, failing) for other in _companions(name, edge)],
        )
        return Named(edge, dependency)


def _is_narrower(edge: Edge, sets: list[PinSet]) -> bool:
    return (edge.passing, edge.failing) != (sets[0], sets[-1])


def _holding_back(name: str, cause: Cause) -> list[Move]:
    """Return the changes of what requires a package, if that went to an older release."""
    passing, failing = cause.passing, cause.failing
    good, bad = version_in(passing, name), version_in(failing, name)
    if not (good and bad and bad < good):
        return []
    parents = set(failing.via.get(name, ())).intersection(passing.differing(failing))
    return [passing.move(parent, failing) for parent in sorted(parents)]


def _leader(cause: Cause) -> str:
    """Of packages that move together, return the one that requires the others."""

    def rank(name: str) -> tuple[bool, int]:
        parents = {*cause.failing.via.get(name, ()), *cause.passing.via.get(name, ())}
        return not (name in cause.failing.pins and name in cause.passing.pins), len(parents & set(cause.unit))

    return min(cause.unit, key=rank)


def _companions(name: str, edge: Edge) -> list[str]:
    """Return the other packages that both sides have, in different releases."""
    both = edge.passing.pins.keys() & edge.failing.pins.keys()
    return [other for other in edge.passing.differing(edge.failing) if other != name and other in both]


def _with_versions(edge: Edge, name: str, by_title: dict[str, PinSet]) -> Edge:
    """Return the edge with each run named after the package's release in it."""
    trials = [each.but(build=by_title[each.build].version(name) or "none") for each in edge.finding.trials]
    return replace(edge, finding=edge.finding.but(trials=trials))
