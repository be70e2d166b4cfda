"""The lines: the fewest hunks of a change that decide the tests, found by running mixes of its two sides."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from wheelhound._core.errors import PartOutOfTime
from wheelhound._core.explanations import LeftOut, Lines
from wheelhound._core.model import Build, Commit, Parts
from wheelhound._core.text import digest
from wheelhound.bisect.explaining.fewest import ever_fewer
from wheelhound.bisect.explaining.hunks import Hunk, Pair, lines_of
from wheelhound.bisect.explaining.materials import Material, Sources, Wheels
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.builds.git import Repository
from wheelhound.builds.timeline import Point
from wheelhound.runners.venvs.dependencies import by_name

_LIBRARY = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib|a)$")
# Where libraries and Python must move together, nearly every mix of more files fails to import.
_MOST_ENTANGLED = 200
_NO_TEXT = re.compile("[\\0\N{REPLACEMENT CHARACTER}]")  # a patch holds only UTF-8
_FEWEST_BUILDS = 8  # building is cheap if the budget has room for so many
_MOST_LEADS = 3


def _parts(hunks: Iterable[Hunk]) -> Parts:
    parts: Parts = {}
    for hunk in sorted(hunks, key=lambda hunk: (hunk.path, hunk.spans)):
        parts.setdefault(hunk.path, []).extend(hunk.spans)
    return parts


@dataclass(frozen=True)
class Reversal:
    """Hunks that, as the sound side has them, were seen to mend the broken one. A binary file has no pair."""

    subject: Subject
    material: Material
    hunks: list[Hunk]
    pairs: dict[str, Pair]
    is_fewest: bool

    @property
    def binaries(self) -> list[str]:
        return sorted(hunk.path for hunk in self.hunks if hunk.path not in self.pairs)

    @cached_property
    def generated(self) -> list[str]:
        return self.material.generated(list(self.pairs))

    def _name(self, path: str) -> str:
        """One patch is for one tree: the repository's if that has all its files, or else the installed one."""
        return path if self.generated else self.material.name(path)

    def patch(self) -> str | None:
        patches = [
            pair.patch([h for h in self.hunks if h.path == path], self._name(path), self.subject.is_fix)
            for path, pair in sorted(self.pairs.items())
        ]
        return "".join(patches) or None

    def summary(self, repository: Repository | None) -> Lines:
        textual = [hunk for hunk in self.hunks if hunk.path in self.pairs]
        spans = [span for hunk in textual for span in self.pairs[hunk.path].spans(hunk)]
        return Lines(
            files=sorted(map(self._name, self.pairs)),
            generated=self.generated,
            binaries=self.binaries,
            hunks=len(textual),
            changed_lines=sum(
                high - low + their_high - their_low for low, high, their_low, their_high in spans
            ),
            of_files=len(self.material.paths()),
            is_fewest=self.is_fewest,
            leads=self._leads(repository, textual) if repository else [],
        )

    def _leads(self, repository: Repository, hunks: list[Hunk]) -> list[Commit]:
        """Return the suspects that changed the most of these lines."""
        finding, votes = self.subject.finding, Counter[str]()
        suspects = {suspect.commit: suspect for suspect in finding.suspects}
        if len(suspects) < 2:
            return []
        older, newer = f"{finding.suspects[0].commit}^", finding.suspects[-1].commit
        for hunk in hunks:
            pair, name = self.pairs[hunk.path], self.material.name(hunk.path)
            later = pair.sound if self.subject.is_fix else pair.broken
            if not later or (repository.read(newer, name) or "").split() != "".join(later).split():
                continue  # the wheel's line numbers are not the repository's
            for span in pair.spans(hunk):
                low, high = span[2:] if self.subject.is_fix else span[:2]
                # Lines that are gone have their history in their neighbours'.
                lines = range(low, high) if high > low else range(max(low - 1, 0), min(low + 1, len(later)))
                votes.update(sha for sha in repository.changing(older, newer, name, lines) if sha in suspects)
        return [suspects[sha] for sha, _ in votes.most_common(_MOST_LEADS)]

    def mends(self, later: Point) -> bool | None:
        """Tell whether it mends a later build too. None: it does not apply there."""
        if self.binaries or (isinstance(self.material, Sources) and not later.build.checkout):
            return None
        texts, moved = self.material.texts(later.build, list(self.pairs)), list[Hunk]()
        for hunk in self.hunks:
            pair, lines = self.pairs[hunk.path], lines_of(texts[hunk.path]) if hunk.path in texts else None
            if lines == pair.broken:
                moved.append(hunk)
            elif spans := hunk.spans and lines and pair.moved_to(hunk, lines):
                moved.append(Hunk(hunk.path, tuple(spans)))
            else:
                return None
        point = Point(self.material.mixed(later.build, _parts(moved)), pins=_pins(self.subject, later))
        return self.subject.likeness(point) == "sound" == self.subject.likeness(point, confirms=True)


