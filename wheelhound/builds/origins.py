"""Which commit a release was built from. Its files decide, and a tag or a recorded commit only proposes."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from wheelhound._core.model import Build
from wheelhound.builds.git import Repository
from wheelhound.builds.placement import Placement, python_files
from wheelhound.builds.releases import nightly_date
from wheelhound.builds.wheel import Outline, Wheels
from wheelhound.projects import common

_RECENT = timedelta(days=120)  # most releases are built from a commit of the months before
_DAY = timedelta(days=1)
_MOST_COMMITS = 30_000
_MOST_READ = 100


@dataclass(frozen=True)
class Origin:
    """The release was built from one of the commits from `earliest` to `latest`. Mostly they are the same."""

    earliest: str
    latest: str
    shown_by: Literal["files", "date", "nothing"]


@dataclass(frozen=True)
class _Fit:
    """How the wheel's Python files compare with one commit's."""

    commit: str
    same: int
    stamped: int  # the same but for lines that give the version
    differing: int
    absent: int

    @property
    def rank(self) -> tuple[int, int]:
        return self.same + self.stamped, self.same

    @property
    def is_match(self) -> bool:
        return not self.differing and self.rank[0] > 0

    @property
    def is_close(self) -> bool:
        """Builds do patch a file or two."""
        return 4 * self.differing <= self.rank[0]


def on_the_branch(repository: Repository, recorded: str | None) -> str | None:
    """Return the commit that a wheel records, or the one that it copies if it was made for a nightly."""
    commit = recorded and repository.commit_of(recorded)
    if commit and (copied := common.NIGHTLY_SUBJECT.fullmatch(repository.entry(commit).subject)):
        return repository.commit_of(copied[1])
    return commit or None


class Origins:
    """With `will_be_tested`, a doubtful commit is given too, since builds of it will show if it is wrong."""

    def __init__(self, repository: Repository, wheels: Wheels, will_be_tested: bool) -> None:
        self._repository, self._wheels, self._will_be_tested = repository, wheels, will_be_tested
        self._known: dict[str, Origin | None] = {}

    def of(self, release: Build) -> Origin | None:
        if release.ref not in self._known:
            self._known[release.ref] = self._find(release)
        return self._known[release.ref]

    def _find(self, release: Build) -> Origin | None:
        repository, wheel = self._repository, self._wheels.outline(release, will_run=True)
        files = _Files(repository, self._wheels.sources(release, python_files(wheel)), wheel.version)
        recorded = on_the_branch(repository, wheel.commit)
        own = [*filter(None, [recorded]), *repository.tagged(release.ref, wheel.name)]
        proposed = dict.fromkeys([*own, *repository.tagged(release.ref, wheel.name, foreign=True)])
        best = max(map(files.fit, proposed), key=lambda fit: fit.rank, default=None)
        if best and best.is_match and (best.commit == recorded or not best.absent):
            return Origin(best.commit, best.commit, "files")
        ties = self._closest(files, release)
        found = files.fit(ties[0]) if ties else None
        if best and best.commit in own and not (found and found.rank > best.rank and found.is_close):
            is_usable = best.is_close or best.commit == recorded or self._will_be_tested
            shown_by: Literal["files", "nothing"] = "files" if best.is_match else "nothing"
            return Origin(best.commit, best.commit, shown_by) if is_usable else None
        if found and found.is_match:
            return Origin(ties[0], ties[-1], "files")
        if day := nightly_date(release):
            return self._by_date(day)
        return (
            Origin(ties[0], ties[-1], "nothing")
            if found and found.is_close and self._will_be_tested
            else None
        )

    def unexplained(
        self, releases: tuple[Build, Build], commits: tuple[str, str], paths: list[str]
    ) -> list[str]:
        """Return those of the files that differ between two releases which are the same in these two commits."""
        old, new = (self._repository.tree(commit) for commit in commits)
        wheels = [self._wheels.outline(release) for release in releases]
        placement = Placement(python_files(wheels[1]), new)
        shared = [path for path in paths if all(path in wheel.files for wheel in wheels)]
        places = {path: place for path in shared if (place := placement.in_tree(path)) and place in new}
        unchanged = [path for path, place in places.items() if new[place] == old.get(place)][:_MOST_READ]

        def lines(release: Build, wheel: Outline) -> dict[str, list[str]]:
            stamp = re.compile(
                rf"(?i){re.escape(wheel.version)}|\b_*(?:version|commit|revision|date|time)\w*\W*[=:]"
            )
            texts = self._wheels.sources(release, unchanged)
            return {
                path: [line for line in text.splitlines() if not stamp.search(line)]
                for path, text in texts.items()
            }

        before, after = map(lines, releases, wheels)
        return [path for path in unchanged if before.get(path) != after.get(path)]

    def _by_date(self, day: datetime) -> Origin | None:
        """A nightly's day may be that of any time zone, and its checkout some hours older."""
        earliest, latest = (self._repository.before(day + days * _DAY) for days in (-1, 2))
        return Origin(earliest, latest, "date") if earliest and latest else None

    def _closest(self, files: "_Files", release: Build) -> list[str]:
        """Return the commits that have most of the wheel's files, oldest first, on one line of history."""
        released = datetime.fromisoformat(release.released) if release.released else None
        ties = files.closest(released and released - _RECENT)
        is_sure = ties and files.fit(next(iter(ties))).is_match and min(ties.values()) > _since(released)
        if released and not is_sure:
            ties = files.closest(None)
        day = nightly_date(release)
        until = day + 2 * _DAY if day else released
        ties = {sha: time for sha, time in ties.items() if not until or time <= until.timestamp()} or ties
        if not ties:
            return []
        trunk = [sha for sha in self._repository.first_parents(self._repository.resolve(None)) if sha in ties]
        line = trunk or [sha for sha in self._repository.first_parents(list(ties)[-1]) if sha in ties]
        stale = [sha for sha in line if day and ties[sha] < (day - _DAY).timestamp()]
        return line[max(len(stale) - 1, 0) :]


