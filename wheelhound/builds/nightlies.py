"""Nightlies in the order of their branch. One index may hold those of several, which versions interleave."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from packaging.version import Version

from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import Build
from wheelhound.builds.git import Repository, parse_date
from wheelhound.builds.origins import on_the_branch
from wheelhound.builds.releases import Releases, nightly_date
from wheelhound.builds.timeline import Point, Timeline
from wheelhound.builds.wheel import Wheels, commit_in

_MOST_LOOKED_INTO = 400  # each takes a few small requests
_LATELY = timedelta(days=14)


def is_nightly(release: Build) -> bool:
    return bool(nightly_date(release) or commit_in(release.ref))


def _day(release: Build) -> str:
    day = nightly_date(release)
    return day.date().isoformat() if day else (release.released or "")[:10]


def _by_time(release: Build) -> tuple[str, str, Version]:
    return _day(release), release.released or "", Version(release.ref)


def _series(release: Build) -> tuple[bool, tuple[int, ...]]:
    """A release branch's nightlies are post-releases, or have a lower version than the trunk's of that day."""
    version = Version(release.ref)
    return version.is_devrelease, version.release


def _likely_trunk(nightlies: Sequence[Build]) -> list[Build]:
    """Return, oldest first, those that no earlier or same-day one outranks."""
    kept: list[Build] = []
    for build in sorted(nightlies, key=lambda build: (_day(build), _series(build), _by_time(build))):
        if not kept or _series(build) >= _series(kept[-1]):
            kept = [each for each in kept if _day(each) != _day(build) or _series(each) == _series(build)]
            kept.append(build)
    return kept


class Nightlies:
    """An index's releases, with any nightlies among them put right. `history` gives the repository, if any."""

    def __init__(self, releases: Releases, wheels: Wheels, history: Callable[[], Repository | None]) -> None:
        self._releases, self._wheels, self._history = releases, wheels, history
        self._commits: dict[str, str | None] = {}

    def _commit(self, release: Build) -> str | None:
        if release.ref not in self._commits:
            self._commits[release.ref] = None
            if repository := self._history():
                with suppress(NoBuild):
                    recorded = commit_in(release.ref) or self._wheels.recorded_commit(release)
                    self._commits[release.ref] = on_the_branch(repository, recorded)
        return self._commits[release.ref]

    def build(self, ref: str | None) -> Build:
        """Return the release of a version, or the branch's newest up to a date. No ref means the newest."""
        by_version, moment = self._releases.build(ref), ref and parse_date(ref)
        if (ref and not moment) or not is_nightly(by_version):
            return by_version
        nightlies = [build for build in self._releases.listed(until=moment or None) if is_nightly(build)]
        nightlies.sort(key=_by_time, reverse=True)
        newest = nightly_date(nightlies[0])
        lately = [b for b in nightlies if not newest or newest - (nightly_date(b) or newest) <= _LATELY]
        same_day = [build for build in lately if _day(build) == _day(lately[0])]
        if len(set(map(_series, lately))) == len(same_day) == 1:
            return lately[0]
        if repository := self._history():
            place = {sha: at for at, sha in enumerate(repository.first_parents(repository.resolve(None)))}
            for build in nightlies[:_MOST_LOOKED_INTO]:
                if self._commit(build) in place:
                    peers = (each for each in nightlies if _day(each) == _day(build))
                    return max(peers, key=lambda each: place.get(self._commit(each) or "", -1))
                if not self._commit(build) and build == _likely_trunk(nightlies)[-1]:
                    break
        return _likely_trunk(nightlies)[-1]

    def timeline(self, good: str | None, bad: str | None) -> Timeline:
        """Return the releases from one end to the other. Without `good`, all that came before `bad`."""
        good_end, bad_end = self.build(good) if good else None, self.build(bad)
        by_version = self._releases.timeline(good_end.ref if good_end else None, bad_end.ref)
        builds = [point.build for point in by_version.points]
        if not any(map(is_nightly, builds)):
            return by_version
        fix = by_version.fix
        if good_end and is_nightly(good_end) and is_nightly(bad_end):
            fix = self._is_newer(good_end, bad_end)
        older, newer = (bad_end, good_end) if fix and good_end else (good_end, bad_end)
        inner = [build for build in builds if build not in (older, newer)]
        finals = [build for build in inner if not is_nightly(build)]
        if is_nightly(newer) and (not older or is_nightly(older)):
            inner = self._releases.listed(pre=True)
        first = _day(older) if older and is_nightly(older) else ""
        last = _day(newer) if is_nightly(newer) else "9"
        nightlies = [
            b for b in inner if is_nightly(b) and b not in (older, newer) and first <= _day(b) <= last
        ]
        line = self._on_the_line(nightlies, older, newer)
        ordered = [*filter(None, [older]), *_around(finals, line, older, newer), newer]
        return Timeline(points=tuple(map(Point.of, ordered)), fix=fix)

    def _is_newer(self, one: Build, other: Build) -> bool:
        repository, commits = self._history(), (self._commit(one), self._commit(other))
        if repository and commits[0] and commits[1] and commits[0] != commits[1]:
            if (base := repository.merge_base(commits[0], commits[1])) in commits:
                return base == commits[1]
            return Version(one.ref).release > Version(other.ref).release
        return _by_time(one) > _by_time(other)

    def _on_the_line(self, nightlies: list[Build], older: Build | None, newer: Build) -> list[Build]:
        """Return, in order, those whose commits lie between the ends'. One that records none goes by its version."""
        nightlies = sorted(nightlies, key=_by_time)
        repository, place = self._history(), dict[str, int]()
        if repository:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(self._commit, nightlies[-_MOST_LOOKED_INTO:]))
            with suppress(UsageError):  # the two share no history
                tip = self._commit(newer) or repository.resolve(None)
                chain = repository.chain(self._commit(older) if older else None, tip)
                place = {entry.sha: at for at, entry in enumerate(chain)}
        ends = [end for end in (older, newer) if end and is_nightly(end)]
        if len(ends) == 2 and _series(ends[0]) == _series(ends[1]):
            likely = [build for build in nightlies if _series(build) == _series(newer)]
        else:
            possible = [b for b in nightlies if not is_nightly(newer) or _series(b) <= _series(newer)]
            likely = _likely_trunk([*possible, *ends])
        commits = {build.ref: self._commits.get(build.ref) if place else None for build in nightlies}
        kept = [b for b in nightlies if (commits[b.ref] in place if commits[b.ref] else b in likely)]
        if all(commits[build.ref] for build in kept):
            return sorted(kept, key=lambda build: place[commits[build.ref] or ""])
        return sorted(kept, key=lambda build: (_day(build), place.get(commits[build.ref] or "", -1)))


def _around(finals: list[Build], line: list[Build], older: Build | None, newer: Build) -> list[Build]:
    """Put the final releases before and after the nightlies. Those in between are from release branches."""
    versions = [Version(b.ref) for b in (older, *line, newer) if b and is_nightly(b)]
    if not versions:
        return finals
    before = [
        build for build in finals if Version(build.ref) < versions[0] and not (older and is_nightly(older))
    ]
    after = [build for build in finals if Version(build.ref) > versions[-1] and not is_nightly(newer)]
    return [*before, *line, *after]