def _pins(subject: Subject, point: Point) -> tuple[str, ...]:
    """Return a build's pins, with what only the sound side has, unless that alone changes the tests.

    The lines that come back may import a package that the change dropped.
    """
    own = subject.runner.dependencies(point).pins
    both = tuple((by_name(subject.runner.dependencies(subject.sound).pins) | by_name(own)).values())
    is_wider = set(both) != set(own) and subject.likeness(Point(point.build, pins=both)) == "broken"
    return both if is_wider else own


class _Mixing:
    """One search, first by file and then by hunk. Every mix gets these pins."""

    def __init__(self, subject: Subject, material: Material, pins: tuple[str, ...]) -> None:
        self._subject, self._material, self._pins, self._tried = subject, material, pins, dict[str, bool]()

    def _point(self, hunks: list[Hunk]) -> Point:
        return Point(self._material.mixed(self._subject.broken.build, _parts(hunks)), pins=self._pins)

    def _mends(self, hunks: list[Hunk]) -> bool:
        key = digest(_parts(hunks))
        if key not in self._tried:
            self._tried[key] = bool(hunks) and self._subject.likeness(self._point(hunks)) == "sound"
        return self._tried[key]

    def _enough(self) -> list[Hunk]:
        """Return whole files that mend the tests, those in the traceback first."""
        failure = self._subject.failing.failure
        traced = failure.paths if failure else []
        paths = sorted(self._material.paths(), key=lambda path: (path not in traced, "test" in path))
        files = list(map(Hunk, paths))
        libraries = [file for file in files if _LIBRARY.search(file.path)]
        for some in ([file for file in files if not _LIBRARY.search(file.path)], libraries):
            if self._mends(some):
                return some
        if libraries and len(files) > _MOST_ENTANGLED:
            raise LeftOut("entangled", count=len(files))
        if not self._mends(files):
            raise LeftOut("not_mended")
        return files

    def _pairs(self, paths: Sequence[str]) -> dict[str, Pair]:
        def read(build: Build) -> dict[str, list[str]]:
            wanted = [path for path in paths if not _LIBRARY.search(path)]
            return {path: lines_of(text) for path, text in self._material.texts(build, wanted).items()}

        broken, sound = read(self._subject.broken.build), read(self._subject.sound.build)
        return {
            path: Pair(path, broken.get(path), sound.get(path))
            for path in broken.keys() | sound.keys()
            if not any(_NO_TEXT.search(line) for side in (broken, sound) for line in side.get(path, ()))
        }

    def reversal(self) -> Reversal:
        files = self._enough()
        files = [files, *ever_fewer(files, self._mends)][-1]
        pairs, is_fewest = self._pairs([file.path for file in files]), False
        hunks = [
            hunk for file in files for hunk in (pairs[file.path].hunks() if file.path in pairs else [file])
        ]
        with suppress(PartOutOfTime):
            for fewer in ever_fewer(hunks, self._mends):
                hunks = fewer
            is_fewest = True
        if self._subject.likeness(self._point(hunks), confirms=True) != "sound":
            raise LeftOut("not_mended")
        pairs = {hunk.path: pairs[hunk.path] for hunk in hunks if hunk.path in pairs}
        return Reversal(self._subject, self._material, hunks, pairs, is_fewest)


def _cheap_sources(subject: Subject, repository: Repository | None) -> Sources | None:
    sound, broken = subject.sound.build, subject.broken.build
    is_plain = all(b.is_from_source and b.checkout and not b.checkout.submodule for b in (sound, broken))
    if not (repository and sound.commit and broken.commit and is_plain):
        return None
    seconds = [each for build in (sound, broken) if (each := subject.runner.outline(build).build_seconds)]
    is_cheap = seconds and min(seconds) * _FEWEST_BUILDS <= subject.workspace.config.explain_budget
    return Sources(repository, sound.commit, broken.commit) if is_cheap else None


def reversal(subject: Subject, repository: Repository | None) -> Reversal:
    """Return the fewest hunks of the wheels; or of the sources, if a build makes those and is cheap."""
    if subject.finding.cause == "dependency":
        raise LeftOut("dependency")
    sources, pins = _cheap_sources(subject, repository), _pins(subject, subject.broken)
    try:
        found = _Mixing(subject, Wheels(subject, repository), pins).reversal()
    except LeftOut:
        if not sources:
            raise
        return _Mixing(subject, sources, pins).reversal()
    if sources and (found.binaries or found.generated):
        with suppress(LeftOut, PartOutOfTime):
            return _Mixing(subject, sources, pins).reversal()
    return found


def bridge(subject: Subject) -> Build | None:
    """Return the broken build with just enough reverted to pass on the sound one's pins, if there is such a mix."""
    wheels, pins = Wheels(subject, None), subject.runner.dependencies(subject.sound).pins
    with suppress(LeftOut, PartOutOfTime), subject.workspace.limited(subject.workspace.config.explain_budget):
        return wheels.mixed(subject.broken.build, _parts(_Mixing(subject, wheels, pins).reversal().hunks))
    return None
