"""Keep each filing's issue up to date, exactly once: intent is stored before a request, and checked after."""

import uuid
from datetime import UTC, datetime, timedelta

from wheelhound._core import notes
from wheelhound._core.journal import Journal, now
from wheelhound._core.notes import Note
from wheelhound._core.results import Case, Event, Finding, Result
from wheelhound._core.signatures import same
from wheelhound._core.text import digest
from wheelhound._core.watching import Filing, case_key
from wheelhound.reports.issues import blame, issue_text
from wheelhound.reports.render import render
from wheelhound.reports.words import Words
from wheelhound.trackers.base import Issue, Tracker, comment_once, marker

WRONG_LABEL = "wheelhound:wrong"


class Filings:
    """The issues of one tracker, as the journal has them."""

    def __init__(self, journal: Journal, tracker: Tracker, t: Words) -> None:
        self._journal, self._tracker, self._t = journal, tracker, t
        self._kind = f"filing {digest(tracker.name)}"
        self.all = journal.records(self._kind, Filing)

    def save(self, filing: Filing) -> None:
        self.all[filing.id] = filing
        self._journal.put(self._kind, filing.id, filing)

    def _new(self, **fields: object) -> Filing:
        return Filing.model_validate({"id": uuid.uuid4().hex[:10], "nonce": uuid.uuid4().hex} | fields)

    def _returned(self, finding: Finding) -> Filing | None:
        """Return a fixed issue whose failure this is again."""
        failures = {case_key(case): case.after.failure for case in finding.cases}
        for filing in self.all.values():
            if filing.closed and not (filing.wrong or filing.left_alone) and filing.kind != "drift":
                pairs = ((case.after.failure, failures.get(case_key(case))) for case in filing.cases)
                if any(old and new and same(old, new) for old, new in pairs):
                    return filing
        return None

    def add(self, finding: Finding, result: Result, seen_on: str) -> bool:
        """Record a regression, and tell whether that was news."""
        cause = finding.after.ref if finding.culprit else f"{finding.before.ref}..{finding.after.ref}"
        filing = next((filing for filing in self.all.values() if cause in filing.causes), None)
        known = {case_key(case) for case in filing.cases} if filing else set()
        if filing is None and (filing := self._returned(finding)):
            filing.closed = False
            filing.causes.append(cause)
            filing.remarks.append(
                [notes.RETURNED, blame(finding), notes.mention(names=" ".join(finding.mention))]
            )
        if filing is None:
            alone = Result(
                findings=[finding],
                branch=result.branch,
                good=finding.before,
                bad=finding.after,
            )
            filing = self._new(kind="culprit" if finding.culprit else "range", result=alone, causes=[cause])
        elif cause == filing.causes[0]:
            filing.result = filing.result.but(findings=[filing.result.findings[0].merged(finding)])
        else:
            # The issue still blames its first PR, for its own tests. The comment names the rest.
            others = {case.test for case in finding.cases} - set(filing.result.findings[0].tests)
            if others:
                filing.remarks.append([notes.also_breaks(tests=", ".join(sorted(others)[:20]))])
        have = {(setting.environment, setting.suite) for setting in filing.result.settings}
        filing.result.settings += [s for s in result.settings if (s.environment, s.suite) not in have]
        filing.failing |= {case_key(case): seen_on for case in finding.cases}
        self.save(filing)
        return not filing.wrong and not {case_key(case) for case in finding.cases} <= known

    def add_drift(self, cases: list[Case], differences: list[Note], seen_on: str) -> None:
        filing = next(
            (f for f in self.all.values() if f.kind == "drift" and f.is_open), self._new(kind="drift")
        )
        filing.drifted += [case for case in cases if case_key(case) not in filing.failing]
        filing.differences += [each for each in differences if each not in filing.differences]
        filing.failing |= {case_key(case): seen_on for case in cases}
        self.save(filing)

    def mend(self, filing: Filing, keys: list[str], why: Note) -> None:
        for key in keys:
            del filing.failing[key]
        said = filing.remarks[-1] if len(filing.remarks) > filing.posted_remarks else []
        if why not in said:
            filing.remarks.append([why])
        filing.closed = not filing.failing
        self.save(filing)

    def retract(self, filing: Filing) -> None:
        if not filing.wrong:
            filing.wrong = filing.closed = True
            filing.failing = {}
            filing.remarks.append([notes.RETRACTED])
            self.save(filing)

    def _due(self, filing: Filing) -> list[Event]:
        """Return what the filing's issue lacks, in the order of posting."""
        title, body = issue_text(filing, self._t)
        due = []
        if filing.number is None or filing.posted_text != digest(title, body):
            due.append(("filed" if filing.number is None else "updated", body))
        for remark in filing.remarks[filing.posted_remarks :]:
            due.append(("commented", render("remark.md", self._t, notes=remark)))
        if filing.closed != filing.posted_closed or filing.changing_state:
            due.append(("closed" if filing.closed else "reopened", ""))
        return [Event(action=action, title=title, url=filing.url, text=text) for action, text in due]

    def planned(self) -> list[Event]:
        """Return what `post` would do, without asking the tracker."""
        return [event for filing in self.all.values() if not filing.is_done for event in self._due(filing)]

    def post(self, filing: Filing, events: list[Event]) -> None:
        """Bring the filing's issue up to date. Events are added as they happen, so an error loses none."""
        if filing.is_done:
            return
        issue = self._tracker.issue(filing.number) if filing.number else self._create(filing, events)
        if issue and WRONG_LABEL in issue.labels:
            self.retract(filing)
        if issue is None or (issue.closed and not filing.posted_closed and not filing.changing_state):
            filing.left_alone = True
            self.save(filing)
            return
        for event in self._due(filing):
            if event.action == "updated":
                self._tracker.edit(issue.number, event.title, marker(filing.nonce) + event.text)
                filing.posted_text = digest(event.title, event.text)
            elif event.action == "commented":
                comment_once(
                    self._tracker, issue.number, f"{filing.nonce}-{filing.posted_remarks}", event.text
                )
                filing.posted_remarks += 1
            else:
                filing.changing_state = True
                self.save(filing)
                self._tracker.set_closed(issue.number, filing.closed)
                filing.posted_closed, filing.changing_state = filing.closed, False
            self.save(filing)
            events.append(event.model_copy(update={"text": ""}))

    def _with_people(self, finding: Finding) -> Finding:
        if not finding.culprit or finding.doubts:
            return finding
        return finding.but(
            mention=list(dict.fromkeys(self._tracker.people(finding.culprit.commit) + finding.mention))
        )

    def _create(self, filing: Filing, events: list[Event]) -> Issue:
        issue = None
        if filing.attempted_at:
            # The listing, and not the search, whose index lags. A day allows for the two clocks.
            since = (datetime.fromisoformat(filing.attempted_at) - timedelta(days=1)).astimezone(UTC)
            listed = self._tracker.issues(since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
            ours = [each for each in listed if each.body.startswith(marker(filing.nonce).strip())]
            issue = min(ours, key=lambda each: each.number, default=None)
        if issue is None:
            filing.result = filing.result.but(findings=list(map(self._with_people, filing.result.findings)))
            title, body = issue_text(filing, self._t)
            filing.attempted_at, filing.posted_text = filing.attempted_at or now(), digest(title, body)
            self.save(filing)
            issue = self._tracker.create(title, marker(filing.nonce) + body)
        filing.number, filing.url = issue.number, issue.url
        self.save(filing)
        events.append(Event(action="filed", title=issue.title, url=issue.url))
        return issue
