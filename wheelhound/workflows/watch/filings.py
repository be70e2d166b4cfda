"""What the issues should say: one for each cause, open for as long as one of its tests shows it."""

import uuid
from collections.abc import Iterator, Mapping

from wheelhound._core import notes
from wheelhound._core.journal import Journal, now
from wheelhound._core.notes import Note
from wheelhound._core.results import Case, Finding, Result
from wheelhound._core.symptoms import Symptom, is_one
from wheelhound._core.text import digest
from wheelhound._core.watching import Filing, case_key
from wheelhound.reports.issues import cause_name
from wheelhound.workflows.watch import causes, edits


def kind_of(tracker: str) -> str:
    """Return where the journal keeps the filings of the tracker with this name."""
    return f"filing {digest(tracker)}"


def _without(cases: list[Case], others: list[Case]) -> list[Case]:
    keys = set(map(case_key, others))
    return [case for case in cases if case_key(case) not in keys]


class Filings:
    """Those of one tracker. Changes stay in memory until `commit`."""

    def __init__(self, journal: Journal, tracker: str) -> None:
        self._journal, self._kind = journal, kind_of(tracker)
        self.all = journal.records(self._kind, Filing)
        self._changed: dict[str, Filing] = {}

    def keep(self, filing: Filing) -> None:
        self.all[filing.id] = self._changed[filing.id] = filing

    def commit(self, *others: tuple[str, str, object]) -> None:
        """Store the changes, together with these other entries of the journal."""
        self._journal.put_all(
            [*((self._kind, key, filing) for key, filing in self._changed.items()), *others]
        )
        self._changed = {}

    def save(self, filing: Filing) -> None:
        self.keep(filing)
        self.commit()

    def _new(self, **fields: object) -> Filing:
        own = {"id": uuid.uuid4().hex[:10], "nonce": uuid.uuid4().hex, "since": now()}
        return Filing.model_validate(own | fields)

    def add(self, finding: Finding, result: Result, seen_on: str, sought: Mapping[str, Symptom] = {}) -> bool:
        """Record a regression, and tell whether that was news. `sought` has each test's symptom, where one is known."""
        is_news = False
        for filing, part in self._homes(finding, result):
            is_news |= self._track(filing, part, seen_on, sought)
            edits.describe(filing, result.settings)
            self._take_from_wider(filing, part)
        return is_news

    def _overlapping(self, finding: Finding) -> list[Filing]:
        """Return the filings that share a suspect with a finding: that of the same cause, and then the narrowest."""
        suspected, ranked = causes.steps(finding), []
        for filing in self.all.values():
            if (theirs := filing.finding) and theirs.cases and suspected & causes.steps(theirs):
                ranked.append(((causes.width(theirs), not causes.is_same(finding, theirs)), filing))
        return [filing for _, filing in sorted(ranked, key=lambda pair: pair[0])]

    def _homes(self, finding: Finding, result: Result) -> Iterator[tuple[Filing, Finding]]:
        """Put each case of a finding into a filing, and yield those with their parts."""
        left = finding.cases
        for filing in self._overlapping(finding):
            theirs = filing.result.findings[0]
            if causes.is_same(finding, theirs):
                joining = left
            elif causes.width(theirs) <= causes.width(finding):
                # That a range holds a culprit is no proof, unless the failure is the same too.
                joining = [case for case in left if causes.is_alike(case, theirs.cases)]
            elif all(causes.is_alike(case, left) for case in theirs.cases):
                edits.narrow(filing, finding.only(left))
                joining = left
            else:
                continue
            if joining:
                edits.join(filing, finding.only(joining))
                yield filing, finding.only(joining)
            if not (left := _without(left, joining)):
                return
        yield self._own_home(finding.only(left), result), finding.only(left)

    def _own_home(self, finding: Finding, result: Result) -> Filing:
        cause = causes.cause_of(finding)
        alone = Result(findings=[finding], branch=result.branch, good=finding.before, bad=finding.after)
        filing = next((f for f in self.all.values() if cause in f.causes and f.cases), None)
        if filing and (filing.wrong or not filing.closed):
            return filing  # an environment that lags has met its earlier cause
        filing = filing or self._returned(finding)
        if filing is None:
            return self._new(kind="culprit" if finding.culprit else "range", result=alone, causes=[cause])
        earlier = filing.result.findings[0]
        former = [note for note in earlier.notes if note.code == "formerly"]
        alone.findings = [finding.noting(*former, notes.formerly(cause_name(earlier)))]
        filing.kind, filing.result, filing.since = "culprit" if finding.culprit else "range", alone, now()
        filing.causes.append(cause)
        filing.symptoms, filing.eclipsed, filing.wheels, filing.credited = {}, [], {}, {}
        edits.reopen(filing, edits.is_back(finding))
        return filing

    def _returned(self, finding: Finding) -> Filing | None:
        """Return a fixed issue whose failure this is again."""
        failures = {case_key(case): case.after.failure for case in finding.cases}
        for filing in self.all.values():
            if (
                filing.closed
                and filing.finding
                and not (filing.wrong or filing.left_alone or filing.eclipsed)
            ):
                pairs = ((case.after.failure, failures.get(case_key(case))) for case in filing.cases)
                if any(old and new and is_one(old, new) for old, new in pairs):
                    return filing
        return None

    def _track(self, filing: Filing, finding: Finding, seen_on: str, sought: Mapping[str, Symptom]) -> bool:
        is_news = False
        for case in finding.cases:
            key, failure = case_key(case), case.after.failure
            is_news |= key not in filing.failing
            filing.failing[key] = seen_on
            if symptom := sought.get(case.test) or (failure and Symptom(failure=failure)):
                self.recognise(filing, key, symptom)
        self.keep(filing)
        return is_news and not filing.wrong

    def recognise(self, filing: Filing, key: str, symptom: Symptom) -> None:
        """Take this too for the failure of a case."""
        known = filing.symptoms.get(key, [])
        filing.symptoms[key] = [
            *(each for each in known if not is_one(each.failure, symptom.failure)),
            symptom,
        ]
        self.keep(filing)

    def _take_from_wider(self, filing: Filing, finding: Finding) -> None:
        """Move to a filing the like cases of the ranges that hold it."""
        for wider in self._overlapping(finding):
            theirs = wider.result.findings[0]
            if wider is filing or causes.width(theirs) <= causes.width(finding):
                continue
            if not (moving := [case for case in theirs.cases if causes.is_alike(case, finding.cases)]):
                continue
            filing.result.findings = [edits.combined(filing.result.findings[0], theirs.only(moving))]
            edits.describe(filing, wider.result.settings)
            for key in wider.failing.keys() & set(map(case_key, moving)):
                filing.symptoms.setdefault(key, wider.symptoms_of(key))
                filing.failing.setdefault(key, wider.failing.pop(key))
            if staying := _without(theirs.cases, moving):
                wider.result.findings = [theirs.only(staying)]
            if not (wider.failing or wider.closed):
                wider.closed = True
                wider.remarks.append([notes.superseded(cause_name(finding))])
            if not staying:  # nothing is filed under this range again
                wider.left_alone |= wider.attempted_at is None
                wider.eclipsed, wider.causes = [], []
            self.keep(wider)

    def add_without_cause(
        self, kind: str, cases: list[Case], facts: list[Note], seen_on: str, about: Result
    ) -> None:
        """Record a `drift` with what differs, or a failure that is `unexplained` with the reason.

        `about` gives the branch and the settings.
        """

        def fits(filing: Filing) -> bool:
            if filing.attempted_at is None or (facts and facts == filing.differences):
                return True
            return any(causes.is_alike(case, filing.drifted) for case in cases)

        open_ones = (
            f
            for f in self.all.values()
            if f.kind == kind and f.is_open and f.result.branch in (None, about.branch)
        )
        filing = next(filter(fits, open_ones), None) or self._new(kind=kind, result=about)
        edits.describe(filing, about.settings)
        filing.drifted = _without(filing.drifted, cases) + cases
        filing.differences += [each for each in facts if each not in filing.differences]
        for case in cases:
            filing.failing[case_key(case)] = seen_on
            if case.after.failure:
                self.recognise(filing, case_key(case), Symptom(failure=case.after.failure))
        self.keep(filing)

    def mend(self, filing: Filing, tests: Mapping[str, str], why: Note) -> None:
        """Record that these cases, given with their tests, show the failure no more. Each reason is said once."""
        for key in tests:
            del filing.failing[key]
        self.keep(filing)
        if filing.wrong or filing.left_alone:
            return
        filing.closed = not filing.failing
        if why.code == "gave_way":
            filing.eclipsed += list(tests)
        # Another environment's news is worth a comment only if it names a PR.
        news = [
            t
            for t in tests.values()
            if t not in filing.credited or (why.code == "fix_by" and filing.credited[t] != why)
        ]
        if news:
            filing.credited |= dict.fromkeys(news, why)
            said, unsaid = filing.remarks[: filing.posted_remarks], filing.remarks[filing.posted_remarks :]
            outdated = [
                r for r in unsaid if r[0].code == "fix_between" and r[0] not in filing.credited.values()
            ]
            credited = [test for test, reason in filing.credited.items() if reason == why]
            is_all = {case.test for case in filing.cases} <= set(credited)
            remark = [why] if is_all else [why, notes.for_tests(credited)]
            filing.remarks = [*said, *(r for r in unsaid if r[0] != why and r not in outdated), remark]

    def close_unwatched(self, suites: list[str]) -> None:
        """Close the fixed issues that wait only for tests which none of these suites runs, given by their keys."""
        prefixes = tuple(f"{suite} / " for suite in suites)
        for filing in list(self.all.values()):
            is_fixed = any(why.code.startswith("fix_") for why in filing.credited.values())
            is_ours = is_fixed and any(case_key(case).startswith(prefixes) for case in filing.cases)
            if filing.is_open and is_ours and not any(key.startswith(prefixes) for key in filing.failing):
                filing.failing, filing.closed = {}, True
                self.save(filing)

    def revive(self, filing: Filing, key: str, seen_on: str) -> None:
        """Record that a failure shows again, now that the one which took its place is gone."""
        filing.eclipsed.remove(key)
        filing.credited = {test: why for test, why in filing.credited.items() if why.code != "gave_way"}
        filing.failing[key] = seen_on
        edits.reopen(filing, [notes.RESURFACED])
        self.keep(filing)

    def retract(self, filing: Filing, intended: bool = False) -> None:
        """Withdraw it for good: as wrong, or because the change was `intended`."""
        if not filing.wrong or (intended and not filing.intended):
            filing.wrong = filing.closed = True
            filing.intended = intended
            filing.remarks.append([notes.INTENDED if intended else notes.RETRACTED])
            self.save(filing)
