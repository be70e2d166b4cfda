"""One suite in one environment, from releases down to commits and into merges."""

from contextlib import suppress

from wheelhound._core.errors import MachineError, NoBuild, UsageError
from wheelhound._core.model import Build, Checkout
from wheelhound._core.results import Finding, Result, note
from wheelhound.bisect import evidence, findings, kernel_cause, owners
from wheelhound.bisect.bench import Bench
from wheelhound.bisect.catalogue import Catalogue, Timeline
from wheelhound.bisect.history import Entry, Repository
from wheelhound.bisect.hunt import Hunt, Question
from wheelhound.bisect.leads import Leads
from wheelhound.bisect.stride import step_back
from wheelhound.runners.runner import Runner


class Descent:
    def __init__(self, runner: Runner, catalogue: Catalogue, fresh: bool = False, key: object = None) -> None:
        """`key` keeps this search's runs apart from those of an earlier one with the same ends."""
        self._runner, self._catalogue, self._fresh, self._key = runner, catalogue, fresh, key
        self._result = Result(branch=runner.environment.branch)
        self._sources: dict[str, kernel_cause.Side] = {}  # how each finding's builds were run

    def bisect(self, good: str | None, bad: str | None, question: Question) -> Result:
        result = self._result
        timeline = self._catalogue.timeline(good, bad)
        if timeline.entries:
            with self._runner.preparing(timeline.good_first[-1]):
                timeline = self._catalogue.with_wheels_at_ends(timeline, start=good is not None)
                self._runner.fix_dependencies([timeline.builds[-1], *timeline.builds[: good is not None]])
        bench = self._open_bench(timeline, good is None)
        if good is None and not question.scan:
            timeline = step_back(bench, timeline)
        elif good is None:
            timeline = self._catalogue.with_wheels_at_ends(timeline)
        if len(timeline.builds) < 2:
            raise UsageError(f"No build comes before {timeline.builds[0].name}. Give a later --bad.")
        hunt = self._hunt(bench, timeline, question, self._catalogue.repository)
        tested = {sheet.run.build.ref: sheet.run.build for sheet in hunt.bench.sheets}
        result.good, result.bad = tested[hunt.builds[0].ref], tested[hunt.builds[-1].ref]
        result.settings = [self._runner.setting(hunt.builds[-1])]
        result.set_aside = findings.set_aside(hunt)
        result.notes += timeline.notes
        result.findings = self._explain(hunt, timeline, self._catalogue.repository)
        for finding in result.findings:
            before, after = self._sources[finding.before.ref], self._sources[finding.after.ref]
            kernel_cause.explain(self._runner, finding.cases, before, after, fix=finding.kind == "fix")
        if not result.findings:
            # The user will now mend something, perhaps where the snapshot of the test's files cannot see.
            if all(step.reason != "budget" for step in hunt.settled.values()):
                bench.forget()
            result.trials = findings.trials(hunt, list(hunt.settled), timeline.fix)
            if not any(sheet.run.imported for sheet in hunt.bench.sheets):
                result.notes.append(note("not_imported"))
        return result

    def _open_bench(self, timeline: Timeline, open_ended: bool = False) -> Bench:
        ends = (open_ended or timeline.builds[0].ref, timeline.builds[-1].ref)
        return Bench(self._runner, (self._key, ends), timeline.builds, self._fresh)

    def _hunt(
        self, bench: Bench, timeline: Timeline, question: Question, repository: Repository | None
    ) -> Hunt:
        hunt = Hunt(bench, timeline.good_first, question, Leads(self._runner, timeline, repository))
        hunt.run()
        gaps, faults = findings.untested(hunt)
        self._result.gaps |= gaps
        for change in (change for step in hunt.settled.values() for change in step.changes):
            for position, fault in faults.items():
                if change.near < position < change.far:
                    self._result.incomplete = f"The machine failed on {hunt.builds[position].name}: {fault}"
        return hunt

    def _explain(self, hunt: Hunt, timeline: Timeline, repository: Repository | None) -> list[Finding]:
        # Before any descent, which fixes other dependencies.
        found = [
            part for each in findings.findings(hunt, timeline.fix) for part in evidence.examine(hunt, each)
        ]
        for finding in found:
            for build in hunt.builds:
                if build.ref in (finding.before.ref, finding.after.ref):
                    self._sources[build.ref] = build, self._runner.pins(build)
        if repository is None:
            return found
        place = {build.ref: position for position, build in enumerate(timeline.builds)}
        explained = []
        for finding in found:
            span = timeline.part(place[finding.before.ref], place[finding.after.ref] + 1)
            if timeline.entries:
                self._name_suspects(finding, span.entries, repository)
                explained += self._inside(finding, span, repository) or [finding]
            else:
                explained += self._between_releases(finding, span, repository) or [finding]
        return explained

    def _name_suspects(self, finding: Finding, entries: list[Entry], repository: Repository) -> None:
        finding.suspects = [repository.commit(entry) for entry in entries[1:]]
        evidence.rank(finding, repository, entries[0].sha)
        if finding.culprit and not finding.doubts and finding.kind == "regression":
            named = owners.people(repository, finding.culprit, entries[0].sha)
            named += [name.lstrip("@") for name in self._runner.workspace.config.mention]
            finding.mention = list(dict.fromkeys(named))

    def _between_releases(self, finding: Finding, span: Timeline, repository: Repository) -> list[Finding]:
        older, newer = self._catalogue.commit_of(finding.before), self._catalogue.commit_of(finding.after)
        if not older or not newer or repository.is_ancestor(newer, older):
            finding.notes.append(note("no_commit", release=(finding.after if older else finding.before).ref))
            return []
        finding.before.commit, finding.after.commit = older, newer
        if finding.cause == "dependency":
            return []
        timeline = self._catalogue.commit_timeline(older, newer, fix=finding.kind == "fix")
        entries = timeline.entries
        # One suspect would be a name, and that needs its parent tested: list the untested parent too.
        untested_parent = len(entries) == 2 and entries[0].sha != older
        self._name_suspects(finding, entries[:1] * untested_parent + entries, repository)
        if not self._catalogue.has_commit_builds or len(finding.suspects) < 2:
            return self._inside(finding, timeline, repository)
        releases = {older: span.builds[0], newer: span.builds[-1]}
        stand_ins: dict[str | None, Build] = {
            sha: build.model_copy(update={"ref": sha, "commit": sha}) for sha, build in releases.items()
        }
        try:
            timeline = self._catalogue.with_wheels_at_ends(timeline, stand_ins)
            self._runner.fix_dependencies([timeline.builds[-1], timeline.builds[0]], span.builds[-1].released)
            closer = self._narrow(finding, timeline, repository)
        except NoBuild as error:
            finding.notes.append(note("no_commit_builds", reason=error))
            return []
        for sharper in closer:
            sharper.notes += [
                note("releases", before=finding.before.ref, after=finding.after.ref),
                *timeline.notes,
            ]
        if not closer:
            finding.notes += [note("not_in_commits"), *timeline.notes]
        return closer

    def _narrow(self, finding: Finding, timeline: Timeline, repository: Repository) -> list[Finding]:
        """Search a finer timeline for the same change. What it cannot place stays in the coarse finding."""
        goods = [(case.test, (case.after if timeline.fix else case.before).failure) for case in finding.cases]
        question = Question(finding.tests, normal={test: failure for test, failure in goods if failure})
        hunt = self._hunt(self._open_bench(timeline), timeline, question, repository)
        closer = self._explain(hunt, timeline, repository)
        left = [case for case in finding.cases if not hunt.settled[case.test].changes]
        if closer and left:
            closer.append(finding.model_copy(update={"cases": left, "tests": [case.test for case in left]}))
        return closer

    def _inside(self, finding: Finding, span: Timeline, repository: Repository) -> list[Finding]:
        """List what a merge of several PRs or a submodule bump brings in, and search there if possible."""
        if not (culprit := finding.culprit):
            return []
        entry, fix = span.entries[-1], finding.kind == "fix"
        parents = entry.parents.split()
        inner: Timeline | None = None
        if len(parents) > 1:
            chains = []
            with suppress(UsageError):  # a merge of an unrelated history
                chains = [repository.chain(parents[0], parent) for parent in parents[1:]]
            brought = [repository.commit(e) for chain in chains for e in chain[1:]]
            if len({commit.pr for commit in brought} - {None, culprit.pr}) > 1:
                finding.contains = brought
                if len(chains) == 1 and repository is self._catalogue.repository:
                    inner = self._catalogue.commit_timeline(parents[0], parents[1], fix)
        if not finding.contains:
            repository, inner = self._submodule(finding, entry, repository, fix)
        if inner is None or not self._catalogue.has_commit_builds:
            return []
        try:
            inner = self._catalogue.with_wheels_at_ends(inner)
            closer = self._narrow(finding, inner, repository)
        except NoBuild:
            return []
        for sharper in closer:
            sharper.notes.append(
                note("brought_in", by=f"#{culprit.pr}" if culprit.pr else culprit.commit[:10])
            )
        return closer

    def _submodule(
        self, finding: Finding, entry: Entry, repository: Repository, fix: bool
    ) -> tuple[Repository, Timeline | None]:
        bumps = repository.submodule_bumps(entry.parents.split()[0], entry.sha)
        inside: tuple[Repository, Timeline | None] = repository, None
        for path, old, new in bumps:
            finding.notes.append(note("submodule", path=path, before=old[:10], after=new[:10]))
            with suppress(UsageError, MachineError):  # the bump itself is a true answer
                if location := repository.submodule_location(entry.sha, path):
                    module = Repository(location, self._runner.workspace.home)
                    entries = module.chain(old, new)
                    finding.contains += [module.commit(e) for e in entries[1:]]
                    if (
                        len(bumps) == 1
                        and self._runner.environment.build
                        and repository is self._catalogue.repository
                    ):
                        repo = str(repository.path)
                        builds = [
                            Build(
                                ref=e.sha,
                                commit=e.sha,
                                checkout=Checkout(repo=repo, commit=entry.sha, submodule=(path, e.sha)),
                            )
                            for e in entries
                        ]
                        inside = module, Timeline(builds, fix, entries)
        return inside
