"""What mends the bad set: a constraint, and perhaps a later release. Both are run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from wheelhound._core.errors import NoBuild
from wheelhound._core.results import Dependency
from wheelhound._core.secrets import without_login
from wheelhound.bisect.dependencies.packages import Cause
from wheelhound.bisect.dependencies.releases import Named, version_in
from wheelhound.bisect.dependencies.sets import Mixer, PinSet
from wheelhound.bisect.dependencies.trials import Trials


def _bound(named: Named) -> str | None:
    """Return the widest requirement that keeps to the passing side."""
    name = named.dependency.package
    good, bad = version_in(named.edge.passing, name), version_in(named.edge.failing, name)
    if not (good and bad):
        return None
    if good > bad:
        return f"{name}>={good}"
    return f"{name}<={good}" if named.dependency.untested else f"{name}<{bad}"


@dataclass(frozen=True)
class Remedies:
    """For some tests that fail on `bad`. What they choose is what an installer would choose today."""

    trials: Trials
    mixer: Mixer
    bad: PinSet
    tests: list[str]

    def mend(self, lines: Sequence[str]) -> bool:
        """Tell whether the tests pass once these requirements are added."""
        with suppress(NoBuild):
            pins = replace(self.mixer, until=None).reinstalled(self.bad, lines)
            return self.trials.check(pins, self.tests) == "pass"
        return False

    def constraints(self, firsts: Sequence[Named], mended: PinSet) -> list[str]:
        """Return requirements with which the tests pass, given each cause's first bad release and a set that passes."""
        bounds = {each.dependency.package: bound for each in firsts if (bound := _bound(each))}
        exact = {name: pin for name in self.bad.differing(mended) if (pin := mended.pins.get(name))}
        lasts = {
            name: each.edge.passing.pins[name]
            for each in firsts
            if (name := each.dependency.package) in bounds
        }
        # A package that comes with another's old release need not be named.
        others = {
            name: pin for name, pin in exact.items() if name in self.bad.pins or not mended.via.get(name)
        }
        widest_first = [bounds, lasts, others | bounds] if len(bounds) == len(firsts) else []
        for changes in filter(None, [*widest_first, others, exact]):
            if self.mend(list(changes.values())):
                return list(map(without_login, changes.values()))
        return []

    def with_newest(self, dependency: Dependency, cause: Cause) -> Dependency:
        """Return it with what the newest release that fits does."""
        name, failing = dependency.package, cause.failing
        if not (dependency.last_good and (own := version_in(failing, name))):
            return dependency
        # Held, or a release of what requires it might be what mends the tests.
        parents = failing.of_these(each for each in failing.via.get(name, ()) if each in failing.pins)
        try:
            newest = replace(self.mixer, until=None).moved(
                failing, {**parents, name: f"{name}>{own}"}, failing
            )
        except NoBuild:
            is_later = dependency.first_bad != failing.version(name)
            return dependency.but(newest=failing.version(name), is_mended=False) if is_later else dependency
        verdict = self.trials.check(newest, self.tests)
        return dependency.but(
            newest=newest.version(name), is_mended={"pass": True, "fail": False}.get(verdict)
        )
