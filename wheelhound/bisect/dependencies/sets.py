"""Sets of pins that resolve: between two given ones, or near one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelhound._core.errors import NoBuild
from wheelhound._core.results import Move
from wheelhound._core.secrets import without_login
from wheelhound.builds.pins import Exactly
from wheelhound.runners.executors.executor import Executor
from wheelhound.runners.venvs.dependencies import Wanted, by_name

Changes = Mapping[str, str | None]  # by name, a requirement; or None for a package that must go


def name_in(line: str) -> str:
    """Return the package that a requirement names, or nothing."""
    found = re.match(r"([A-Za-z0-9][\w.-]*)\s*($|[\[<>=!~;@(])", line)
    return canonicalize_name(found[1]) if found else ""


def allows(line: str, version: str) -> bool:
    """Tell whether a requirement admits a version. One that cannot be read does."""
    with suppress(InvalidRequirement, InvalidVersion):
        return Requirement(line).specifier.contains(Version(version), prereleases=True)
    return True


@dataclass(frozen=True)
class PinSet:
    """One pin for each package, by name."""

    pins: Mapping[str, str]
    via: Mapping[str, Sequence[str]] = field(default_factory=dict, compare=False)  # what requires each
    options: tuple[str, ...] = field(default=(), compare=False)  # such as --index-url

    @classmethod
    def of(cls, lines: Iterable[str]) -> Self:
        """Read what uv prints."""
        pins, via, options = {}, {}, []
        for line in lines:
            pin, _, parents = (part.strip() for part in line.partition(" # via "))
            if pin.startswith("-"):
                options.append(pin)
            else:
                (name,) = by_name([pin])
                pins[name], via[name] = pin, [each for each in parents.split(", ") if each[:1].isalnum()]
        return cls(pins, via, tuple(options))

    def without(self, name: str) -> Self:
        return replace(self, pins={key: pin for key, pin in self.pins.items() if key != name})

    def version(self, name: str) -> str | None:
        """Return a package's version, or its URL."""
        pin = self.pins.get(name)
        return pin and without_login(re.sub(r"^\S+?(==| @ )", "", pin))

    def differing(self, other: "PinSet") -> list[str]:
        return [n for n in sorted({*self.pins, *other.pins}) if self.pins.get(n) != other.pins.get(n)]

    def of_these(self, names: Iterable[str]) -> Changes:
        """Return the changes that make another set like this one in these packages."""
        return {name: self.pins.get(name) for name in names}

    def move(self, name: str, failing: "PinSet") -> Move:
        return Move(package=name, last_good=self.version(name), first_bad=failing.version(name))


@dataclass(frozen=True)
class Mixer:
    """Every set satisfies `roots`, holds nothing newer than `until`, and lacks the project itself, which is `own`."""

    executor: Executor
    roots: tuple[str, ...]
    own: str = ""
    until: str | None = None
    constraints: tuple[str, ...] = ()

    def resolve(
        self,
        lines: Iterable[str] = (),
        preferred: Iterable[str] = (),
        absent: Iterable[str] = (),
        as_of: str | None = None,
    ) -> PinSet:
        """Return the set of the roots and these lines, or raise NoBuild."""
        exactly = Exactly(self.until, (*self.constraints, *(f"{name}<0" for name in absent)))
        is_a_root = any(line.startswith("file:") or name_in(line) == self.own for line in self.roots)
        wanted = Wanted(
            "" if is_a_root else self.own, (), (*self.roots, *lines), as_of, tuple(preferred), exactly
        )
        return PinSet.of(self.executor.resolve(wanted)).without(self.own)

    def moved(self, base: PinSet, changes: Changes, toward: PinSet) -> PinSet:
        """Return `base` with these changes, or raise NoBuild. What must move too goes to its pin in `toward`."""
        found = self._changed(base, changes, toward)
        # uv gives the newest release to a package that cannot keep its own.
        while strays := [
            name
            for name, pin in found.pins.items()
            if name in base.pins
            and name not in changes
            and pin not in (base.pins[name], toward.pins.get(name))
        ]:
            changes = {**changes, **toward.of_these(strays)}
            try:
                found = self._changed(base, changes, toward)
            except NoBuild:
                break
        return found

    def reinstalled(self, base: PinSet, lines: Iterable[str]) -> PinSet:
        """Return what an installer makes of `base` once these requirements are added, or raise NoBuild."""
        wanted = {name: name for name in base.pins if not base.via.get(name)}
        wanted |= {name: pin for name, pin in base.pins.items() if "==" not in pin}
        return self.resolve([*base.options, *wanted.values(), *lines], base.pins.values())

    def _changed(self, base: PinSet, changes: Changes, toward: PinSet) -> PinSet:
        # Named one by one, so that a package stays until it is removed in a step of its own.
        kept = {name: name if "==" in pin else pin for name, pin in base.pins.items()}
        preferred = (pin for name, pin in {**toward.pins, **base.pins}.items() if name not in changes)
        absent = [name for name, line in changes.items() if line is None]
        options = dict.fromkeys([*base.options, *toward.options])
        try:
            return self.resolve([*options, *filter(None, {**kept, **changes}.values())], preferred, absent)
        except NoBuild:
            needed = {name: line for name, line in kept.items() if name in toward.pins or name in changes}
            if needed == kept:
                raise
            # One that is on its way out may be in the way.
            return self._changed(replace(base, pins={n: base.pins[n] for n in needed}), changes, toward)

    def chain(self, start: PinSet, stop: PinSet) -> list[PinSet]:
        """Return sets from one to the other, in steps of one package wherever that resolves.

        New packages come first and removals last, so that neither is taken for the work of what requires them.
        """
        sets = [start]
        waiting = sorted(start.differing(stop), key=lambda name: (name in start.pins, name not in stop.pins))
        while len(waiting) > 1:
            count, groups = len(sets), list[PinSet]()
            for name in waiting:
                if name not in stop.pins and (groups or len(sets) > count) and self._has_more(sets[-1], stop):
                    break
                with suppress(NoBuild):
                    found = self.moved(sets[-1], stop.of_these([name]), stop)
                    if found.differing(sets[-1]) == [name]:
                        sets.append(found)
                    else:
                        groups.append(found)
            if len(sets) == count:
                nearer = [each for each in groups if len(each.differing(stop)) < len(waiting)]
                if not nearer:
                    break
                sets.append(min(nearer, key=lambda each: len(each.differing(sets[-1]))))
            waiting = sorted(
                sets[-1].differing(stop), key=lambda name: (name in start.pins, name not in stop.pins)
            )
        return [*(each for each in sets if each != stop), stop]

    @staticmethod
    def _has_more(current: PinSet, stop: PinSet) -> bool:
        """Tell whether more than removals are left to do."""
        return any(name in stop.pins for name in current.differing(stop))