def _since(released: datetime | None) -> float:
    """Return the time before which a match may go on into commits that were not looked at."""
    return ((released or datetime.now(UTC)) - _RECENT / 2).timestamp()


class _Files:
    """A wheel's Python files, by path and with LF line endings."""

    def __init__(self, repository: Repository, texts: Mapping[str, str], version: str) -> None:
        self._repository, self._version = repository, version
        self._texts = {path: text for path, text in texts.items() if text.strip()}
        algorithm = repository.hash_algorithm
        self._blobs = {
            path: {_blob(re.sub("\r?\n", ending, text), algorithm) for ending in ("\n", "\r\n")}
            for path, text in self._texts.items()
        }

    def fit(self, commit: str) -> _Fit:
        tree = self._repository.tree(commit)
        placement = Placement(self._texts, tree)
        places = {path: place for path in self._texts if (place := placement.in_tree(path)) and place in tree}
        other = [path for path, place in places.items() if tree[place] not in self._blobs[path]]
        theirs = self._repository.contents(commit, [places[path] for path in other[:_MOST_READ]])
        stamped = sum(
            self._unstamped(self._texts[path])
            == self._unstamped(theirs[places[path]].decode(errors="replace"))
            for path in other[:_MOST_READ]
        )
        absent = len(self._texts) - len(places)
        return _Fit(commit, len(places) - len(other), stamped, len(other) - stamped, absent)

    def _unstamped(self, text: str) -> list[str]:
        stamp = re.compile(
            rf"(?i)^\s*\w*(?:version|commit|revision)\w*\s*(?::[^=]*)?=|{re.escape(self._version)}"
        )
        return [line for line in text.splitlines() if line.strip() and not stamp.search(line)]

    def closest(self, since: datetime | None) -> dict[str, int]:
        """Return the commits that have most of the files, with their times. No file is read, so none is fetched."""
        names = defaultdict(set)
        for path, blobs in self._blobs.items():
            for blob in blobs:
                names[blob].add(path.partition("/")[2] or path)

        def counts(path: str, blob: str) -> bool:
            return any(path == name or path.endswith(f"/{name}") for name in names.get(blob, ()))

        scores: dict[str | None, int] = {None: 0}
        times = {}
        for step in self._repository.steps(since, _MOST_COMMITS):
            if step.parent not in scores:
                scores[step.parent] = sum(
                    counts(*file) for file in self._repository.tree(step.parent).items()
                )
            gained = sum(counts(path, new) - counts(path, old) for path, old, new in step.changes)
            scores[step.sha], times[step.sha] = scores[step.parent] + gained, step.time
        most = max(map(scores.__getitem__, times), default=0)
        return {sha: time for sha, time in times.items() if most and scores[sha] == most}


def _blob(text: str, algorithm: str) -> str:
    data = text.encode()
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
