"""Take a finding to a finer timeline: from releases to commits, and into a merge or a submodule bump."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from wheelhound._core import notes
from wheelhound._core.errors import MachineError, NoBuild, UsageError
from wheelhound._core.model import Build, Checkout
from wheelhound._core.results import Finding
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.question import Question
from wheelhound.bisect.suspects import with_suspects
from wheelhound.builds.attribution import attributed, brought_by, merges_a_branch
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.commits import Commits
from wheelhound.builds.origins import Origin
from wheelhound.builds.timeline import CommitTimeline, Timeline


class Refiner:
    """`search` searches a timeline, and gives its findings without suspects.

    `failed_throughout` tells whether a test failed at both ends of the last one.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        commits: Commits,
        search: Callable[[Timeline, Question], list[Placed]],
        failed_throughout: Callable[[str], bool],
        mention: Sequence[str],
    ) -> None:
        self._failed_throughout = failed_throughout
        self._catalogue, self._commits, self._search, self._mention = catalogue, commits, search, mention

    def obstacles(self, timeline: Timeline) -> list[str]:
        """Return what will keep a search of these releases from going on to commits, as far as its ends show."""
        said = []
        for point in (
            () if isinstance(timeline, CommitTimeline) else (timeline.points[-1], timeline.points[0])
        ):
            with suppress(NoBuild):  # the search says so
                origin = self._commits.origins.of(point.build)
                if origin is None:
                    said.append(
                        f"no commit of the repository matches the files of {point.build.ref}; check --repo"
                    )
                elif origin.shown_by == "nothing":
                    said.append(
                        f"the files of {point.build.ref} do not show that it is commit {origin.latest[:10]}"
                    )
        return said

    def refined(self, found: list[Placed], timeline: Timeline) -> list[Placed]:
        """Return the findings of this timeline with their suspects, each as sharp as the builds allow."""
        place = {point.build.ref: position for position, point in enumerate(timeline.points)}
        sharper = []
        for placed in found:
            if isinstance(timeline, CommitTimeline):
                span = timeline.part(place[placed.before.build.ref], place[placed.after.build.ref] + 1)
                base, entries = span.entries[0].sha, span.entries[1:]
                finding = with_suspects(placed.finding, span.repository, base, entries, self._mention)
                sharper += self._inside(placed.holding(finding), span)
            else:
                sharper += self._between_releases(placed)
        return sharper

    def _between_releases(self, placed: Placed) -> list[Placed]:
        finding, commits, is_fix = placed.finding, self._commits, placed.finding.kind == "fix"
        old, new = commits.origins.of(placed.before.build), commits.origins.of(placed.after.build)
        if not old or not new:
            return [placed.noting(notes.no_commit((finding.after if old else finding.before).ref))]
        older, newer = old.earliest, new.latest
        finding = finding.but(before=finding.before.but(commit=older), after=finding.after.but(commit=newer))
        placed = placed.holding(finding)
        is_dependency = finding.cause == "dependency"
        # A commit can be the cause of that only by changing what the package requires.
        if is_dependency and (
            not self._catalogue.has_commit_builds
            or commits.require_alike(placed.before.build, placed.after.build)
        ):
            return [placed]
        if commits.repository.is_ancestor(newer, older):
            return [
                placed.noting(
                    notes.same_commit(newer[:10]) if newer == older else notes.no_commit(finding.after.ref)
                )
            ]
        timeline = commits.between(older, newer, is_fix, placed.after.as_of).resolved(placed.after.as_of)
        listed = placed if is_dependency else placed.holding(self._listing(placed, timeline, old, new))
        if not self._catalogue.has_commit_builds:
            return self._inside(listed, timeline)
        before, after = placed.before.build.but(commit=older), placed.after.build.but(commit=newer)
        try:
            closer = self._narrowed(
                placed, replace(timeline, releases={older: before, newer: after}), before, after
            )
        except NoBuild as error:
            return [listed.noting(notes.no_commit_builds(str(error)))]
        remarks = notes.releases(finding.before.ref, finding.after.ref), *timeline.notes
        found, ends = [], (timeline.entries[0].sha, timeline.entries[-1].sha)
        for each in closer:
            sides = each.finding.before, each.finding.after
            if (
                timeline.is_built_here
                and tuple(side.ref for side in sides) == ends
                and not any(s.takes_a_build for s in sides)
            ):
                reasons = [note for note in each.finding.notes if note not in finding.notes]
                found.append(listed.only(each.finding.tests).noting(*reasons))  # no commit could be tested
            else:
                found.append(each.noting(*remarks))
        why = [] if is_dependency else [notes.NOT_IN_COMMITS, *timeline.notes]
        return found + [each.noting(*why) for each in _rest(placed, closer)]

    def _listing(self, placed: Placed, timeline: CommitTimeline, old: Origin, new: Origin) -> Finding:
        """Return a finding between two releases with the commits between them, none of which was tested."""
        finding, base, entries = placed.finding, timeline.entries[0].sha, timeline.entries[1:]
        releases, ends = (placed.before.build, placed.after.build), (base, timeline.entries[-1].sha)
        if outside := self._commits.origins.unexplained(releases, ends, finding.changed_files):
            finding = finding.doubting(notes.outside(outside))
            if len(entries) == 1:  # no name is better than one that the wheels speak against
                return finding
        if len(entries) == 1 and base != old.earliest:
            entries = timeline.entries  # one suspect would be a name, and that needs its parent tested
        for release, origin in ((finding.before, old), (finding.after, new)):
            if origin.shown_by == "nothing":
                finding = finding.doubting(notes.unmatched(release.ref, origin.latest[:10]))
            elif origin.shown_by == "date":
                remark = notes.by_date(release.ref)
                finding = finding.doubting(remark) if len(entries) == 1 else finding.noting(remark)
        return with_suspects(
            finding.noting(*timeline.notes), timeline.repository, base, entries, self._mention
        )

    def _narrowed(
        self, placed: Placed, timeline: CommitTimeline, before: Build, after: Build
    ) -> list[Placed]:
        """Search a finer timeline for the same change. The wheels `before` and `after` it may stand in for its ends."""
        goods = {c.test: (c.after if timeline.fix else c.before).failure for c in placed.finding.cases}
        question = Question(placed.finding.tests, normal={test: each for test, each in goods.items() if each})
        commits, stand_ins = self._commits, {}
        for end, near in ((0, before), (len(timeline.points) - 1, after)) if timeline.is_built_here else ():
            if stand_in := commits.stand_in(timeline.points[end].build, near):
                stand_ins[end] = stand_in
        releases = {sha: release.but(ref=sha) for sha, release in timeline.releases.items()}
        while True:
            searched = commits.with_wheels_at_ends(timeline.with_builds(stand_ins), releases)
            found = self._search(searched, question)
            # A stand-in was made in another way, so it may differ from its neighbour for that reason alone.
            sides = [side.build for each in found for side in (each.before, each.after)]
            leaned_on = [end for end, build in stand_ins.items() if build in sides or _rest(placed, found)]
            buildable = [end for end in leaned_on if commits.can_have(timeline.points[end].build)]
            if not buildable:
                moved = [note for note in searched.notes if note not in timeline.notes]
                return [each.noting(*moved) for each in self.refined(found, searched)]
            stand_ins = {end: build for end, build in stand_ins.items() if end not in buildable}

    def _inside(self, placed: Placed, span: CommitTimeline) -> list[Placed]:
        """List what a merged branch or a submodule bump brings in, and search there if possible."""
        if not (culprit := placed.finding.culprit) or culprit.original_pr:
            return [placed]
        finding, inner = self._merged_in(placed.finding, span, placed.after.build.checkout)
        if not finding.contains:
            finding, inner = self._bumped(finding, span)
        placed, closer, is_open = placed.holding(finding), [], False
        if inner and self._catalogue.has_commit_builds and span.repository is self._commits.repository:
            with suppress(NoBuild):
                inner = inner.resolved(placed.after.as_of, placed.after.preferred)
                closer = self._narrowed(placed, inner, placed.before.build, placed.after.build)
                is_open = any(
                    self._failed_throughout(t) for each in _rest(placed, closer) for t in each.finding.tests
                )
        if is_open:
            placed = placed.holding(finding.doubting(notes.IN_BRANCH))
        remark = notes.brought_in(f"#{culprit.pr}" if culprit.pr else culprit.commit[:10])
        return [each.noting(remark) for each in closer] + _rest(placed, closer)

    def _merged_in(
        self, finding: Finding, span: CommitTimeline, built: Checkout | None
    ) -> tuple[Finding, CommitTimeline | None]:
        repository, entry = span.repository, span.entries[-1]
        brought = brought_by(repository, entry)
        if not merges_a_branch(repository, entry, brought):
            return finding, None
        first, *others = entry.parents.split()
        inner = None
        if len(others) == 1 and repository is self._commits.repository:
            inner = self._commits.between(
                first, others[0], finding.kind == "fix", built.tools_of if built else None
            )
        return finding.but(contains=attributed(repository, brought)), inner

    def _bumped(self, finding: Finding, span: CommitTimeline) -> tuple[Finding, CommitTimeline | None]:
        repository, entry, inner = span.repository, span.entries[-1], None
        bumps = repository.submodule_bumps(entry.parents.split()[0], entry.sha)
        for path, old, new in bumps:
            finding = finding.noting(notes.submodule(path, old[:10], new[:10]))
            with suppress(UsageError, MachineError):  # the bump itself is a true answer
                if location := repository.submodule_location(entry.sha, path):
                    module = self._catalogue.repository_at(location)
                    entries = module.chain(old, new)
                    finding = finding.but(contains=[*finding.contains, *attributed(module, entries[1:])])
                    if len(bumps) == 1 and self._catalogue.builds_from_source:
                        inner = self._commits.in_submodule(
                            entry.sha, path, module, entries, finding.kind == "fix"
                        )
        return finding, inner


def _rest(placed: Placed, closer: list[Placed]) -> list[Placed]:
    """Return the finding for those of its tests that no closer one has, if there are any."""
    found = {test for each in closer for test in each.finding.tests}
    left = [test for test in placed.finding.tests if test not in found]
    return [placed.only(left)] if left else []
