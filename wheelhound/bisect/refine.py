"""Take a finding to a finer timeline: from releases to commits, and into a merge or a submodule bump."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from wheelhound._core import notes
from wheelhound._core.errors import MachineError, NoBuild, UsageError
from wheelhound._core.results import Finding
from wheelhound.bisect.bisector import Question
from wheelhound.bisect.findings import Placed
from wheelhound.bisect.suspects import with_suspects
from wheelhound.builds.catalogue import Catalogue
from wheelhound.builds.commits import Commits
from wheelhound.builds.timeline import CommitTimeline, Timeline


class Refiner:
    """`search` searches a timeline, and gives its findings without suspects."""

    def __init__(
        self,
        catalogue: Catalogue,
        commits: Commits,
        search: Callable[[Timeline, Question], list[Placed]],
        mention: Sequence[str],
    ) -> None:
        self._catalogue, self._commits, self._search, self._mention = catalogue, commits, search, mention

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
        finding, commits = placed.finding, self._commits
        older, newer = commits.of_release(finding.before), commits.of_release(finding.after)
        if not older or not newer or commits.repository.is_ancestor(newer, older):
            unplaced = finding.after if older else finding.before
            return [placed.holding(finding.noting(notes.no_commit(unplaced.ref)))]
        finding = finding.but(before=finding.before.but(commit=older), after=finding.after.but(commit=newer))
        if finding.cause == "dependency":
            return [placed.holding(finding)]
        timeline = commits.between(older, newer, fix=finding.kind == "fix").resolved(placed.after.as_of)
        base, entries = timeline.entries[0].sha, timeline.entries[1:]
        if len(entries) == 1 and base != older:
            entries = timeline.entries  # one suspect would be a name, and that needs its parent tested
        placed = placed.holding(with_suspects(finding, commits.repository, base, entries, self._mention))
        if not self._catalogue.has_commit_builds or len(entries) < 2:
            return self._inside(placed, timeline)
        releases = {older: placed.before.build, newer: placed.after.build}
        try:
            timeline = commits.with_wheels_at_ends(
                timeline, {sha: build.but(ref=sha, commit=sha) for sha, build in releases.items()}
            )
            closer = self._narrowed(placed, timeline)
        except NoBuild as error:
            return [placed.holding(placed.finding.noting(notes.no_commit_builds(str(error))))]
        if not closer:
            return [placed.holding(placed.finding.noting(notes.NOT_IN_COMMITS, *timeline.notes))]
        remarks = notes.releases(finding.before.ref, finding.after.ref), *timeline.notes
        return [each.holding(each.finding.noting(*remarks)) for each in closer]

    def _narrowed(self, placed: Placed, timeline: CommitTimeline) -> list[Placed]:
        """Search a finer timeline for the same change. What it cannot place stays in the coarse finding."""
        finding = placed.finding
        goods = {case.test: (case.after if timeline.fix else case.before).failure for case in finding.cases}
        question = Question(
            finding.tests, normal={test: failure for test, failure in goods.items() if failure}
        )
        closer = self.refined(self._search(timeline, question), timeline)
        found = {test for each in closer for test in each.finding.tests}
        left = [case for case in finding.cases if case.test not in found]
        return [*closer, placed.holding(finding.only(left))] if closer and left else closer

    def _inside(self, placed: Placed, span: CommitTimeline) -> list[Placed]:
        """List what a merge of several PRs or a submodule bump brings in, and search there if possible."""
        if not (culprit := placed.finding.culprit):
            return [placed]
        finding, inner = self._merged_in(placed.finding, span)
        if not finding.contains:
            finding, inner = self._bumped(finding, span)
        placed, closer = placed.holding(finding), []
        if inner and self._catalogue.has_commit_builds and span.repository is self._commits.repository:
            with suppress(NoBuild):
                inner = inner.resolved(placed.after.as_of, placed.after.preferred)
                closer = self._narrowed(placed, self._commits.with_wheels_at_ends(inner))
        remark = notes.brought_in(f"#{culprit.pr}" if culprit.pr else culprit.commit[:10])
        return [each.holding(each.finding.noting(remark)) for each in closer] or [placed]

    def _merged_in(self, finding: Finding, span: CommitTimeline) -> tuple[Finding, CommitTimeline | None]:
        repository, entry = span.repository, span.entries[-1]
        first, *others = entry.parents.split()
        try:
            chains = [repository.chain(first, parent) for parent in others]
        except UsageError:  # a merge of an unrelated history
            return finding, None
        brought = [repository.commit(each) for chain in chains for each in chain[1:]]
        if len({commit.pr for commit in brought} - {None, repository.commit(entry).pr}) < 2:
            return finding, None
        is_searchable = len(chains) == 1 and repository is self._commits.repository
        inner = self._commits.between(first, others[0], finding.kind == "fix") if is_searchable else None
        return finding.but(contains=brought), inner

    def _bumped(self, finding: Finding, span: CommitTimeline) -> tuple[Finding, CommitTimeline | None]:
        repository, entry, inner = span.repository, span.entries[-1], None
        bumps = repository.submodule_bumps(entry.parents.split()[0], entry.sha)
        for path, old, new in bumps:
            finding = finding.noting(notes.submodule(path, old[:10], new[:10]))
            with suppress(UsageError, MachineError):  # the bump itself is a true answer
                if location := repository.submodule_location(entry.sha, path):
                    module = self._catalogue.repository_at(location)
                    entries = module.chain(old, new)
                    finding = finding.but(contains=[*finding.contains, *map(module.commit, entries[1:])])
                    if len(bumps) == 1 and self._catalogue.builds_from_source:
                        inner = self._commits.in_submodule(
                            entry.sha, path, module, entries, finding.kind == "fix"
                        )
        return finding, inner
